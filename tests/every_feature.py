"""Uses every method and output, and saves the results to the .npz that its argument names."""

import sys

import numpy as np
from pictures import scene
from PIL import Image

import edgeseg
from edgeseg.coarse.registry import method_names


def results():
    image, truth = scene(300, 400)
    mask = np.hypot(*np.ogrid[-150:150, -200:200]) < 140
    for method in method_names():
        yield method, edgeseg.run(image, method=method, scale=0.2)
    for refine in ("cascade", "paper", "nearest"):
        yield refine, edgeseg.run(image, refine=refine, scale=0.25, mask=mask, n_segments=40)
    yield "yuv", edgeseg.run(image[..., 0].copy(), channels="YUV420", scale=0.5)
    for deep in (image * np.uint16(16), image / np.float32(255), image / 255):
        yield deep.dtype.name, edgeseg.run(deep, scale=0.5)
    yield "pillow", edgeseg.run(Image.fromarray(image), scale=0.5)
    wide = np.arange(270 * 280).reshape(270, 280)
    yield "32-bit labels", edgeseg.refine(image, wide)
    yield "32-bit cascade", edgeseg.refine(image, wide, mode="cascade")
    yield (
        "rough mask",
        edgeseg.refine(image.repeat(4, 0).repeat(4, 1), mask.repeat(4, 0).repeat(4, 1)),
    )
    yield "matte", edgeseg.matte(image, mask[::8, ::8])
    chosen = edgeseg.select(image, box=(40, 30, 300, 250)).remove(50, 40)
    yield "selection", chosen.mask
    yield "followed", chosen.follow(np.roll(image, 5, 1)).mask
    yield "cut-out", chosen.cutout(background="blur")
    yield "selection's overlay", chosen.overlay()
    stream = edgeseg.Stream(scale=0.25)
    image[40:52, 60:72], image[100:106, 300:306] = 255, 128
    yield "least size", edgeseg.run(image, min_size=50)
    for shift in range(2):
        yield f"frame {shift}", np.array(stream.run(np.roll(image, 3 * shift, 1)))

    result = edgeseg.run(image, scale=0.25)
    yield from result.regions().items()
    yield "mask", result.mask([1, 2])
    yield "polygons", str(result.to_geojson())
    yield "superpixels", edgeseg.superpixels(image, 50)
    yield "cut", result.cut(n_segments=3)
    yield "neighbours", result.neighbours()
    yield "boundaries", result.boundaries()
    yield "overlay", result.overlay()
    yield "mean colour", result.mean_colour()
    yield "stages", result.stages()
    yield "coco", str(result.to_coco())
    yield "covering", edgeseg.metrics.covering(result.labels, truth)
    yield "boundary F", edgeseg.metrics.boundary_f(result.labels, truth)


if __name__ == "__main__":
    np.savez(sys.argv[1], **dict(results()), numba="numba" in sys.modules)
