"""The merge tree: the order in which regions join, and the segmentations that cutting it gives."""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, Array, F32x2, I32x2, LabelMap
from edgeseg.native.casts import signed

DEFAULT_THRESHOLD = 0.5


class Tree(NamedTuple):
    """At join i, the group of leaf `joins[i, 0]` goes into that of leaf `joins[i, 1]`.

    `heights` rise from 0 towards 1, and the default cut is at 0.5. Leaves that a mask keeps apart
    never join, so there may be fewer than `leaves - 1` joins.
    """

    leaves: int
    joins: I32x2  # (joins, 2)
    heights: F32

    def segments_at(self, threshold: float) -> int:
        """How many segments are left after the joins up to that height."""
        return self.leaves - int(self.heights.searchsorted(threshold, "right"))

    def cut(self, segments: int) -> tuple[Array, int]:
        """Each leaf's int32 segment, from 1 in the leaves' order, and how many there are."""
        joins = self.joins[: max(0, self.leaves - segments)]
        group = np.arange(self.leaves, dtype=np.int32)
        numbers = np.zeros(self.leaves, np.int32)
        _number_groups(joins, group, numbers)
        return numbers[group], self.leaves - len(joins)

    def boundary_map(self, leaves: Array, things: Array) -> Array:
        """For labels that are leaf + 1: the height at which each pixel joins its neighbours.

        The neighbours are the pixels to the right and below. Label 0 has no boundaries. Labels past
        the leaves stand for `things`, each with a height of its own.
        """
        joined_at = np.full(self.leaves, len(self.joins), np.int32)
        joined_at[self.joins[:, 0]] = np.arange(len(self.joins))
        soft = np.zeros(leaves.shape, np.float32)
        heights = np.append(self.heights, np.float32(1))
        own = np.concatenate([np.zeros(self.leaves + 1), things], dtype=np.float32)
        _draw_heights(leaves, self.joins, joined_at, heights, own, soft)
        return soft


@kernel
def _number_groups(joins: I32x2, group: I32, numbers: I32) -> None:
    for join in range(len(joins) - 1, -1, -1):
        group[joins[join, 0]] = group[joins[join, 1]]
    count = 0
    for leaf in range(group.size):
        if numbers[group[leaf]] == 0:
            count += 1
            numbers[group[leaf]] = count


@helper
def _common_join(first: int, second: int, joins: I32x2, joined_at: I32) -> int:
    """The join that brings two leaves together, or the number of joins if none does."""
    join = 0
    while first != second and join < len(joins):
        if joined_at[second] < joined_at[first]:
            first, second = second, first
        join = joined_at[first]
        first = joins[join, 1] if join < len(joins) else first
    return join


@kernel
def _draw_heights(
    leaves: LabelMap, joins: I32x2, joined_at: I32, heights: F32, things: F32, soft: F32x2
) -> None:
    height, width = leaves.shape
    for y in range(height):
        row, below = leaves[y], leaves[min(y + 1, height - 1)]
        for x in range(width):
            own = row[x]
            for other in (row[min(x + 1, width - 1)], below[x]):
                if other != own and min(own, other) > 0:
                    level = max(things[own], things[other])
                    if not level:
                        level = heights[
                            _common_join(signed(own) - 1, signed(other) - 1, joins, joined_at)
                        ]
                    soft[y, x] = max(soft[y, x], level)
