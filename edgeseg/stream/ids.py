"""Hands each segment the id that most of it had, or a new one."""

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, I64, U8, Array, I32x2, LabelMap
from edgeseg.refinement.runs import run_stop
from edgeseg.structures.region_graph import region_graph

LARGEST_ID = 65535


class Ids:
    """Counts up to the largest that uint16 holds, then starts again, past those in use."""

    def __init__(self) -> None:
        self._issued = 0
        self._last = np.zeros(1, np.int32)

    def assign(self, count: int, points: Array) -> Array:
        """The int32 id for each segment 0..count, where 0 stays 0.

        `points` is (2, n) int32: this frame's segment, and the last one's plus `count` + 1, at the
        same places. The largest overlaps choose first, so when a segment splits, its id goes to
        the larger part.
        """
        # In a picture of those two rows, the boundary between two segments is their overlap.
        pairs, shared, _ = region_graph(points, count + 1 + self._last.size)
        ids = np.zeros(count + 1, np.int32)
        if _match(pairs, shared.argsort(kind="stable"), self._last.copy(), ids):
            # Never one of the last frame's, even if that takes more than 16 bits.
            largest = max(LARGEST_ID, count + self._last.size - 1)
            self._issued = _issue(self._last, self._issued, np.zeros(largest + 1, np.uint8), ids)
        self._last = ids
        return ids


@kernel
def _match(pairs: I32x2, smallest_first: I64, unclaimed: I32, ids: I32) -> int:
    """Return how many segments are left without an id."""
    left = ids.size - 1
    for pair in smallest_first[::-1]:
        new, old = pairs[pair, 0], pairs[pair, 1] - ids.size
        if 0 < new < ids.size and old > 0 and unclaimed[old] and not ids[new]:
            ids[new], unclaimed[old] = unclaimed[old], 0
            left -= 1
    return left


@kernel
def _issue(last: I32, issued: int, in_use: U8, ids: I32) -> int:
    """Give each segment without an id the next free one after `issued`, and return the latest."""
    for known in last:
        if known < in_use.size:
            in_use[known] = 1
    for segment in range(1, ids.size):
        while not ids[segment]:
            issued = (issued + 1) % in_use.size
            ids[segment] = 0 if in_use[issued] else issued
    return issued


@helper
def _fill(target: Array, value: int) -> None:
    for x in range(target.size):
        target[x] = value


@kernel
def rename(labels: LabelMap, ids: I32) -> None:
    """Replace each label by its id."""
    for y in range(len(labels)):
        row, start = labels[y], 0
        while start < row.size:
            stop = run_stop(row, start)
            _fill(row[start:stop], ids[row[start]])
            start = stop
