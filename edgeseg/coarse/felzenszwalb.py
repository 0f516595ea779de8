"""Felzenszwalb and Huttenlocher's graph method (IJCV 2004), in linear time."""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from edgeseg.coarse.method import REFERENCE_PIXELS, Linkage, Method, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.errors import OptionError
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, U16, Array, F32x2, U16x2
from edgeseg.structures.colour import blur
from edgeseg.structures.components import number_sets
from edgeseg.structures.counting_sort import Sorting, counting_sort
from edgeseg.structures.union_find import find, unite

# Weights are Lab distances in whole steps, so that they can be counted into order. A region stops
# growing once k / size falls below one step: that suits leaves, but final regions need fine steps.
LEAF_STEPS, FINAL_STEPS = 32, 256  # for each Lab unit
_HEAVIEST = 128  # Lab units
_NO_EDGE = 0xFFFF


@dataclass(frozen=True)
class Felzenszwalb(Method):
    """Grows regions along a minimum spanning tree of Lab distances.

    Two regions join if the edge between them is no heavier than the heaviest edge in either plus
    `k` / its size. `sigma` is the blur applied first, and regions under `min_size` then join a
    neighbour. All three refer to a picture of 481×321 pixels. Left out, they are chosen to give
    fine regions for the merge stage, or final ones with `merge=False`.
    """

    k: float | None = None
    sigma: float | None = None
    min_size: int | None = None

    name: ClassVar[str] = "felzenszwalb"
    useful_pixels: ClassVar[int] = 38_500
    least_pixels: ClassVar[int] = 16_000
    keeps_things: ClassVar[bool] = True
    learned_linkage: ClassVar[Linkage] = Linkage(
        cut=0.105,
        histogram=0.5,
        histogram_floor=0.005,
        size=0.24,
        contact=0.08,
        texture=1.2,
        variety=0.25,
        dissolve_slivers=True,
    )
    linkage: ClassVar[Linkage] = Linkage(
        cut=0.59,
        boundary_floor=0.45,
        histogram=1.0,
        histogram_floor=0.001,
        colour=-0.2,
        colour_floor=1.3,
        size=0.5,
        contact=0.27,
        texture=1.0,
        dissolve_slivers=True,
    )

    def __post_init__(self) -> None:
        for setting, value in vars(self).items():
            if value is not None and not (isinstance(value, int | float) and 0 <= value < np.inf):
                raise OptionError(
                    f"Felzenszwalb's {setting} is {value!r}: pass a number from 0 up."
                )

    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        k, sigma, _ = self._settings(merging)
        if merging:  # past the useful size, an edge's step is spread over more pixels
            k *= min(1.0, (self.useful_pixels / image.lab[0].size) ** 0.5)
        return segment_graph(
            blur(image.lab, sigma * image.zoom),
            k * image.zoom**2,
            self._smallest(image.rgb.shape[0] * image.rgb.shape[1], merging),
            LEAF_STEPS if merging else FINAL_STEPS,
            diagonals=not merging,
        )

    def cost(self, shape: Shape) -> Cost:
        pixels = shape[0] * shape[1]
        return Cost(48 * pixels + 8 * shape[1] + (1 << 18), 35e-9 * pixels)

    def max_regions(self, shape: Shape, merging: bool) -> int:
        pixels = shape[0] * shape[1]
        return max(1, pixels // self._smallest(pixels, merging))

    def for_learned_boundaries(self) -> Felzenszwalb:
        """Finer regions lie less often across a boundary that only the network sees."""
        return replace(self, min_size=40) if self.min_size is None else self

    def _settings(self, merging: bool) -> tuple[float, float, float]:
        k, sigma, min_size = (20, 0.0, 60) if merging else (500, 1.5, 600)
        return (
            k if self.k is None else self.k,
            sigma if self.sigma is None else self.sigma,
            min_size if self.min_size is None else self.min_size,
        )

    def _smallest(self, pixels: int, merging: bool) -> int:
        return max(1, round(self._settings(merging)[2] * pixels / REFERENCE_PIXELS))


class _Forest(NamedTuple):
    parent: I32
    threshold: F32  # the heaviest edge that a root's region will take


def segment_graph(planes: Array, k: float, min_size: int, unit: int, diagonals: bool) -> Regions:
    """The method itself, on float32 (3, h, w), with `k` and `min_size` in its own pixels.

    Weights are rounded to 1/`unit`.
    """
    _, height, width = planes.shape
    pixels = height * width
    steps = np.array([1, width, width + 1, width - 1][: 4 if diagonals else 2], np.int32)
    weights = np.full((len(steps), height, width), _NO_EDGE, np.uint16)
    _weigh(planes.reshape(3, -1), steps, unit, weights.reshape(len(steps), -1))
    weights[0::2, :, -1] = weights[3:, :, 0] = _NO_EDGE  # these would wrap round to another row
    labels = np.zeros(pixels, np.int32)
    forest = _Forest(np.full(pixels, -1, np.int32), np.full(pixels, k * unit, np.float32))
    sorting = Sorting.empty(_HEAVIEST * unit + 1, weights.size)
    count = _grow(weights.reshape(-1), steps, k * unit, min_size, sorting, forest, labels)
    return Regions(labels.reshape(height, width), count)


@kernel
def _weigh(planes: F32x2, steps: I32, unit: int, weights: U16x2) -> None:
    light, green_red, blue_yellow = planes[0], planes[1], planes[2]
    for direction in range(steps.size):
        step, row = steps[direction], weights[direction]
        next_light, next_green_red, next_blue_yellow = (
            light[step:],
            green_red[step:],
            blue_yellow[step:],
        )
        for pixel in range(next_light.size):
            dl = light[pixel] - next_light[pixel]
            da = green_red[pixel] - next_green_red[pixel]
            db = blue_yellow[pixel] - next_blue_yellow[pixel]
            distance = np.sqrt(dl * dl + da * da + db * db) * np.float32(unit)
            row[pixel] = min(np.int32(distance + np.float32(0.5)), np.int32(_HEAVIEST * unit))


@helper
def _roots(parent: I32, steps: I32, edge: int) -> tuple[int, int]:
    """An edge's number is its direction × the pixel count + its first pixel."""
    pixels = parent.size
    direction = (edge >= pixels) + (edge >= 2 * pixels) + (edge >= 3 * pixels)
    pixel = edge - direction * pixels
    return find(parent, pixel), find(parent, pixel + steps[direction])


@kernel
def _grow(
    weights: U16, steps: I32, k: float, least: int, sorting: Sorting, forest: _Forest, labels: I32
) -> int:
    (parent, threshold), order, refused = forest, sorting.order, 0
    for rank in range(counting_sort(weights, sorting)):
        edge = order[rank]
        first, second = _roots(parent, steps, edge)
        if first == second:
            continue
        if weights[edge] <= min(threshold[first], threshold[second]):
            root = unite(parent, first, second)
            threshold[root] = weights[edge] + k / -parent[root]
        else:
            order[refused] = edge
            refused += 1
    for rank in range(refused):
        first, second = _roots(parent, steps, order[rank])
        if first != second and -max(parent[first], parent[second]) < least:
            unite(parent, first, second)
    return number_sets(parent, labels)
