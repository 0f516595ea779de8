"""Regions from a learned boundary map: a small network, then a watershed."""

from dataclasses import dataclass

import numpy as np

from edgeseg.coarse._boundary_network import forward
from edgeseg.coarse._boundary_network.weights import UNPACKED_BYTES, shipped_layers
from edgeseg.coarse.method import Linkage, Method, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.native.arrays import Array
from edgeseg.structures import watershed

_MAJOR_WEIGHT = 0.3  # more favours whole objects, and less favours fine outlines


@dataclass(frozen=True)
class Contour(Method):
    """The learned contour method. Its weights were trained on BSDS500; see docs/contour.md.

    Its own regions, as `merge=False` returns them, are the several hundred watershed basins.
    """

    name = "contour"
    useful_pixels = 39_000
    linkage = Linkage(cut=0.17, histogram=0.2, size=0.07)

    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        """The basins of the boundary map, and the strength that the merge stage averages."""
        logits = forward.boundary_logits(image.rgb, shipped_layers(), image.threads)
        labels, count = watershed.watershed(logits[0])
        return Regions(labels, count, _strength(logits))

    def cost(self, shape: Shape) -> Cost:
        """The network's maps are freed before the watershed, and are larger than its arrays."""
        pixels = shape[0] * shape[1]
        kept = 8 * pixels + UNPACKED_BYTES  # the first call reads the weights, and they stay
        return Cost(forward.memory_bytes(shape), 2e-4 + 1.1e-7 * pixels, kept)

    def max_regions(self, shape: Shape, merging: bool) -> int:
        """Every basin has a least size."""
        return watershed.max_basins(shape[0] * shape[1])


def _strength(logits: Array) -> Array:
    """A weighted geometric mean of the two probabilities."""
    on_line, major = np.log(1 + np.exp(-logits))
    return np.exp((_MAJOR_WEIGHT - 1) * on_line - _MAJOR_WEIGHT * major)
