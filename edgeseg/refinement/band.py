"""Which cells of a label grid are uncertain: those on a boundary, but for each segment's core.

A boundary cell becomes uncertain only if the certain cells of its segment stay connected without
it. The propagator hangs every uncertain pixel on a certain one, so segments stay in one piece, and
thin ones keep a spine.

A grid lies inside the full-size labels: its row r starts row r × `cell` of the labels.
"""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, U8, Array, I32x2, LabelMap, LabelRow, U8x2
from edgeseg.native.casts import signed, unsigned

# Columns of the table of uncertain cells: where it is, its uncertain neighbours' rows in the table,
# and, once its graph is built, the nodes of seeds beside it with its label and with another.
COLUMNS = 8
ROW, COLUMN, LEFT, RIGHT, UP, DOWN, ANCHOR, RIVAL = range(COLUMNS)
CERTAIN = -1
_INTERIOR, _BOUNDARY, _UNCERTAIN = range(3)
_RING = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))
_THIN_END = 2  # a cell with this few certain neighbours, none interior, ends a thin structure
_WORD = 8


class Step(NamedTuple):
    """Cells of `cell` pixels are refined into `split` × `split` children."""

    cell: int
    split: int


class Window(NamedTuple):
    """Rows top..bottom of a grid."""

    top: int
    bottom: int


def _connected_rings() -> Array:
    """For each subset of the eight neighbours: its size if it is in one piece, or else 0."""
    ring = np.array(_RING)
    touching = abs(ring[:, None] - ring).max(axis=2) <= 1
    members = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
    reached = members & (members.cumsum(axis=1) == 1)
    for _ in ring:
        reached = members & (reached @ touching)
    return (members.sum(axis=1) * (reached == members).all(axis=1)).astype(np.uint8)


_CONNECTED_RINGS = _connected_rings()


def flag_rows(columns: int) -> Array:
    """Scratch for three rows of flags, padded to whole words."""
    return np.empty((3, (columns // _WORD + 1) * _WORD), np.uint8)


@helper
def _flag_boundaries(labels: LabelMap, cell: int, row: int, columns: int, flags: U8) -> None:
    """Flag the cells of a row that have another label beside, above or below them."""
    y = row * cell
    own = labels[y]
    above = labels[y - cell if row > 0 else y]
    below = labels[y + cell if y + cell < len(labels) else y]
    middle, right, inner_above, inner_below, inner = (
        own[1:],
        own[2:],
        above[1:],
        below[1:],
        flags[1:],
    )
    for x in range(columns - 2):
        label = middle[x]
        inner[x] = (
            (label != own[x])
            | (label != right[x])
            | (label != inner_above[x])
            | (label != inner_below[x])
        )
    for x, beside in ((0, min(1, columns - 1)), (columns - 1, max(columns - 2, 0))):
        flags[x] = (own[x] != own[beside]) | (own[x] != above[x]) | (own[x] != below[x])


@helper
def _clear(flags: U8) -> None:
    for x in range(flags.size):
        flags[x] = _INTERIOR


@kernel
def count_boundary_cells(labels: LabelMap, cell: int, columns: int, flags: U8, counts: I32) -> None:
    """Fill `counts` with each row's number of boundary cells."""
    _clear(flags)
    words = flags.view(np.uint64)
    for row in range(counts.size):
        _flag_boundaries(labels, cell, row, columns, flags)
        total = unsigned(0)
        for word in range(words.size):
            total += (words[word] * unsigned(0x0101010101010101)) >> unsigned(56)  # sums 8 flags
        counts[row] = total


@helper
def _can_go(
    label_rows: tuple[LabelRow, LabelRow, LabelRow],
    flag_rows: tuple[U8, U8, U8],
    x: int,
    present: int,
    columns: int,
) -> bool:
    """Whether a cell's segment can do without it. `present` has a bit for each real neighbour."""
    label = label_rows[1][x]
    xs = (unsigned(max(x - 1, 0)), unsigned(x), unsigned(min(x + 1, columns - 1)))
    certain = interior = 0
    for bit in range(8):
        down, across = _RING[bit]
        same = label_rows[down + 1][xs[across + 1]] == label
        flag = flag_rows[down + 1][xs[across + 1]]
        certain |= (same & (flag != _UNCERTAIN)) << bit
        interior |= (same & (flag == _INTERIOR)) << bit
    return _CONNECTED_RINGS[np.uint8(certain & present)] > (0 if interior & present else _THIN_END)


@kernel
def mark_band(
    labels: LabelMap, cell: int, window: Window, flags: U8x2, latest: I32, band: I32x2
) -> int:
    """List the uncertain cells of a window in `band`, as far as it has room.

    Returns their number. The rows just outside count as certain.
    """
    (top, bottom), columns = window, -(-labels.shape[1] // cell)
    above, own, below = flags[0], flags[1], flags[2]
    for row_of_flags in (above, own, below):
        _clear(row_of_flags)
    count = 0
    for row in range(top - 1, bottom):
        above, own, below = own, below, above
        if row + 1 < bottom:
            _flag_boundaries(labels, cell, row + 1, columns, below)
        else:
            _clear(below)
        if row < top:
            continue
        y = row * cell
        has_above, has_below = row > 0, y + cell < len(labels)
        label_rows = labels[y - cell * has_above], labels[y], labels[y + cell * has_below]
        present_rows = 0b00011000 | 0b00000111 * has_above | 0b11100000 * has_below
        words = own.view(np.uint64)
        for word in range(words.size):
            remaining = words[word]
            while remaining and count < len(band):
                lowest = remaining & (~remaining + unsigned(1))
                remaining ^= lowest
                # Multiplying by a single flag moves that flag's index into the top byte.
                x = word * _WORD + signed((lowest * unsigned(0x0001020304050607)) >> unsigned(56))
                present = present_rows & (
                    0b01000010 | 0b00101001 * (x > 0) | 0b10010100 * (x + 1 < columns)
                )
                if _can_go(label_rows, (above, own, below), x, present, columns):
                    left = count - 1 if x > 0 and own[x - 1] == _UNCERTAIN else CERTAIN
                    up = latest[x] if above[x] == _UNCERTAIN else CERTAIN
                    _append(band, count, row, x, left, up)
                    own[x], latest[x] = _UNCERTAIN, count
                    count += 1
    return count


@helper
def _append(band: I32x2, index: int, row: int, column: int, left: int, up: int) -> None:
    # Without such a neighbour, the link lands on the new row, and is overwritten just below.
    band[index if left == CERTAIN else left, RIGHT] = index
    band[index if up == CERTAIN else up, DOWN] = index
    entry = band[index]
    entry[ROW], entry[COLUMN], entry[LEFT], entry[UP] = row, column, left, up
    entry[RIGHT] = entry[DOWN] = CERTAIN
