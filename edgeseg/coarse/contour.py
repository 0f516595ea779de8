"""Regions from a learned boundary map: a small network, then a watershed."""

from dataclasses import dataclass

import numpy as np

from edgeseg.coarse.method import Linkage, Method, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.networks.boundaries import BOUNDARIES, WEIGHT_BYTES, boundary_logits
from edgeseg.structures import watershed


@dataclass(frozen=True)
class Contour(Method):
    """The learned contour method. Its weights were trained on BSDS500; see docs/contour.md.

    Its own regions, as `merge=False` returns them, are the several hundred watershed basins.
    """

    name = "contour"
    useful_pixels = 240 * 160
    linkage = Linkage(cut=0.18, histogram=0.25, size=0.12, contact=0.08)

    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        """The basins of the boundary map, with its probabilities as their boundary strength."""
        logits = boundary_logits(image.rgb, image.threads)
        labels, count = watershed.watershed(logits)
        return Regions(labels, count, 1 / (1 + np.exp(-logits)))

    def cost(self, shape: Shape) -> Cost:
        """The network's maps are freed before the watershed, and are larger than its arrays."""
        pixels = shape[0] * shape[1]
        kept = 8 * pixels + WEIGHT_BYTES  # the first call reads the weights, and they stay
        return Cost(BOUNDARIES.memory_bytes(shape), 2e-4 + 1.1e-7 * pixels, kept)

    def max_regions(self, shape: Shape, merging: bool) -> int:
        """Every basin has a least size."""
        return watershed.max_basins(shape[0] * shape[1])
