"""Seams: the rows that stay certain during a step, so that the windows between share nothing.

Where a boundary crosses a seam and moves, the seam's cells are left behind as a spur.
"""

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import Array, LabelMap
from edgeseg.refinement.band import Window

_WORTH_SHARING = 1000  # boundary cells


def windows_of(counts: Array, capacity: int) -> list[Window]:
    """Ranges of rows whose boundary cells fit the workspace, with a seam between them.

    A seam is put where few boundaries cross.
    """
    before = np.concatenate([[0], counts.cumsum()])
    total = int(before[-1])
    # An even number of equal windows keeps two cores busy to the end.
    planned = 1 if total < _WORTH_SHARING else 2 * -(-total // (2 * capacity * 7 // 8))
    windows: list[Window] = []
    top = 0
    while top < len(counts):
        left = planned - len(windows)
        cells = capacity if left <= 1 else min(capacity, (total - before[top]) // left * 8 // 7)
        bottom = max(int(before.searchsorted(before[top] + cells, "right")) - 1, top + 1)
        if bottom < len(counts):
            earliest = max(int(before.searchsorted(before[top] + cells * 3 // 4)) - 1, top + 1)
            bottom -= int(counts[min(earliest, bottom) : bottom + 1][::-1].argmin())
        windows.append(Window(top, bottom))
        top = bottom + 1
    return windows


@helper
def _is_tip(labels: LabelMap, ys: tuple[int, int, int, int], x: int, outward: int) -> bool:
    """Whether the seam's label ends at this column, with one other label above and below it."""
    above, first, second, below = labels[ys[0]], labels[ys[1]], labels[ys[2]], labels[ys[3]]
    own, base, beyond = first[x], x - outward, x + outward
    return (
        first[beyond] != own
        and above[x] == below[x] != own
        and second[x] == first[base] == second[base] == own
        and second[beyond] != own != above[beyond]
        and below[beyond] != own
    )


@kernel
def trim_spurs(labels: LabelMap, cell: int, split: int, seam: int) -> None:
    """Take up to one cell off each spur in a seam, on the children's grid. That cuts no segment."""
    size = cell // split
    y, last_column = seam * cell, (labels.shape[1] - 1) // size
    if y + cell >= len(labels):
        return
    ys = y - size, y, y + cell - size, y + cell
    for outward in (1, -1):
        for _ in range(split):
            # Going outward, a tip is met after its base, so a pass takes one column off.
            for step in range(1, last_column):
                x = step if outward > 0 else last_column - step
                if _is_tip(labels, ys, x, outward):
                    labels[ys[1], x] = labels[ys[2], x] = labels[ys[0], x]
