"""The merge tree: the order in which regions join, and the segmentations that cutting it gives."""

from typing import NamedTuple

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import F32, I32, Array, I32x2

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


@kernel
def _number_groups(joins: I32x2, group: I32, numbers: I32) -> None:
    for join in range(len(joins) - 1, -1, -1):
        group[joins[join, 0]] = group[joins[join, 1]]
    count = 0
    for leaf in range(group.size):
        if numbers[group[leaf]] == 0:
            count += 1
            numbers[group[leaf]] = count
