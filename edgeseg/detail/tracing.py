"""From a seed to a thing: trace its outline, have it judged, and paint it on the working image."""

import math

import numpy as np

from edgeseg.detail import judging
from edgeseg.detail.seeds import RING, mirrored, place_of
from edgeseg.detail.sheet import (
    AREA,
    BLACK,
    COLUMN,
    CONTRAST,
    DEVIATION,
    IS_CROWDED,
    OFFSET,
    ROW,
    RUNS,
    SHIFT,
    TRACED,
    TRACING,
    WEIGHTS,
    Colour,
    Level,
    Sheet,
    Split,
    colour_at,
    distance,
    dot,
    in_lab,
    plus,
    split_between,
    way_at,
)
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32x2

_STEPS = 3  # how far a thing may reach from its nearest seed
_LINE_CELLS, _LINE_FRONT = 60, 14  # a trace this long, with so few cells waiting, follows a line
_LEAST_PAINTED = 0.6  # of a thing's cells, or else it is several things, or one that is known
# Seeds of this share of its strength, within so many blocks, are its rivals. More make a crowd.
_RIVAL_STRENGTH, _RIVAL_REACH, _MOST_RIVALS = 0.7, 3, 3
_TEXTURED_PIXELS = 100_000  # in a smaller level, a crowd is the scene's own parts
_RESTLESS = 12  # a deviation in RGB


@helper
def _is_at_rim(level: Level, y: int, x: int) -> bool:
    """Whether a seed has a stronger one beside it, which shows the thing's colour better."""
    (height, width), strongest = level.marks.shape, 0
    for near_y in range(max(y - 1, 0), min(y + 2, height)):
        for near_x in range(max(x - 1, 0), min(x + 2, width)):
            strongest = max(strongest, level.marks[np.uint32(near_y), np.uint32(near_x)])
    return strongest > level.marks[y, x]


@helper
def _ground_at(level: Level, y: int, x: int) -> tuple[Colour, float]:
    """The colour of the calmest part of a seed's ring, and its deviation in RGB."""
    (height, width), ground, variance = level.marks.shape, BLACK, math.inf
    for middle in range(0, len(RING), 2):  # a line through the seed crosses the rest of the ring
        mean, squares = BLACK, 0.0
        for index in range(middle - 1, middle + 2):
            down, across = RING[index & 7]
            for sign in range(-1, 2, 2):
                row, column = mirrored(y + sign * down, height), mirrored(x + sign * across, width)
                sample = colour_at(level.rgb, row, column)
                mean, squares = plus(mean, sample, 1 / 6), squares + dot(sample, sample) * (1 / 6)
        if squares - dot(mean, mean) < variance:
            ground, variance = mean, max(squares - dot(mean, mean), 0)
    return ground, math.sqrt(variance)


@helper
def _is_crowded(level: Level, row: int, column: int, apart: int) -> bool:
    """Whether a block's seed has rivals more than `apart` blocks off, outside what is traced."""
    best, rivals, reach = level.best, 0, _RIVAL_REACH
    if level.marks.size < _TEXTURED_PIXELS:
        return False
    least = int(_RIVAL_STRENGTH * best[row, column])
    for down in range(max(row - reach, 0), min(row + reach + 1, len(best))):
        for across in range(max(column - reach, 0), min(column + reach + 1, best.shape[1])):
            if best[np.uint32(down), np.uint32(across)] > least:
                is_apart = max(abs(down - row), abs(across - column)) > apart
                rivals += is_apart and level.marks[place_of(best, down, across)] != TRACING
    return rivals > _MOST_RIVALS


@helper
def _trace(level: Level, y: int, x: int, split: Split, cells: I32x2) -> int:
    """List as (y, x, steps left) the cells that are nearer the thing's colour than the ground's."""
    (height, width), marks, count, done = level.marks.shape, level.marks, 1, 0
    cells[0, 0], cells[0, 1], cells[0, 2], marks[y, x] = y, x, _STEPS, TRACING
    while done < count < len(cells) - 8:
        y, x, left = cells[done, 0], cells[done, 1], cells[done, 2]
        done += 1
        is_line = count > _LINE_CELLS and count - done < _LINE_FRONT  # which needs no seeds
        for near_y in range(max(y - 1, 0), min(y + 2, height)):
            for near_x in range(max(x - 1, 0), min(x + 2, width)):
                mark = marks[np.uint32(near_y), np.uint32(near_x)]
                is_free = (mark > TRACED) | (mark == 0) & (left > 0)
                if is_free and way_at(split, level.rgb, near_y, near_x) > 0.5:
                    marks[near_y, near_x] = TRACING
                    cells[count, 0], cells[count, 1] = near_y, near_x
                    cells[count, 2] = _STEPS if mark or is_line else left - 1
                    count += 1
    return count


@helper
def _reach(start: int, side: int, size: int) -> int:
    """Half a cell past a cell's end. The last one also stands for what halving left out."""
    return size if start + 2 * side > size else start + side + (side >> 1)


@helper
def _repaint(
    sheet: Sheet, shift: int, cells: I32x2, split: Split, old: int, new: int
) -> tuple[int, int, int]:
    """Renumber the thing's pixels in and beside its cells.

    Returns how many there were, how many runs they make, and the one that is least like the ground.
    """
    (height, width), side = sheet.things.shape, 1 << shift
    area, runs, best, furthest = 0, 0, 0, 0.0
    for cell in range(len(cells)):
        top, left, beside = cells[cell, 0] << shift, cells[cell, 1] << shift, side >> 1
        for y in range(max(top - beside, 0), _reach(top, side, height)):
            row = sheet.things[y]
            for x in range(max(left - beside, 0), _reach(left, side, width)):
                way = way_at(split, sheet.rgb, y, x) if row[x] == old else 0.0
                if way > 0.5:
                    row[x], area = new, area + 1
                    runs += 1 - (x > 0 and row[x - 1] == new)
                    runs -= x + 1 < width and row[x + 1] == new
                    if way > furthest:
                        best, furthest = y * width + x, way
    return area, runs, best


@helper
def _admit(sheet: Sheet, level: Level, cells: I32x2, split: Split, crowded: bool, new: int) -> bool:
    """Paint a traced thing and enter it in the table as number `new`, if it stands out."""
    table, shift = sheet.table, level.shift
    least = max(
        sheet.least_area, _LEAST_PAINTED * (len(cells) << 2 * shift), (3 << 2 * shift >> 1) - 1
    )
    if len(cells) << 2 * shift < least:
        return False
    contrast, deviation, has_neighbours = judging.judge(sheet, level, cells, split, crowded)
    if not contrast:
        return False
    area, runs, at = _repaint(sheet, shift, cells, split, 0, new)
    if area < least or table[0, RUNS] + runs > sheet.most_runs:
        _repaint(sheet, shift, cells, split, new, 0)
        return False
    table[0, RUNS] += runs
    entry = table[new]
    entry[AREA], entry[CONTRAST], entry[DEVIATION] = area, contrast, deviation
    entry[ROW], entry[COLUMN] = divmod(at, sheet.things.shape[1])
    entry[SHIFT], entry[IS_CROWDED], entry[OFFSET] = shift, crowded or has_neighbours, split.offset
    entry[WEIGHTS], entry[WEIGHTS + 1], entry[WEIGHTS + 2] = split.weights
    return True


@kernel
def add_things(sheet: Sheet, level: Level, cells: I32x2, count: int) -> int:
    """Add the things of one level to the `count` that there are, and return the new count."""
    for row in range(len(level.best)):
        for column in range(level.best.shape[1]):
            if level.best[row, column] < 16 or count + 1 == len(sheet.table):
                continue
            y, x = place_of(level.best, row, column)
            if level.marks[y, x] == TRACED or _is_at_rim(level, y, x):
                continue
            own, (ground, unrest) = colour_at(level.rgb, y, x), _ground_at(level, y, x)
            contrast = distance(in_lab(sheet, own), in_lab(sheet, ground))
            if contrast < judging.LEAST_CONTRAST + 0.4 * unrest:
                continue
            if unrest > _RESTLESS and _is_crowded(level, row, column, 1):
                continue
            split = split_between(ground, own)
            traced = cells[: _trace(level, y, x, split, cells)]
            crowded = _is_crowded(level, row, column, 0)
            count += _admit(sheet, level, traced, split, crowded, count + 1)
            for cell in range(len(traced)):
                level.marks[traced[cell, 0], traced[cell, 1]] = TRACED
    return count
