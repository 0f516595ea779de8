"""A full-size result of any dtype, which the last level's tiles are painted on."""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import U8, Array, I32x2, I32x3, U8x2
from edgeseg.native.casts import unsigned
from edgeseg.refinement.tiles import SURE, SURE_BITS
from edgeseg.source.pixels import Box, shape_of


class Canvas(NamedTuple):
    """All as bytes, so that one kernel serves every dtype."""

    rows: U8x2
    palette: U8x2  # a value for each cell >> ignored_bits
    ignored_bits: int
    left: int  # the columns of the result that are painted
    width: int

    def within(self, box: Box) -> Canvas:
        rows, columns = box
        return self._replace(rows=self.rows[rows], left=columns.start, width=shape_of(box)[1])

    @classmethod
    def of_labels(cls, result: Array, values: Array) -> Canvas:
        """Label n is painted as `values[n]`."""
        palette = np.array(values, result.dtype)[:, None].view(np.uint8)
        return cls(result.view(np.uint8), palette, SURE_BITS, 0, result.shape[1])

    @classmethod
    def of_alpha(cls, alpha: Array) -> Canvas:
        """Label 1 is the object, and a cell that is not sure is partly clear."""
        halves = np.arange(SURE + 1, dtype=np.uint8) >> 1
        return cls(
            alpha, np.concatenate([127 - halves, 128 + halves])[:, None], 0, 0, alpha.shape[1]
        )


@helper
def _put(canvas: Canvas, row: U8, x: int, cell: int) -> None:
    size = canvas.palette.shape[1]
    for byte in range(size):
        row[unsigned(x * size + byte)] = canvas.palette[unsigned(cell >> canvas.ignored_bits), byte]


@kernel
def paint_plain(canvas: Canvas, table: I32x2, first_row: int, side: int) -> None:
    """Paint a level's plain tiles, and anything at all where the others go."""
    size = canvas.palette.shape[1]
    left, right = canvas.left * size, (canvas.left + canvas.width) * size
    for index in range(len(table)):
        top, entries = (first_row + index) * side, table[index]
        row, start = canvas.rows[top, left:right], 0
        while start < entries.size:
            end = start + 1
            while end < entries.size and entries[end] == entries[start]:
                end += 1
            stretch = row[start * side * size : end * side * size]
            _put(canvas, stretch, 0, max(entries[start], 0))
            done = size
            while done < stretch.size:  # doubling, as whole blocks copy at once
                _copy(stretch, stretch[done : 2 * done])
                done *= 2
            start = end
        for y in range(top + 1, min(top + side, len(canvas.rows))):
            _copy(row, canvas.rows[y, left:right])


@helper
def _copy(source: U8, target: U8) -> None:
    for at in range(target.size):
        target[at] = source[at]


@kernel
def paint_tiles(canvas: Canvas, places: I32x2, tiles: I32x3) -> None:
    side, width = tiles.shape[1], canvas.width
    for tile in range(len(places)):
        top, left = places[tile, 0] * side, places[tile, 1] * side
        for y in range(min(side, len(canvas.rows) - top)):
            for x in range(min(side, width - left)):
                _put(canvas, canvas.rows[top + y], canvas.left + left + x, tiles[tile, y, x])
