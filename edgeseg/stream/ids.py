"""Hands each segment the id that most of it had, or a new one."""

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, I64, U8, Array, I32x2, LabelMap
from edgeseg.refinement.runs import run_stop
from edgeseg.stream.movers import MOST_SOUGHT, TINY, Movers, look_alike
from edgeseg.structures.region_graph import region_graph

LARGEST_ID = 65535
_MUCH = 0.3  # of a segment: an overlap that counts whatever the colours


class Ids:
    """Counts up to the largest that uint16 holds, then starts again, past those in use."""

    def __init__(self) -> None:
        self._issued, self.movers = 0, Movers()

    def assign(self, seen: Array, points: Array, camera: tuple[int, int]) -> Array:
        """The int32 id for each of the `sightings` of segments 0..count, where 0 stays 0.

        `points` is (2, n) int32: this frame's segment, and the last one's plus `count` + 1, at the
        same places. The largest overlaps choose first, so when a segment splits, its id goes to
        the larger part. The rest are then sought by their looks.
        """
        self.movers.claim(seen, camera)
        last, ids = self.movers.last, seen["id"].copy()
        # In a picture of those two rows, the boundary between two segments is their overlap.
        pairs, shared, _ = region_graph(points, seen.size + max(last.size, 1))
        is_overlap = (pairs[:, 0] < seen.size) & (pairs[:, 1] > seen.size)
        pairs, shared = pairs[is_overlap], shared[is_overlap]
        new, old = seen[pairs[:, 0]], last[pairs[:, 1] - seen.size]
        # A mover brushes over segments that are none of its own.
        is_much = shared > np.maximum(
            _MUCH * np.bincount(points[0], minlength=seen.size)[pairs[:, 0]], 2
        )
        is_fit = (
            is_much
            | look_alike(new, old)
            | (np.maximum(new["area"], old["area"]) < TINY)
            | (np.minimum(new["area"], old["area"]) == 0)
        )
        _match(
            pairs[is_fit],
            shared[is_fit].argsort(kind="stable"),
            last["id"] * ~np.isin(last["id"], ids),
            ids,
        )
        seen["id"] = ids
        self.movers.recognise(seen)
        ids, known = (
            seen["id"].copy(),
            np.concatenate([last["id"], self.movers.gone["id"], seen["id"]]),
        )
        if not ids[1:].all():
            # Never one that is still known, even if that takes more than 16 bits.
            in_use = np.zeros(max(LARGEST_ID, seen.size + last.size + MOST_SOUGHT) + 1, np.uint8)
            self._issued = _issue(known, self._issued, in_use, ids)
        seen["id"], self.movers.last = ids, seen
        return ids


@kernel
def _match(pairs: I32x2, smallest_first: I64, unclaimed: I32, ids: I32) -> None:
    for pair in smallest_first[::-1]:
        new, old = pairs[pair, 0], pairs[pair, 1] - ids.size
        if new and unclaimed[old] and not ids[new]:
            ids[new], unclaimed[old] = unclaimed[old], 0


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
