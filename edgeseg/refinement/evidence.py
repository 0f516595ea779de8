"""Which side of a boundary each child of a band belongs on, by shape and by colour.

One pixel's colour says little on a weak edge. So each side's colour is pooled along the outline,
and weighed against a smooth outline, which wins where the sides look alike.

What is known of some cells is first copied into a table, with a column for each. The arithmetic
then runs along its rows, on several cells at once.
"""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, U32, Array, I32x2, I64x2, LabelMap
from edgeseg.native.casts import narrow, signed, single, unsigned
from edgeseg.refinement.band import COLUMN, ROW, Step

_NOISE = 200  # a squared distance between colours that tells nothing
_AT_ONCE = 136  # cells: few enough for the first cache, and no power of two, which would clash
# Rows of the table.
_LAST, _COARSE = 0, 9  # the 3×3 labels round the cell in each grid, and later their votes
_OWN, _RIVAL = 18, 19
_DOWN, _ACROSS = 20, 21  # from the middle of its coarse cell, in `_PLACE_UNIT`s
_MINE, _THEIRS = 22, 24  # each side's pooled colour, in two halves
_CHILD = 26  # one child's colour, and later its label
_PLACE_UNIT = 1 << 20
TABLE_BYTES = 4 * (_CHILD + 1) * _AT_ONCE
# The numbers of `Shapes`, tuned on the pictures that the edge networks learn from, and on
# drawn junctions.
_FIRST_STEP = 1.8, 2.1, 0.6, 0.5, 2e-5
_LATER_STEPS = 0.9, 1.1, 0.5, 0.5, 5e-5
_LAST_STEP = 1.1, 0.0, 1.5, 0.43, 3e-5  # the coarse map costs time, and says little here
_BY_COLOUR = 0.3, 0.35, 1.5, 0.45, 3e-5  # where the coarse cells are only a few pixels
Triple = tuple[float, float, float]
Three = tuple[int, int, int]


class Shapes(NamedTuple):
    """How much the outline of the last step, and that of the coarse map, count against colour."""

    coarse: I32x2
    last_weight: float
    coarse_weight: float
    spread: float  # how much less a colour counts for being far from both sides'
    off_centre: float  # a child's place in its cell: past its true 1/4, the last outline holds less
    contrast: float  # how much more colour counts, for each squared level between the sides

    @classmethod
    def of(cls, coarse: I32x2, cell: int, height: int) -> Shapes:
        """The finer the step, the more it is for colour to decide."""
        is_first = 2 * cell * len(coarse) > height
        if cell == 1 or (cell == 2 and height < 2.5 * len(coarse)):  # no finer step will mend it
            return cls(coarse, *_BY_COLOUR)
        return cls(coarse, *(_FIRST_STEP if is_first else _LATER_STEPS if cell > 2 else _LAST_STEP))


class Colours(NamedTuple):
    """What a band's colours say."""

    of_nodes: U32
    sides: I64x2  # from `sides.pool_colours`


def empty_table() -> Array:
    """One thread's room for `weigh`."""
    return np.zeros((_CHILD + 1, _AT_ONCE), np.int32)


@kernel
def weigh(
    labels: LabelMap,
    step: Step,
    band: I32x2,
    shapes: Shapes,
    colours: Colours,
    table: I32x2,
    prior: I32,
) -> None:
    """Give each child the label, its cell's or a neighbour's, that the evidence is for."""
    children, last = step.split * step.split, step.split - 1
    down = step.cell * shapes.coarse.shape[0] / labels.shape[0]
    across = step.cell * shapes.coarse.shape[1] / labels.shape[1]
    for start in range(0, len(band), _AT_ONCE):
        cells = band[start : start + _AT_ONCE]
        _copy_last(labels, step.cell, cells, table)
        if shapes.coarse_weight:
            _copy_coarse(shapes.coarse, down, across, cells, table)
        _copy_sides(colours.sides[start:], len(cells), table)
        _find_rivals(len(cells), table)
        _count_votes(18 if shapes.coarse_weight else 9, len(cells), table)
        for child in range(children):
            row, first = table[_CHILD], start * children + child
            for index in range(len(cells)):
                row[index] = colours.of_nodes[unsigned(first + index * children)]
            lower, later = (2 * (child >> 1) - 1) * last, (2 * (child & 1) - 1) * last
            _choose(shapes, (lower, later), (down, across), len(cells), table)
            for index in range(len(cells)):
                prior[unsigned(first + index * children)] = row[index]


@helper
def _copy_nine(grid: I32x2, ys: Three, xs: Three, table: I32x2, at: tuple[int, int]) -> None:
    for y in range(3):
        for x in range(3):
            table[at[0] + 3 * y + x, at[1]] = grid[ys[y], xs[x]]


@helper
def _three_round(at: int, size: int, pitch: int) -> Three:
    before, after = max(at - 1, 0), min(at + 1, size - 1)
    return unsigned(before * pitch), unsigned(at * pitch), unsigned(after * pitch)


@helper
def _copy_last(labels: LabelMap, cell: int, cells: I32x2, table: I32x2) -> None:
    rows, columns = -(-labels.shape[0] // cell), -(-labels.shape[1] // cell)
    for index in range(len(cells)):
        ys = _three_round(cells[index, ROW], rows, cell)
        xs = _three_round(cells[index, COLUMN], columns, 1)
        _copy_nine(labels, ys, xs, table, (_LAST, index))


@helper
def _copy_coarse(coarse: I32x2, down: float, across: float, cells: I32x2, table: I32x2) -> None:
    height, width = coarse.shape
    for index in range(len(cells)):
        y, x = (cells[index, ROW] + 0.5) * down, (cells[index, COLUMN] + 0.5) * across
        row, column = min(int(y), height - 1), min(int(x), width - 1)
        ys, xs = _three_round(row, height, 1), _three_round(column, width, 1)
        _copy_nine(coarse, ys, xs, table, (_COARSE, index))
        table[_DOWN, index] = (y - row - 0.5) * _PLACE_UNIT
        table[_ACROSS, index] = (x - column - 0.5) * _PLACE_UNIT


@helper
def _copy_sides(sides: I64x2, count: int, table: I32x2) -> None:
    for index in range(count):
        mine, theirs = sides[index, 0], sides[index, 1]
        table[_MINE, index], table[_MINE + 1, index] = mine, mine >> 32
        table[_THEIRS, index], table[_THEIRS + 1, index] = theirs, theirs >> 32


@helper
def _find_rivals(count: int, table: I32x2) -> None:
    """The commonest other label beside each cell.

    A blend of two regions may have the colour of a third, whose tip must not creep in between.
    """
    owns, rivals = table[_OWN], table[_RIVAL]
    for index in range(count):
        owns[index] = rivals[index] = table[_LAST + 4, index]
    for side in (1, 7, 3, 5):
        for index in range(count):
            label, own, rival, lead = table[_LAST + side, index], owns[index], rivals[index], 0
            for place in range(9):
                lead += _vote(table[_LAST + place, index], label, rival)
            is_better = (label != own) & ((rival == own) | (narrow(lead) > 0))
            rivals[index] = label if is_better else rival


@helper
def _vote(label: int, own: int, rival: int) -> int:
    return narrow(signed(label == own) - signed(label == rival))


@helper
def _count_votes(rows: int, count: int, table: I32x2) -> None:
    """In the first rows, a cell's own label becomes 1, its rival -1, and any other 0."""
    for row in range(rows):
        votes = table[row]
        for index in range(count):
            votes[index] = _vote(votes[index], table[_OWN, index], table[_RIVAL, index])


@helper
def _choose(
    shapes: Shapes, corner: tuple[int, int], size: tuple[float, float], count: int, table: I32x2
) -> None:
    """For the child in one corner of each cell, whose `size` is in coarse cells."""
    last_y, last_x = single(corner[0] * shapes.off_centre), single(corner[1] * shapes.off_centre)
    coarse_y, coarse_x = single(corner[0] * size[0] / 4), single(corner[1] * size[1] / 4)
    for index in range(count):
        lean = _lean_by_colour(shapes, table, index)
        lean += single(shapes.last_weight) * _smoothed(table, _LAST, index, last_y, last_x)
        y = coarse_y + single(table[_DOWN, index]) * single(1 / _PLACE_UNIT)
        x = coarse_x + single(table[_ACROSS, index]) * single(1 / _PLACE_UNIT)
        lean += single(shapes.coarse_weight) * _smoothed(table, _COARSE, index, y, x)
        own, rival = table[_OWN, index], table[_RIVAL, index]
        table[_CHILD, index] = own if lean >= 0 else rival


@helper
def _lean_by_colour(shapes: Shapes, table: I32x2, index: int) -> float:
    packed = table[_CHILD, index]
    colour = _field(packed, 0, 8), _field(packed, 8, 8), _field(packed, 16, 8)
    mine, theirs = _mean(table, _MINE, index), _mean(table, _THEIRS, index)
    apart = _squared_distance(mine, theirs)
    apart += single(_NOISE) if table[_THEIRS + 1, index] else single(np.inf)
    gain = single(1) + min(apart, single(1e5)) * single(shapes.contrast)
    near, far = _squared_distance(colour, mine), _squared_distance(colour, theirs)
    return gain * (far - near) / (single(shapes.spread) * (far + near) + apart)


@helper
def _field(packed: int, shift: int, bits: int) -> float:
    return single(narrow(packed >> shift & (1 << bits) - 1))


@helper
def _mean(table: I32x2, row: int, index: int) -> Triple:
    low, high = table[row, index], table[row + 1, index]
    share = single(1) / max(_field(high, 16, 16), single(1))
    return _field(low, 0, 16) * share, _field(low, 16, 16) * share, _field(high, 0, 16) * share


@helper
def _squared_distance(one: Triple, other: Triple) -> float:
    red, green, blue = one[0] - other[0], one[1] - other[1], one[2] - other[2]
    return red * red + green * green + blue * blue


@helper
def _smoothed(table: I32x2, row: int, index: int, down: float, across: float) -> float:
    upper, middle = _line(table, row, index, across), _line(table, row + 3, index, across)
    return _spline((upper, middle, _line(table, row + 6, index, across)), down)


@helper
def _line(table: I32x2, row: int, index: int, off: float) -> float:
    left, middle, right = table[row, index], table[row + 1, index], table[row + 2, index]
    return _spline((single(left), single(middle), single(right)), off)


@helper
def _spline(values: Triple, off: float) -> float:
    """The quadratic B-spline of three cells, `off` from the middle one's centre."""
    half = single(0.5)
    before, after = half * (half - off) * (half - off), half * (half + off) * (half + off)
    return values[1] + before * (values[0] - values[1]) + after * (values[2] - values[1])
