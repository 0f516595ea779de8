"""gPb's boundary cues: twelve local gradients, and the slopes of the eigenvectors they lead to."""

import numpy as np

from edgeseg.coarse._affinity import contour_graph, half_disc
from edgeseg.coarse._clusters import k_means
from edgeseg.coarse._eigenvectors import smallest_eigenpairs
from edgeseg.coarse._oriented import ANGLES, derivatives, half_disc_gradient, ridges, slopes
from edgeseg.coarse.method import WorkingImage
from edgeseg.native.arrays import Array
from edgeseg.structures.colour import blur

AFFINITY_RINGS = 4
# Each disc's radius and its weight, tuned on BSDS train. Lengths are in reference pixels.
_L_DISCS = {3: 0.10, 6: 0.10, 12: 0.14}
_A_DISCS = {5: 0.05, 10: 0.10, 20: 0.12}
_B_DISCS = {5: 0.07, 10: 0.05, 20: 0.17}
_TEXTON_DISCS = {5: 0.01, 10: 0.03, 20: 0.20}
LARGEST_DISC = max(*_L_DISCS, *_A_DISCS, *_B_DISCS, *_TEXTON_DISCS)
_FILTER_SIGMAS = (1.0, 2.0)
_AFFINITY_RADIUS = 8

_TEXTONS = 32
_BRIGHTNESS_BIN = 8.0  # Lab units
_COLOUR_BIN = 4.0
_CONTOUR_SCALE = 0.035
_FLOOR = 1e-4


def local_gradient(image: WorkingImage) -> Array:
    """mPb: a weighted sum of oriented gradients of L, a, b and textons, at three radii each."""
    lightness, a, b = image.lab
    total = np.zeros((ANGLES, *lightness.shape), np.float32)
    for (bins, votes), discs, power in [
        (_soft_bins(lightness, 0, 100, _BRIGHTNESS_BIN), _L_DISCS, 1),
        (_soft_bins(a, -88, 100, _COLOUR_BIN), _A_DISCS, 1),
        (_soft_bins(b, -112, 100, _COLOUR_BIN), _B_DISCS, 1),
        # A half disc has too few pixels to fill the texton bins. Squaring lowers that noise.
        ((_textons(image), np.eye(_TEXTONS)), _TEXTON_DISCS, 2),
    ]:
        for radius, weight in discs.items():
            total += weight * half_disc_gradient(bins, votes, radius * image.zoom) ** power
    return total


def spectral_gradient(local: Array, zoom: float, count: int) -> Array:
    """sPb: the oriented slopes of `count` eigenvectors of the graph that `local` cuts up."""
    offsets = half_disc(_AFFINITY_RADIUS * zoom, AFFINITY_RINGS)
    graph = contour_graph(np.square(ridges(local)) / _CONTOUR_SCALE, offsets, _FLOOR)
    values, vectors = smallest_eigenpairs([graph], count)
    vectors /= (np.ptp(vectors, axis=1) * np.sqrt(values))[:, None].astype(np.float32)
    return slopes(blur(vectors.reshape(-1, *local.shape[1:]), zoom)) * zoom


def _soft_bins(channel: Array, lowest: int, highest: int, width: float) -> tuple[Array, Array]:
    """Whole Lab units, and their votes: a quadratic spline over three bins `width` apart."""
    units = np.rint(np.clip(channel, lowest, highest) - lowest).astype(np.uint8)
    positions = np.arange(highest - lowest + 1) / width
    gaps = abs(np.arange(-1, positions[-1] + 2)[:, None] - positions)
    return units, np.where(gaps < 0.5, 0.75 - gaps**2, np.maximum(1.5 - gaps, 0) ** 2 / 2)


def _textons(image: WorkingImage) -> Array:
    """Clusters of first and second Gaussian derivatives, which span those at every angle."""
    responses = []
    for sigma in _FILTER_SIGMAS:
        along_y, along_x = derivatives(blur(image.lab[:1], sigma * image.zoom)[0])
        responses += [along_y, along_x, *derivatives(along_y), derivatives(along_x)[1]]
    features = np.reshape(responses, (len(responses), -1))
    # Weber's law, as in Malik's textons: otherwise a few strong edges take most of the clusters.
    lengths = np.sqrt(np.square(features).sum(0)) + 1e-6
    features *= np.log1p(lengths / 3) / lengths
    return k_means(features, _TEXTONS).astype(np.uint8).reshape(image.lab.shape[1:])
