"""Hands each segment the id that most of it had, or a new one."""

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, I64, Array, LabelMap
from edgeseg.refinement.runs import run_stop

LARGEST_ID = 65535


class Ids:
    """Counts up to the largest that uint16 holds, then starts again, past those in use."""

    def __init__(self) -> None:
        self._issued = 0
        self._last = np.zeros(1, np.int32)

    def assign(self, count: int, new: Array, old: Array) -> Array:
        """The int32 id for each segment 0..count, where 0 stays 0.

        `new` and `old` are this frame's and the last one's segments at the same points. The
        largest overlaps choose first, so the larger part of a segment that splits keeps its id.
        """
        keys = new.astype(np.int64) * self._last.size + old
        pairs, shared = np.unique(keys, return_counts=True)
        ids = np.zeros(count + 1, np.int32)
        _match(pairs[np.argsort(-shared, kind="stable")], self._last.copy(), ids)
        if (unmatched := np.flatnonzero(ids == 0)[1:]).size:
            ids[unmatched] = self._new(unmatched.size)
        self._last = ids
        return ids

    def _new(self, count: int) -> Array:
        """Never one of the last frame's, even if that takes more than 16 bits."""
        needed = count + self._last.size - 1
        candidates = (self._issued + np.arange(needed)) % max(LARGEST_ID, needed) + 1
        new = candidates[~np.isin(candidates, self._last)][:count]
        self._issued = int(new[-1])
        return new


@kernel
def _match(pairs: I64, unclaimed: I32, ids: I32) -> None:
    for pair in pairs:
        new, old = pair // unclaimed.size, pair % unclaimed.size
        if new and not ids[new]:
            ids[new], unclaimed[old] = unclaimed[old], 0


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
