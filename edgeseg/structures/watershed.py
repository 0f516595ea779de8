"""The catchment basins of a boundary map, in linear time."""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, U16, Array
from edgeseg.structures.components import number_sets
from edgeseg.structures.counting_sort import Sorting, counting_sort
from edgeseg.structures.union_find import find, unite

SMALLEST_BASIN = 12
_LEVELS = 1024


class _Basins(NamedTuple):
    width: int
    smallest: int
    parent: I32
    labels: I32  # each pixel's root, and at the end its basin


def max_basins(pixels: int, smallest: int = SMALLEST_BASIN) -> int:
    """The most basins that `watershed` can return."""
    return max(1, pixels // smallest)


def memory_bytes(pixels: int) -> int:
    """The workspace and result of `watershed`. The result is 4 bytes a pixel of it."""
    return 28 * pixels + 4 * _LEVELS + 4096


def watershed(strength: Array, smallest: int = SMALLEST_BASIN) -> tuple[Array, int]:
    """The basins of float32 (h, w) `strength` as int32 labels 0..n-1 in raster order, and n.

    Every pixel drains to its lowest 4-neighbour, so a basin is one 4-connected piece. A basin of
    fewer than `smallest` pixels then spills over its lowest pass, until none is left or one basin
    holds the whole map.
    """
    heights = np.ascontiguousarray(strength, np.float32).reshape(-1)
    width = strength.shape[1]
    parent, labels = np.empty(heights.size, np.int32), np.empty(heights.size, np.int32)
    _drain(heights, width, parent, labels)
    basins = _Basins(width, smallest, parent, labels)
    lowest, highest = float(heights.min()), float(heights.max())
    scale = (_LEVELS - 1) / (highest - lowest) if highest > lowest else 0.0
    sides, levels = np.empty(2 * heights.size, np.int32), np.empty(2 * heights.size, np.uint16)
    passes = _list_passes(heights, lowest, scale, basins, sides, levels)
    count = _spill(sides, levels[:passes], Sorting.empty(_LEVELS, passes), basins)
    return labels.reshape(strength.shape), count


@helper
def _across(side: int, width: int) -> int:
    """Side 2p lies right of pixel p, and side 2p + 1 below it. This is the pixel beyond."""
    return (side >> 1) + (width if side & 1 else 1)


@kernel
def _drain(heights: F32, width: int, parent: I32, roots: I32) -> None:
    """Link each pixel to its lowest neighbour. Ties go to the earlier pixel, so no loop forms."""
    for start in range(0, heights.size, width):
        up = -width if start > 0 else 0
        down = width if start + width < heights.size else 0
        for x in range(width):
            pixel = np.uint32(start + x)
            outlet, level = pixel, heights[pixel]
            for step in (1 if x + 1 < width else 0, down):
                later = np.uint32(pixel + step)
                lower = heights[later] < level
                outlet, level = later if lower else outlet, heights[later] if lower else level
            for step in (-1 if x > 0 else 0, up):
                earlier = np.uint32(pixel + step)
                lower = (heights[earlier] <= level) & (step != 0)
                outlet, level = earlier if lower else outlet, heights[earlier] if lower else level
            parent[pixel] = -1 if outlet == pixel else np.int64(outlet)
    for node in range(heights.size):
        root = find(parent, node)
        roots[node] = root
        if root != node:
            parent[node] = root
            parent[root] -= 1


@kernel
def _list_passes(
    heights: F32, lowest: float, scale: float, basins: _Basins, sides: I32, levels: U16
) -> int:
    """List the pixel sides between two basins of which one is too small, and return how many."""
    (width, smallest, parent, roots), passes = basins, 0
    for start in range(0, heights.size, width):
        for pixel in range(start, start + width):
            own = roots[pixel]
            for side, end in ((2 * pixel, start + width), (2 * pixel + 1, heights.size)):
                beyond = _across(side, width)
                if beyond >= end or roots[beyond] == own:
                    continue
                if -max(parent[own], parent[roots[beyond]]) < smallest:
                    level = (max(heights[pixel], heights[beyond]) - lowest) * scale
                    sides[passes] = side
                    levels[passes] = int(level) if 0 <= level < _LEVELS else _LEVELS - 1
                    passes += 1
    return passes


@kernel
def _spill(sides: I32, levels: U16, sorting: Sorting, basins: _Basins) -> int:
    """Kruskal's algorithm over the passes, joining only while one side is too small."""
    width, smallest, parent, labels = basins
    for rank in range(counting_sort(levels, sorting)):
        side = sides[sorting.order[rank]]
        first, second = find(parent, side >> 1), find(parent, _across(side, width))
        if first != second and -max(parent[first], parent[second]) < smallest:
            unite(parent, first, second)
    return number_sets(parent, labels)
