"""The method behind `edgeseg.superpixels`: small basins, joined so that sizes stay even."""

import math
from dataclasses import dataclass

import numpy as np

from edgeseg.coarse._settings import check_range
from edgeseg.coarse.contour import Contour
from edgeseg.coarse.method import Linkage, Method, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.native.arrays import Array
from edgeseg.networks import boundaries
from edgeseg.structures.colour import gradient
from edgeseg.structures.components import connected_pieces
from edgeseg.structures.watershed import watershed

_PIXELS_EACH, _FEWEST_EACH = 120, 40  # working pixels for a superpixel
_MOST_PIXELS = 72_000  # past which only the fewest are added
_BASINS_EACH, _SMALLEST_BASIN = 9, 6
_LARGEST = 2.6  # times the mean size
_RELIEF, _COLOUR_STEP = 0.02, 0.002  # what a step in Lab adds to the network's log-odds, and odds


@dataclass(frozen=True)
class Superpixels(Method):
    """For `count` of them over the whole working image."""

    count: int = 200
    compactness: float = 10.0

    name = "superpixels"
    needs_weights = True

    def __post_init__(self) -> None:
        check_range(self, "compactness", 0.0, 1000.0)

    @property
    def useful_pixels(self) -> int:  # type: ignore[override]
        wanted = min(_PIXELS_EACH * self.count, _MOST_PIXELS)
        return max(wanted, _FEWEST_EACH * self.count, Contour.useful_pixels)

    @property
    def linkage(self) -> Linkage:  # type: ignore[override]
        """Ward's, in the main. Compactness drowns out faint edges, and favours long contacts."""
        firmness = self.compactness / 10
        return Linkage(
            cut=1.0,
            boundary_floor=0.002 + 0.05 * firmness,
            histogram=0.3,
            histogram_floor=0.05 * max(firmness, 1),
            colour=0.5,
            colour_floor=4 * max(firmness, 1),
            size=1.0,
            contact=min(0.8 * math.sqrt(firmness), 2.0),
            texture=0.1,
            largest=_LARGEST / self.count,
        )

    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        """A basin on plain ground can be of any size, so a large one is cut along a grid."""
        logits, steps = boundaries.boundary_logits(image.rgb, image.threads), gradient(image.lab)
        mean, shape = logits.size / self.count, (logits.shape[0], logits.shape[1])
        smallest = max(int(mean / _BASINS_EACH), _SMALLEST_BASIN)
        basins, _ = watershed(logits + np.float32(_RELIEF) * steps, smallest)
        is_large = (np.bincount(basins.ravel()) > 0.7 * mean).take(basins)
        squares = _squares(shape, max(2, round(0.6 * mean**0.5)))
        labels, count = connected_pieces(4 * basins + is_large * squares)
        if count > self.max_regions(shape, merging):  # basins that wind through every square
            labels, count = connected_pieces(squares)
        strength = boundaries.probability(logits) + np.float32(_COLOUR_STEP) * steps
        return Regions(labels, count, strength)

    def cost(self, shape: Shape) -> Cost:
        memory, seconds, kept = Contour().cost(shape)
        return Cost(memory + 8 * math.prod(shape), seconds + 15e-9 * math.prod(shape), kept)

    def max_regions(self, shape: Shape, merging: bool) -> int:
        return -(-shape[0] // 2) * -(-shape[1] // 2)


def _squares(shape: Shape, side: int) -> Array:
    """0 to 3, and different in any two squares that touch."""
    down, across = (np.arange(size, dtype=np.int32) // side % 2 for size in shape)
    return 2 * down[:, None] + across
