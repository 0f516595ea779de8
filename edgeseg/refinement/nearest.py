"""Nearest-neighbour enlargement of a label map."""

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import I32, Array, I32x2, LabelMap
from edgeseg.source.pixels import nearest_indices


def enlarge(coarse: Array, labels: Array, cell: int = 1) -> None:
    """Fill the grid of `cell` pixels (see `band`) with the int32 label under each cell's centre."""
    rows = nearest_indices(coarse.shape[0], labels.shape[0], cell)
    columns = nearest_indices(coarse.shape[1], labels.shape[1], cell)
    _fill(coarse, rows, columns, cell, labels)


@kernel
def _fill(coarse: I32x2, rows: I32, columns: I32, cell: int, labels: LabelMap) -> None:
    for row in range(rows.size):
        target = labels[row * cell]
        if row and rows[row] == rows[row - 1]:
            previous = labels[(row - 1) * cell]
            for x in range(columns.size):
                target[x] = previous[x]
        else:
            source = coarse[rows[row]]
            for x in range(columns.size):
                target[x] = source[np.uint32(columns[x])]
