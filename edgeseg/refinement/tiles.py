"""A label grid that keeps cells only in the tiles that a boundary comes near.

A cell is its label × 256, plus how sure it is: 0 on a boundary, and 255 well inside.
"""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, Array, F32x2, F32x3, I32x2, I32x3
from edgeseg.native.casts import signed, single, unsigned

SURE_BITS, SURE = 8, 255
MOST_LABELS = 6  # that compete in a tile. Any others keep their prior.
NO_LABEL = -1
_SNAP = 247  # a cell that is this sure counts as wholly so, which lets its tile be plain
_ONE_TILE = 30  # a shift that puts every cell in tile 0


class Level(NamedTuple):
    """Some rows of tiles. A plain tile's entry is its one cell; any other's is ~(its slot)."""

    table: I32x2
    first_row: int  # of tiles
    shift: int  # a tile's side is 1 << shift
    tiles: I32x3
    rows: int  # of cells, in the whole grid
    columns: int

    @classmethod
    def dense(cls, cells: Array) -> Level:
        return cls(np.full((1, 1), ~0, np.int32), 0, _ONE_TILE, cells[None], *cells.shape)


class Lookup(NamedTuple):
    """Where the tiles of the next level lie in a source level."""

    source: Level
    top: float  # of the next level's grid, in the source's cells
    left: float
    down: float  # the source's cells to one of its own
    across: float
    core: int  # a tile's side
    margin: int  # how far a boundary may move
    halo: int  # how many more cells on each side a tile's prior has


class Scratch(NamedTuple):
    """One thread's room for the part of the source that lies under a tile."""

    cells: I32x2
    leans: F32x2
    row: F32
    places: I32x2  # for each axis and each of the tile's cells, the source's cell before it
    shares: F32x2  # and how far it is to the one after

    @classmethod
    def empty(cls, lookup: Lookup) -> Scratch:
        side = lookup.core + 2 * lookup.halo
        size = int(side * max(lookup.down, lookup.across)) + 3
        patches = np.empty((size, size), np.int32), np.empty((size, size), np.float32)
        axes = np.empty((2, side), np.int32), np.empty((2, side), np.float32)
        return cls(*patches, np.empty(size, np.float32), *axes)


class Batch(NamedTuple):
    """Tiles, and the labels that compete in each. Two labels share one prior, the later's."""

    places: I32x2  # each one's row and column of tiles
    labels: I32x2  # (tiles, MOST_LABELS), rising, and then `NO_LABEL`
    cells: I32x3  # (tiles, core, core): the result


def cells_of(labels: Array, sure: Array | None = None) -> Array:
    """From int32 labels, and how sure each is from 0 to 1."""
    if sure is None:
        return labels << SURE_BITS | SURE
    steps = (sure * np.float32(SURE) + np.float32(0.5)).astype(np.int32)
    steps[steps >= _SNAP] = SURE
    return labels << SURE_BITS | steps


def priors_needed(labels: Array) -> Array:
    """For each row of `Batch.labels`."""
    counts = (labels != NO_LABEL).sum(axis=1)
    return np.where(counts == 2, 1, counts)


@helper
def _cell(level: Level, y: int, x: int) -> int:
    row = min(max((y >> level.shift) - level.first_row, 0), len(level.table) - 1)
    entry, within = level.table[unsigned(row), unsigned(x >> level.shift)], (1 << level.shift) - 1
    if entry >= 0:
        return entry
    return level.tiles[unsigned(~entry), unsigned(y & within), unsigned(x & within)]


@helper
def _span(start: float, stride: float, first: int, end: int, size: int) -> tuple[int, int]:
    """The source's cells under cells first..end, along one axis."""
    low, high = start + first * stride, start + end * stride
    low_cell = min(max(int(low), 0), size - 1)
    return low_cell, min(max(int(np.ceil(high)), low_cell + 1), size)


@helper
def _near(lookup: Lookup, row: int, column: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The source's rows and columns from which a boundary could reach a tile."""
    source, top, left, down, across, core, margin, _ = lookup
    y, x, reach = row * core - margin, column * core - margin, core + 2 * margin
    rows = _span(top, down, y, y + reach, source.rows)
    return rows, _span(left, across, x, x + reach, source.columns)


@kernel
def mark(lookup: Lookup, first_row: int, ignored_bits: int, table: I32x2) -> int:
    """Fill in the next level's table, and count its slots. A plain tile's children are plain."""
    source, slots, ignored = lookup.source, 0, (1 << ignored_bits) - 1
    for row in range(first_row, first_row + len(table)):
        middle = int(lookup.top + (row + 0.5) * lookup.core * lookup.down) >> source.shift
        parents = source.table[min(max(middle - source.first_row, 0), len(source.table) - 1)]
        for column in range(table.shape[1]):
            middle = int(lookup.left + (column + 0.5) * lookup.core * lookup.across)
            entry = signed(parents[min(max(middle >> source.shift, 0), parents.size - 1)])
            if entry < 0:
                (top, bottom), (left, right) = _near(lookup, row, column)
                entry, differs = _cell(source, top, left) | ignored, False
                for y in range(top, bottom):
                    for x in range(left, right):
                        differs |= (_cell(source, y, x) | ignored) != entry
                    if differs:
                        entry, slots = ~slots, slots + 1
                        break
            table[row - first_row, column] = entry
    return slots


@kernel
def list_labels(lookup: Lookup, places: I32x2, labels: I32x2) -> None:
    """Fill in `Batch.labels`, as far as there is room."""
    for tile in range(len(places)):
        (top, bottom), (left, right) = _near(lookup, places[tile, 0], places[tile, 1])
        found, count, last = labels[tile], 0, NO_LABEL
        for y in range(top, bottom):
            for x in range(left, right):
                label = _cell(lookup.source, y, x) >> SURE_BITS
                if label != last and count < MOST_LABELS and not _holds(found, count, label):
                    at, count = count, count + 1
                    while at and found[at - 1] > label:
                        found[at], at = found[at - 1], at - 1
                    found[at] = label
                last = label


@helper
def _holds(labels: I32, count: int, label: int) -> bool:
    held = False
    for at in range(count):
        held |= labels[at] == label
    return held


@helper
def _count(labels: I32) -> int:
    count = 0
    for label in labels:
        count += label != NO_LABEL
    return count


@helper
def _read_patch(lookup: Lookup, place: I32, scratch: Scratch) -> tuple[int, int]:
    """Copy the source's cells under a tile and its halo, and return their rows and columns."""
    source = lookup.source
    top, height = _lay_axis(lookup, 0, place[0], lookup.top, lookup.down, scratch)
    left, width = _lay_axis(lookup, 1, place[1], lookup.left, lookup.across, scratch)
    for y in range(height):
        source_y = min(max(top + y, 0), source.rows - 1)
        for x in range(width):
            scratch.cells[y, x] = _cell(source, source_y, min(max(left + x, 0), source.columns - 1))
    return height, width


@helper
def _lay_axis(
    lookup: Lookup, axis: int, tile: int, start: float, stride: float, scratch: Scratch
) -> tuple[int, int]:
    places, shares = scratch.places[axis], scratch.shares[axis]
    start += (tile * lookup.core - lookup.halo + 0.5) * stride - 0.5
    first = int(np.floor(start))
    for at in range(places.size):
        place = start - first + at * stride
        places[at], shares[at] = int(place), place - int(place)
    return first, places[places.size - 1] + 2


@helper
def _lean_towards(label: int, has_rivals: bool, size: tuple[int, int], scratch: Scratch) -> None:
    """Among several labels, doubt in a cell speaks only for those that lie beside it."""
    cells, (height, width) = scratch.cells, size
    for y in range(height):
        for x in range(width):
            lean = np.float32(cells[y, x] & SURE) * np.float32(1 / SURE)
            scratch.leans[y, x] = lean if cells[y, x] >> SURE_BITS == label else -lean
        for x in range(width * has_rivals):
            is_beside = False
            for other_y in range(max(y - 1, 0), min(y + 2, height) * (scratch.leans[y, x] > -1)):
                for other_x in range(max(x - 1, 0), min(x + 2, width)):
                    is_beside |= cells[other_y, other_x] >> SURE_BITS == label
            if not is_beside:
                scratch.leans[y, x] = -1


@helper
def _interpolate(width: int, scratch: Scratch, prior: F32x2) -> None:
    _, leans, row, places, shares = scratch
    for y in range(len(prior)):
        above, below = leans[places[0, y]], leans[places[0, y] + 1]
        for x in range(width):
            row[x] = above[x] + shares[0, y] * (below[x] - above[x])
        for x in range(len(prior)):
            before, after = row[unsigned(places[1, x])], row[unsigned(places[1, x] + 1)]
            prior[y, x] = before + shares[1, x] * (after - before)


@kernel
def fill_priors(lookup: Lookup, batch: Batch, scratch: Scratch, priors: F32x3) -> None:
    """Each competing label's bilinear prior. In a crowded tile, the others keep their cells."""
    filled, halo = 0, lookup.halo
    for tile in range(len(batch.places)):
        size, labels = _read_patch(lookup, batch.places[tile], scratch), batch.labels[tile]
        count = _count(labels)
        for at in range(count == 2, count):
            _lean_towards(labels[at], count > 2, size, scratch)
            _interpolate(size[1], scratch, priors[filled])
            filled += 1
        for y in range(lookup.core * (count == MOST_LABELS)):
            nearest = scratch.cells[
                scratch.places[0, y + halo] + (scratch.shares[0, y + halo] > 0.5)
            ]
            for x in range(lookup.core):
                column = scratch.places[1, x + halo] + (scratch.shares[1, x + halo] > 0.5)
                batch.cells[tile, y, x] = nearest[column]


@helper
def _packed(label: int, lean: float) -> int:
    sure = int(abs(lean) * np.float32(SURE) + np.float32(0.5))
    return label << SURE_BITS | (SURE if sure >= _SNAP else sure)


@kernel
def decide(leans: F32x3, halo: int, batch: Batch) -> None:
    """Give each cell the label that it leans to most."""
    first, core = 0, batch.cells.shape[1]
    for tile in range(len(batch.places)):
        labels, cells = batch.labels[tile], batch.cells[tile]
        count = _count(labels)
        inside, outside = labels[count - 1], labels[0]
        for y in range(core):
            row = leans[first, y + halo, halo:]
            for x in range(core * (count <= 2)):
                cells[y, x] = _packed(inside if row[x] > 0 else outside, row[x])
            for x in range(core * (count > 2)):
                winner, best, second = 0, single(-np.inf), single(-np.inf)
                for at in range(count):
                    lean = leans[first + at, y + halo, x + halo]
                    winner = at if lean > best else winner
                    best, second = max(best, lean), max(second, min(best, lean))
                if (
                    count < MOST_LABELS
                    or best > 0
                    or _holds(labels, count, cells[y, x] >> SURE_BITS)
                ):
                    cells[y, x] = _packed(labels[winner], (min(best, 1) - max(second, -1)) / 2)
        first += 1 if count == 2 else count
