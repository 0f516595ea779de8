"""A rough mask on the grid of the first step, and its thin parts, which that may lose."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import Array, I32x2, U8x2
from edgeseg.refinement.canvas import Canvas
from edgeseg.refinement.descent import Placed, first_cell
from edgeseg.refinement.tiles import NO_LABEL, SURE, SURE_BITS, cells_of
from edgeseg.source.pixels import strip_pixels, strips
from edgeseg.source.rough import STRIP_BYTES, RoughMask

_NEARLY_FULL_SIZE = 2.8  # pixels of the picture to one of the mask
# Errors grow with the picture, so the first grid is about this many cells square: for a mask
# of nearly full size, which tells nothing of how rough it is, and at most for any other.
_ROUGH_CELLS, _MOST_CELLS = 440, 1200
_LONGEST_STRIDE = 1.2  # placed cells to one of the first step's, past which detail would alias
_STRIP = 1 << 14
_THIN, _LOST = 1, 2


@dataclass(frozen=True)
class Placing:
    """With `as_alpha`, every label but 0 is the object."""

    rough: RoughMask
    as_alpha: bool = False

    @functools.cached_property
    def zooms(self) -> tuple[float, float]:
        """Pixels of the picture to one of the mask, down and across."""
        (left, top, right, bottom), (height, width) = self.rough.window, self.rough.picture
        return height / (bottom - top), width / (right - left)

    @functools.cached_property
    def first(self) -> int:
        """Pixels along a cell of the first step."""
        zoom = math.sqrt(math.prod(self.zooms))
        cells = _ROUGH_CELLS if zoom < _NEARLY_FULL_SIZE else _MOST_CELLS
        return first_cell(max(zoom, 2 * math.sqrt(math.prod(self.rough.picture)) / cells))

    @functools.cached_property
    def factors(self) -> Shape:
        """The mask's pixels that go into one placed cell, down and across."""
        down, across = (math.ceil(self.first / zoom / _LONGEST_STRIDE) for zoom in self.zooms)
        return down, across

    @property
    def shape(self) -> Shape:
        (height, width), (down, across) = self.rough.shape, self.factors
        return -(-height // down), -(-width // across)

    def cost(self) -> Cost:
        """Of `placed` and `restore`."""
        rough, cells = self.rough, math.prod(self.shape)
        strip = max(strip_pixels(each, _STRIP) for each in (rough.shape, rough.picture))
        strip = max(strip, self.factors[0] * rough.shape[1])
        seconds = 1.5e-9 * math.prod(rough.shape) * rough.planes
        return Cost(
            STRIP_BYTES * strip + cells, seconds, 4 * cells * (1 + (self.factors != (1, 1)))
        )

    def placed(self) -> tuple[Placed, Array]:
        """The cells, and if several pixels went into each, a label that it outvoted."""
        (down, across), cells = self.factors, np.empty(self.shape, np.int32)
        lesser = np.empty(self.shape if (down, across) != (1, 1) else (0, 0), np.int32)
        for rows in strips((len(cells), down * self.rough.shape[1]), _STRIP):
            block = self.cells(slice(rows.start * down, rows.stop * down))
            if lesser.size:
                _reduce(block, down, across, cells[rows], lesser[rows])
            else:
                cells[rows] = block
        left, top, right, bottom = self.rough.window
        return Placed(cells, (left / across, top / down, right / across, bottom / down)), lesser

    def cells(self, rows: slice) -> Array:
        """Some rows of the mask as it came."""
        labels, sure = self.rough.read(rows)
        if self.as_alpha:
            labels = (self.rough.values != 0).astype(np.int32).take(labels)
        return cells_of(labels, sure)

    def restore(self, placed: Placed, lesser: Array, canvas: Canvas, result: Array) -> None:
        """Paint the thin parts that are missing from the result as they came."""
        flags = np.zeros(self.shape, np.uint8)
        _flag_thin(placed.cells, lesser, self.rough.is_hard, flags)
        if not flags.any():
            return
        palette = canvas.palette.view(result.dtype)[:, 0]
        if lesser.size:  # the mask shows them more exactly than the networks' first grid could
            flags[flags == _THIN] = _LOST
        self._flag_lost(placed, flags, lambda cells: palette[cells >> canvas.ignored_bits], result)
        left, top, _, _ = self.rough.window
        ys, xs = (
            np.minimum(start + (np.arange(side) + 0.5) / zoom, size - 1).astype(np.int32)
            for start, side, zoom, size in zip(
                (top, left), result.shape, self.zooms, self.rough.shape, strict=True
            )
        )
        cell_ys, cell_xs = ys // self.factors[0], xs // self.factors[1]
        for y in np.flatnonzero((flags.max(axis=1) == _LOST)[cell_ys]):
            columns = np.flatnonzero((flags[cell_ys[y]] == _LOST)[cell_xs])
            given = self.cells(slice(ys[y], ys[y] + 1))[0, xs[columns]]
            result[y, columns] = palette[given >> canvas.ignored_bits]

    def _flag_lost(
        self, placed: Placed, flags: Array, value_of: Callable[[Array], Array], result: Array
    ) -> None:
        """A thin cell is lost if its value shows nowhere within a cell of its middle."""
        (left, top, right, bottom), (height, width) = placed.box, result.shape
        steps = np.linspace(-0.5, 1.5, 9)
        for rows in strips(flags.shape, _STRIP // 4):
            ys, xs = np.nonzero(flags[rows] == _THIN)
            ys += rows.start
            values, shows = value_of(placed.cells[ys, xs])[:, None], np.zeros(ys.size, bool)
            columns = ((xs[:, None] + steps - left) * width / (right - left)).clip(0, width - 1)
            for step in steps[: steps.size * bool(ys.size)]:
                row = ((ys + step - top) * height / (bottom - top)).clip(0, height - 1)
                found = result[row.astype(int)[:, None], columns.astype(int)]
                alike = (found > 127) == (values > 127) if self.as_alpha else found == values
                shows |= alike.any(axis=1)
            flags[ys[~shows], xs[~shows]] = _LOST


@helper
def _is_even(block: I32x2) -> bool:
    differences = 0
    for y in range(len(block)):
        for x in range(block.shape[1]):
            differences |= block[y, x] ^ block[0, 0]
    return differences == 0


@kernel
def _reduce(given: I32x2, down: int, across: int, cells: I32x2, lesser: I32x2) -> None:
    """Each block's commonest label, by a running vote, and another that it holds."""
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            block = given[row * down : (row + 1) * down, column * across : (column + 1) * across]
            if _is_even(block):
                cells[row, column], lesser[row, column] = block[0, 0], NO_LABEL
                continue
            winner = lead = total = 0
            for y in range(len(block)):
                for cell in block[y]:
                    label, sure = cell >> SURE_BITS, (cell & SURE) + 1
                    lead += sure if label == winner else -sure
                    if lead < 0:
                        winner, lead = label, -lead
            other = NO_LABEL
            for y in range(len(block)):
                for cell in block[y]:
                    label, sure = cell >> SURE_BITS, cell & SURE
                    total += sure if label == winner else -sure
                    other = label if label != winner and 2 * sure > SURE else other
            cells[row, column] = winner << SURE_BITS | max(total, 0) // block.size
            lesser[row, column] = other


@helper
def _has_label(cells: I32x2, y: int, x: int, label: int) -> bool:
    return 0 <= y < len(cells) and 0 <= x < cells.shape[1] and cells[y, x] >> SURE_BITS == label


@helper
def _has_square_near(cells: I32x2, y: int, x: int, side: int, label: int) -> bool:
    """Whether a square of one label touches a cell."""
    for top in range(y - side, y + 2):
        for left in range(x - side, x + 2):
            is_whole = True
            for at in range(side * side):
                is_whole = is_whole and _has_label(cells, top + at // side, left + at % side, label)
            if is_whole:
                return True
    return False


@kernel
def _flag_thin(cells: I32x2, lesser: I32x2, are_labels: bool, flags: U8x2) -> None:
    """What was too thin to win any cell is lost already, with the cells that join it on."""
    for y in range(len(cells)):
        above = cells[y - 1 if y else min(1, len(cells) - 1)]
        for x in range(cells.shape[1]):
            own, before = cells[y, x], x - 1 if x else min(1, cells.shape[1] - 1)
            outvoted = lesser[y, x] if lesser.size else NO_LABEL
            if outvoted != NO_LABEL and not _has_square_near(cells, y, x, 1, outvoted):
                flags[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = _LOST
            is_plain = (own == above[x]) & (own == above[before]) & (own == cells[y, before])
            if are_labels and not is_plain and not flags[y, x]:
                flags[y, x] = _THIN * (not _has_square_near(cells, y, x, 2, own >> SURE_BITS))
