"""MGLP: multi-level graph label propagation (Belizario and Batista Neto, 2020)."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np

from edgeseg.coarse import _snic
from edgeseg.coarse._moments import colour_moments
from edgeseg.coarse._propagation import propagate
from edgeseg.coarse.method import REFERENCE_PIXELS, Linkage, Method, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.downsample import downsample
from edgeseg.errors import OptionError, unknown_name
from edgeseg.native.arrays import Array
from edgeseg.source import ImageLike, source_of
from edgeseg.source.header import Picture
from edgeseg.structures import region_graph

_SMALLEST_SIDE = 2  # working pixels
# The merge stage can only join, so it gets superpixels of half the side, and similarities
# raised to a power, which leaves it the doubtful joins.
_LEAF_SIDE = 0.5
_LEAF_STRICTNESS = 12


def _raster_order(rows: int, columns: int) -> Array:
    return np.arange(rows * columns)


def _spiral_order(rows: int, columns: int) -> Array:
    """Square rings round the central cell, each clockwise from just after its top left corner."""
    y, x = np.indices((rows, columns)).reshape(2, -1) - np.array([[rows // 2], [columns // 2]])
    ring = np.maximum(abs(y), abs(x))
    along = np.where(x > y, x + y + 2 * ring, 6 * ring - x - y)
    return np.lexsort((along, ring))


_TRAVERSALS = {"spiral": _spiral_order, "raster": _raster_order}
_TRAVERSALS |= {"SPI": _spiral_order, "CON": _raster_order}


@dataclass(frozen=True)
class MGLP(Method):
    """Superpixels take the commonest label of their similar neighbours, level after level.

    `side` is a superpixel's side in pixels of a 481×321 picture, and at least two working pixels.
    `threshold` is the least similarity, from 0 to 1, at which a neighbour votes: higher gives more
    regions. `traversal` is the order of voting: "spiral" from the centre or "raster" by rows,
    which the paper calls "SPI" and "CON".

    Ahead of the merge stage, `side` is halved and `threshold` is raised to its twelfth root.
    """

    side: float = 18
    threshold: float = 0.25
    traversal: str = "spiral"

    name: ClassVar[str] = "mglp"
    useful_pixels: ClassVar[int] = 40_000
    keeps_things: ClassVar[bool] = True
    learned_linkage: ClassVar[Linkage] = Linkage(
        cut=0.09,
        histogram=0.5,
        histogram_floor=0.005,
        size=0.22,
        contact=0.05,
        texture=0.5,
        variety=0.2,
        dissolve_slivers=True,
    )
    linkage: ClassVar[Linkage] = Linkage(
        cut=0.19,
        boundary_floor=0.45,
        histogram=1.3,
        histogram_floor=0.004,
        colour=-0.37,
        colour_floor=1.3,
        size=0.57,
        contact=0.39,
        texture=0.65,
        dissolve_slivers=True,
    )

    def __post_init__(self) -> None:
        if not (isinstance(self.side, Real) and 0 < self.side < math.inf):
            raise OptionError(f"MGLP's side is {self.side!r}: give a positive number, such as 18.")
        if not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise OptionError(
                f"MGLP's threshold is {self.threshold!r}: give a number from 0 to 1, such as 0.25."
            )
        if self.traversal not in list(_TRAVERSALS):
            raise unknown_name("traversal", self.traversal, _TRAVERSALS)

    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        """The last level."""
        superpixels, levels = self._propagate(image, merging)
        (groups,) = deque(levels, maxlen=1)
        return Regions(groups.take(superpixels), int(groups.max()) + 1)

    def levels(self, image: ImageLike, *, merging: bool = False) -> list[Array]:
        """The int32 labels of every level, from the superpixels to the final regions.

        `image` is anything that `run` takes, and is first reduced to at most the area of 481×321.
        Labels count from 0 in order of traversal. `merging` shows what the merge stage gets.
        """
        pixels = source_of(image).open().pixels
        scale = min(1, math.sqrt(REFERENCE_PIXELS / math.prod(pixels.shape)))
        height, width = (max(1, round(scale * side)) for side in pixels.shape)
        (small,) = downsample(Picture(pixels), [(height, width)])
        working = WorkingImage(small.pixels.read(slice(None)))
        superpixels, levels = self._propagate(working, merging)
        return [groups.take(superpixels) for groups in levels]

    def cost(self, shape: Shape) -> Cost:
        pixels, superpixels = math.prod(shape), self.max_regions(shape, merging=True)
        growing = _snic.memory_bytes(shape, superpixels)
        voting = 16 * pixels + 380 * superpixels
        return Cost(max(growing, voting) + 32_768, 55e-9 * pixels + 0.35e-6 * superpixels + 1e-4)

    def max_regions(self, shape: Shape, merging: bool) -> int:
        return math.prod(_snic.seed_grid(shape, self._working_side(shape, merging)))

    def _working_side(self, shape: Shape, merging: bool) -> float:
        zoom = math.sqrt(math.prod(shape) / REFERENCE_PIXELS)
        return max(self.side * zoom * (_LEAF_SIDE if merging else 1), _SMALLEST_SIDE)

    def _propagate(self, image: WorkingImage, merging: bool) -> tuple[Array, Iterator[Array]]:
        """Superpixels numbered in order of traversal, and their groups at each level."""
        shape = image.rgb.shape[:2]
        side = self._working_side(shape, merging)
        order = _TRAVERSALS[self.traversal](*_snic.seed_grid(shape, side))
        superpixels = np.argsort(order).astype(np.int32)[_snic.snic(image.lab, side)]
        descriptors = colour_moments(image.lab, superpixels, order.size)
        edges = region_graph.region_graph(superpixels, order.size).ends
        threshold = self.threshold ** (1 / _LEAF_STRICTNESS if merging else 1)
        return superpixels, propagate(descriptors, edges, threshold)
