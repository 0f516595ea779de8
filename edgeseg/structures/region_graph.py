"""Which regions of a label map touch, along what length, and across how strong a boundary."""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, Array, F32x2, I32x2


class RegionGraph(NamedTuple):
    """One row for each pair of regions that share a pixel side, in raster order of meeting."""

    ends: Array  # (edges, 2) int32, the lower region first
    length: Array  # int32, pixel sides shared
    strength: Array  # float32, summed over those sides


def max_edges(regions: int, pixels: int) -> int:
    """4-connected regions form a planar graph. Each diagonal link can add a crossing."""
    return min(2 * pixels, 4 * regions + 64)


def memory_bytes(regions: int, pixels: int) -> int:
    """The workspace and result of `region_graph`."""
    return 4 * regions + 20 * max_edges(regions, pixels)


def region_graph(
    labels: Array, count: int, strength: Array | None = None, weaker: bool = False
) -> RegionGraph:
    """The graph of int32 `labels` in 0..count-1; pixels labelled -1 belong to no region.

    A side's strength is the larger of the float32 `strength` of its two pixels, or the `weaker`.
    """
    if strength is None:
        strength = np.zeros(labels.shape, np.float32)
    capacity = max_edges(count, labels.size)
    while True:
        ends = np.empty((capacity, 2), np.int32)
        length, total = np.zeros(capacity, np.int32), np.zeros(capacity, np.float32)
        first_edge, next_edge = np.full(count, -1, np.int32), np.empty(capacity, np.int32)
        edges = _collect_edges(labels, strength, weaker, first_edge, next_edge, ends, length, total)
        if edges >= 0:
            return RegionGraph(ends[:edges], length[:edges], total[:edges])
        capacity *= 2  # regions woven through each other by their corners


@kernel
def _collect_edges(
    labels: I32x2,
    strength: F32x2,
    weaker: bool,
    first_edge: I32,
    next_edge: I32,
    ends: I32x2,
    length: I32,
    total: F32,
) -> int:
    """Return the edge count, or -1 if the arrays are too short."""
    height, width = labels.shape
    edges = 0
    for y in range(height):
        below = min(y + 1, height - 1)
        for x in range(width):
            own = labels[y, x]
            for other_y, other_x in ((y, min(x + 1, width - 1)), (below, x)):
                other = labels[other_y, other_x]
                if other == own or min(own, other) < 0:
                    continue
                lower, upper = min(own, other), max(own, other)
                edge = _find_edge(first_edge[upper], next_edge, ends, lower)
                if edge < 0:
                    if edges == length.size:
                        return -1
                    edge, edges = edges, edges + 1
                    ends[edge, 0], ends[edge, 1] = lower, upper
                    next_edge[edge], first_edge[upper] = first_edge[upper], edge
                length[edge] += 1
                here, there = strength[y, x], strength[other_y, other_x]
                total[edge] += min(here, there) if weaker else max(here, there)
    return edges


@helper
def _find_edge(edge: int, next_edge: I32, ends: I32x2, lower: int) -> int:
    while edge >= 0 and ends[edge, 0] != lower:
        edge = next_edge[edge]
    return edge
