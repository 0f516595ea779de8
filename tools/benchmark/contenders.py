"""The contenders. Each is built in its own process, as a function from RGB to labels."""

import functools
import importlib.util

OPENCV, SHORTCUT, TINY_SHORTCUT = "OpenCV graph", "Shortcut at 1/4", "Shortcut at 40,000 pixels"
SKIMAGE, SLIC = "scikit-image", "fast-slic"
DEFAULT, MGLP, CONTOUR = "edgeseg", "edgeseg mglp", "edgeseg contour"
PLAIN = "edgeseg, no weights"


def _edgeseg(**options):
    import edgeseg

    return lambda rgb: edgeseg.run(rgb, "glass", **options).labels


def _opencv():
    import cv2

    return cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 600, 300).processImage


def _shortcut(scale_for):
    import cv2

    graph = _opencv()

    def segment(rgb):
        height, width = rgb.shape[:2]
        scale = scale_for(height * width)
        small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return cv2.resize(graph(small), (width, height), interpolation=cv2.INTER_NEAREST)

    return segment


def _scikit_image():
    from skimage.segmentation import felzenszwalb

    return functools.partial(felzenszwalb, scale=700, sigma=0.8, min_size=300)


def _fast_slic():
    from fast_slic import Slic

    return lambda rgb: Slic(num_components=200, compactness=10).iterate(rgb)


CONTENDERS = {
    DEFAULT: _edgeseg,
    PLAIN: functools.partial(_edgeseg, weights=False),
    MGLP: functools.partial(_edgeseg, method="mglp"),
    CONTOUR: functools.partial(_edgeseg, method="contour"),
    OPENCV: _opencv,
    SHORTCUT: functools.partial(_shortcut, lambda pixels: 0.25),
    TINY_SHORTCUT: functools.partial(_shortcut, lambda pixels: (40_000 / pixels) ** 0.5),
    SKIMAGE: _scikit_image,
}
if importlib.util.find_spec("fast_slic"):
    CONTENDERS[SLIC] = _fast_slic
