"""Full-size labels as horizontal runs: a few for each row, where there were thousands of pixels."""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, Array, LabelMap, LabelRow
from edgeseg.native.casts import unsigned


class Runs(NamedTuple):
    """The stretches of one label, 0 left out, in raster order."""

    first_of_row: I32  # H + 1 entries: row y has the runs first_of_row[y]..first_of_row[y + 1]
    start: I32  # the first column
    stop: I32  # one past the last column
    label: I32


def count_runs(labels: Array) -> int:
    """How many runs `find_runs` would give."""
    return _count(labels)


def find_runs(labels: Array, count: int) -> Runs:
    """The runs of C-contiguous uint16 or uint32 labels, given their `count_runs`."""
    runs = Runs(np.empty(len(labels) + 1, np.int32), *np.empty((3, count), np.int32))
    _find(labels, *runs)
    return runs


@helper
def _past_blocks(row: LabelRow, label: int, stop: int, size: int) -> int:
    """Skip whole blocks of one label, each compared at once."""
    while stop + size <= row.size:
        block, differs = row[stop:], False
        for x in range(size):
            differs |= block[x] != label
        if differs:
            break
        stop += size
    return stop


@helper
def run_stop(row: LabelRow, start: int) -> int:
    """Where the run that includes `start` ends."""
    label = row[start]
    stop = _past_blocks(row, label, _past_blocks(row, label, start + 1, 128), 16)
    while stop < row.size and row[unsigned(stop)] == label:
        stop += 1
    return stop


@kernel
def _count(labels: LabelMap) -> int:
    count = 0
    for y in range(len(labels)):
        row, following = labels[y], labels[y, 1:]
        in_row = np.int32(row[0] != 0)
        for x in range(following.size):
            in_row = np.int32(in_row + ((following[x] != row[x]) & (following[x] != 0)))
        count += in_row  # type: ignore[assignment]
    return count


@kernel
def _find(labels: LabelMap, first_of_row: I32, start: I32, stop: I32, label: I32) -> None:
    count = 0
    for y in range(len(labels)):
        first_of_row[y], x = count, 0
        while x < labels.shape[1]:
            end = run_stop(labels[y], x)
            if labels[y, x]:
                start[count], stop[count], label[count] = x, end, labels[y, x]
                count += 1
            x = end
    first_of_row[len(labels)] = count
