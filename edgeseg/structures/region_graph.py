"""Which regions of a label map touch, along what length, and across how strong a boundary."""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, Array, F32x3, I32x2
from edgeseg.native.casts import unsigned


class RegionGraph(NamedTuple):
    """One row for each pair of regions that share a pixel side, in raster order of meeting."""

    ends: I32x2  # (edges, 2) int32, the lower region first
    length: I32  # int32, pixel sides shared
    strength: F32  # float32, summed over those sides


def max_edges(regions: int, pixels: int) -> int:
    """4-connected regions form a planar graph. Each diagonal link can add a crossing."""
    return min(2 * pixels, 4 * regions + 64)


def memory_bytes(regions: int, pixels: int) -> int:
    """The workspace and result of `region_graph`."""
    return 4 * regions + 20 * max_edges(regions, pixels)


def region_graph(
    labels: Array, count: int, strength: Array | None = None, reach: int = 1
) -> RegionGraph:
    """The graph of int32 `labels` in 0..count-1; pixels labelled -1 belong to no region.

    With a float32 `strength` of shape (h, w), a side has the larger of its two pixels' values. With
    colours of shape (3, h, w), it has the distance between two that lie `reach` apart across it.
    """
    planes = (
        np.empty((0, 0, 0), np.float32) if strength is None else strength.reshape(-1, *labels.shape)
    )
    capacity = max_edges(count, labels.size)
    while True:
        length, total = np.zeros(capacity, np.int32), np.zeros(capacity, np.float32)
        graph = RegionGraph(np.empty((capacity, 2), np.int32), length, total)
        first_edge, next_edge = np.full(count, -1, np.int32), np.empty(capacity, np.int32)
        edges = _collect_edges(labels, planes, reach, first_edge, next_edge, graph)
        if edges >= 0:
            return RegionGraph(*(column[:edges] for column in graph))
        capacity *= 2  # regions woven through each other by their corners


@kernel
def _collect_edges(
    labels: I32x2, planes: F32x3, reach: int, first_edge: I32, next_edge: I32, graph: RegionGraph
) -> int:
    """Return the edge count, or -1 if the arrays are too short."""
    (height, width), (ends, length, total), edges = labels.shape, graph, 0
    for y in range(height):
        below = min(y + 1, height - 1)
        row, next_row = labels[y], labels[below]
        for x in range(width):
            own, right = row[x], min(x + 1, width - 1)
            if (own == row[unsigned(right)]) & (own == next_row[x]):
                continue
            for other_y, other_x in ((y, right), (below, x)):
                other = labels[unsigned(other_y), unsigned(other_x)]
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
                total[edge] += _side_strength(planes, reach, y, x, other_y, other_x)
    return edges


@helper
def _side_strength(planes: F32x3, reach: int, y: int, x: int, other_y: int, other_x: int) -> float:
    if len(planes) == 1:
        return max(
            planes[0, unsigned(y), unsigned(x)], planes[0, unsigned(other_y), unsigned(other_x)]
        )
    down, across, back = other_y - y, other_x - x, (reach - 1) // 2
    y, x, squared = max(y - back * down, 0), max(x - back * across, 0), np.float32(0)
    other_y = min(y + reach * down, planes.shape[1] - 1)
    other_x = min(x + reach * across, planes.shape[2] - 1)
    for plane in range(len(planes)):
        difference = planes[plane, y, x] - planes[plane, other_y, other_x]
        squared += difference * difference
    return np.sqrt(squared)


@helper
def _find_edge(edge: int, next_edge: I32, ends: I32x2, lower: int) -> int:
    while edge >= 0 and ends[unsigned(edge), 0] != lower:
        edge = next_edge[unsigned(edge)]
    return edge
