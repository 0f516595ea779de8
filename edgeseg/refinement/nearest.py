"""Nearest-neighbour enlargement of a label map."""

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native import kernel
from edgeseg.native.arrays import I32, Array, I32x2, LabelMap, LabelRow
from edgeseg.refinement.refiner import Refiner
from edgeseg.source.header import Header, Picture
from edgeseg.source.pixels import nearest_indices


class Nearest(Refiner):
    """Enlarges the coarse labels as they are."""

    name = "nearest"

    def cost(self, header: Header, coarse: Shape) -> Cost:
        return Cost(32 * sum(header.shape), 0.1e-9 * header.shape[0] * header.shape[1])

    def fill(self, picture: Picture, coarse: Array, labels: Array) -> None:
        enlarge(coarse, labels)

    def uncertain(self, coarse: Array, shape: Shape) -> Array:
        return np.zeros(coarse.shape, bool)


def resized(labels: Array, shape: Shape) -> Array:
    """Nearest-neighbour resampling."""
    return labels[np.ix_(*map(nearest_indices, labels.shape, shape, strict=True))]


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


@kernel
def split_rows(labels: LabelMap, cell: int, top: int, bottom: int, scratch: LabelRow) -> None:
    """Turn rows top..bottom of the grid of `cell` into those of the grid twice as fine."""
    child_size = cell // 2
    child_columns = (labels.shape[1] + child_size - 1) // child_size
    for row in range(top, bottom):
        cells = labels[row * cell]
        for x in range((child_columns + 1) // 2):
            scratch[2 * x] = scratch[2 * x + 1] = cells[x]
        for y in range(row * cell, min((row + 1) * cell, len(labels)), child_size):
            target = labels[y]
            for x in range(child_columns):
                target[x] = scratch[x]
