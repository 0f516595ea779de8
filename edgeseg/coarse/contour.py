"""Regions from a learned boundary map: a small network, then a watershed."""

from dataclasses import dataclass

from edgeseg.coarse.method import Linkage, Method, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.networks.boundaries import boundary_logits, cost, probability
from edgeseg.structures import watershed


@dataclass(frozen=True)
class Contour(Method):
    """The watershed of the learned boundaries. See docs/methods.md.

    Its own regions, as `merge=False` returns them, are the several hundred watershed basins.
    """

    name = "contour"
    useful_pixels = 240 * 160
    needs_weights = keeps_things = True
    linkage = Linkage(
        cut=0.091,
        histogram=0.5,
        histogram_floor=0.005,
        size=0.22,
        contact=0.08,
        texture=0.6,
        variety=0.08,
        frame=0.1,
        dissolve_slivers=True,
    )

    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        """The basins of the boundary map, with its probabilities as their boundary strength."""
        logits = boundary_logits(image.rgb, image.threads)
        labels, count = watershed.watershed(logits)
        return Regions(labels, count, probability(logits))

    def cost(self, shape: Shape) -> Cost:
        """The network's maps are freed before the watershed, and are larger than its arrays."""
        memory, seconds, kept = cost(shape)
        return Cost(memory, seconds + 25e-9 * shape[0] * shape[1], kept + 4 * shape[0] * shape[1])

    def max_regions(self, shape: Shape, merging: bool) -> int:
        """Every basin has a least size."""
        return watershed.max_basins(shape[0] * shape[1])
