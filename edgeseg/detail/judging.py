"""Whether a traced outline is a thing that stands out, or only a speck of some texture.

It is judged in the working image, where texture has not been averaged into calm as it has in the
level that was traced, and then once more in the picture's own pixels.
"""

import math
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Shape
from edgeseg.detail.sheet import (
    AREA,
    BLACK,
    COLUMN,
    CONTRAST,
    DEVIATION,
    IS_CROWDED,
    OFFSET,
    OUTSIDE,
    ROW,
    SHIFT,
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
    way_at,
)
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, U8, Array, F32x2, I32x2, U8x3
from edgeseg.source.header import Picture

# A thing differs from its surroundings by this much in Lab, and more the more they deviate.
LEAST_CONTRAST, _CONTRAST_A_DEVIATION = 22.0, 1.5
_CALM, _VERY_CALM = 11.0, 3.0  # deviations in Lab
_NEAR = 3  # cells from its edge that are its surroundings
_MOST_ALIKE = 0.05  # of them may have its own colour, as where a wire meets a pole
_WIRE_PIXELS = 25_000  # what runs on into something else must be thin in a level this large
_SOLID, _LEAST_CORE = (
    0.7,
    6,
)  # among others of its like: its share of unblended cells, and their number
_LONG, _GRAINS = 120, 2.0  # a wire's cells; mean steps of the ground that make one deviation
_STROKE = 25  # an outline's length squared over its area: a disc has 20, and a letter far more
_LEAST_STROKE = 9  # cells
_SIDES = ((0, 1), (1, 0), (0, -1), (-1, 0))
# How much a thing's own pixels differ, as a share of its contrast. Up to the first figure any calm
# ground will do, and from the second only the very calm.
_FADING = 0.035, 0.08
_FAINT = 33.0  # in Lab: a texture's rarest specks reach this, and they fade
_MOST_BLENDED = 1.15  # a thing whose own pixels have more contrast than this is finer than it seems
_GRID = np.linspace(-1, 1, 11, dtype=np.float32)  # samples across a thing
AT_ONCE = 256  # things
Tally = tuple[
    Colour, float, int
]  # of Lab colours: their sum, their sum of squares and their number
_NOTHING = BLACK, 0.0, 0


class _Around(NamedTuple):
    """A thing's surroundings."""

    ground: Tally
    pure: Tally  # the part of the ground that is no blend with something like the thing
    alike: int  # samples that are like the thing
    ends: int  # places where the thing goes on
    grain: float  # the ground's mean step from one cell to the next


@helper
def _with(tally: Tally, lab: Colour) -> Tally:
    return plus(tally[0], lab, 1.0), tally[1] + dot(lab, lab), tally[2] + 1


@helper
def _summary(tally: Tally) -> tuple[Colour, float]:
    """The mean and the deviation."""
    total, squares, count = tally
    mean = plus(BLACK, total, 1 / max(count, 1))
    return mean, math.sqrt(max(squares / max(count, 1) - dot(mean, mean), 0))


@helper
def _middle(cell: int, shift: int) -> int:
    return (cell << shift) + (1 << shift >> 1)


@helper
def _surroundings(sheet: Sheet, level: Level, cells: I32x2, split: Split) -> _Around:
    (height, width), ground, pure, alike, ends = level.marks.shape, _NOTHING, _NOTHING, 0, 0
    steps = 0.0
    for cell in range(len(cells)):
        for down, across in _SIDES:
            last = BLACK
            for step in range(1, _NEAR + 1):
                row, column = cells[cell, 0] + step * down, cells[cell, 1] + step * across
                if not (0 <= row < height and 0 <= column < width):
                    break
                y, x = _middle(row, level.shift), _middle(column, level.shift)
                if level.marks[np.uint32(row), np.uint32(column)] == TRACING:
                    break
                if sheet.things[np.uint32(y), np.uint32(x)] == OUTSIDE:
                    ends += step == 1  # it may go on under the mask
                    break
                if step == 1:  # a blend, unless the thing goes on here
                    ends += way_at(split, level.rgb, row, column) > 0.5
                    continue
                way = way_at(split, sheet.rgb, y, x)
                if way > 0.5:
                    alike += 1
                else:
                    lab = in_lab(sheet, colour_at(sheet.rgb, y, x))
                    ground, pure = _with(ground, lab), _with(pure, lab) if way < 0.15 else pure
                    steps += distance(lab, last) if last != BLACK else 0.0
                    last = lab
    return _Around(ground, pure, alike, ends, 2 * steps / max(ground[2], 1))


@helper
def judge(
    sheet: Sheet, level: Level, cells: I32x2, split: Split, crowded: bool
) -> tuple[float, float, bool]:
    """A thing's contrast or 0, its ground's deviation, and whether it may be one of a crowd."""
    ground, pure, alike, ends, grain = _surroundings(sheet, level, cells, split)
    colour, deviation = _summary(ground)
    is_thin = level.marks.size > _WIRE_PIXELS and len(cells) < ground[2]
    if is_thin and len(cells) > _LONG:  # its ground changes along it, so only the grain counts
        deviation = min(deviation, _GRAINS * grain)
    has_neighbours = alike > _MOST_ALIKE * ground[2]
    if crowded or has_neighbours:  # as on a tray or a page: then the ground between must be plain
        colour, deviation = _summary(pure)
        if deviation > _VERY_CALM or pure[2] < max(0.8 * ground[2], alike):
            return 0.0, deviation, has_neighbours
    most_ends = _MOST_ALIKE / 2 * ground[2] * is_thin
    if deviation > _CALM or ends > most_ends or ground[2] < 4:
        return 0.0, deviation, has_neighbours
    core = _NOTHING
    for cell in range(len(cells)):
        y, x = _middle(cells[cell, 0], level.shift), _middle(cells[cell, 1], level.shift)
        if way_at(split, sheet.rgb, y, x) > 0.7:
            core = _with(core, in_lab(sheet, colour_at(sheet.rgb, y, x)))
    own, roughness = _summary(core)
    least_core = max(_SOLID * len(cells), _LEAST_CORE) if crowded or has_neighbours else 1
    contrast = distance(own, colour) * (core[2] >= least_core)
    is_clear = contrast > LEAST_CONTRAST + _CONTRAST_A_DEVIATION * max(deviation, roughness)
    is_stroke = _LEAST_STROKE < len(cells) <= _LONG and (
        ground[2] / (_NEAR - 1)
    ) ** 2 > _STROKE * len(cells)
    return contrast * is_clear, deviation, has_neighbours or is_stroke


def are_clear(picture: Picture, working: Shape, table: Array) -> Array:
    """Which of at most `AT_ONCE` things hold up in the picture's own pixels.

    A speck of texture fades into its ground, and small print is finer than its traced blur.
    """
    cell = 2 ** table[:, SHIFT, None]
    steps, sides = _GRID * np.clip(0.7 * np.sqrt(table[:, AREA, None]), 1.6 * cell, 4 * cell), []
    for column, full, small in zip((ROW, COLUMN), picture.pixels.shape, working, strict=True):
        places = (table[:, column, None] + 0.5 + steps) * (full / small)
        sides.append(places.astype(np.int32).clip(0, full - 1))
    colours = np.empty((len(table), _GRID.size**2, 4), np.uint8)
    ys, xs = sides[0].repeat(_GRID.size), np.tile(sides[1], _GRID.size).ravel()
    picture.sample(ys, xs, 0, colours.reshape(-1, 4))
    clear = np.empty(len(table), np.uint8)
    _judge_samples(table, colours, np.empty(_GRID.size**2, np.float32), clear)
    return clear.view(bool)


@kernel
def _judge_samples(table: F32x2, colours: U8x3, ways: F32, clear: U8) -> None:
    for thing in range(len(table)):
        entry, count = table[thing], 0
        split = Split((entry[WEIGHTS], entry[WEIGHTS + 1], entry[WEIGHTS + 2]), entry[OFFSET])
        for sample in range(colours.shape[1]):
            way, at = way_at(split, colours, thing, sample), count
            if way > 0.5:  # an insertion sort of those on the thing
                while at and ways[at - 1] > way:
                    ways[at], at = ways[at - 1], at - 1
                ways[at], count = way, count + 1
        low, high = ways[count // 3], ways[5 * count // 6]  # the lowest third are its edge's blends
        fading = ((high - low) / (2 * high) - _FADING[0]) / (_FADING[1] - _FADING[0])
        allowed = _CALM + (_VERY_CALM - _CALM) * min(max(fading, 0), 1)
        may_be_finer = not (entry[IS_CROWDED] or entry[SHIFT])
        is_whole = count > 2 and (may_be_finer or high < _MOST_BLENDED)
        is_speck = fading >= 1 and entry[CONTRAST] < _FAINT
        clear[thing] = is_whole and entry[DEVIATION] <= allowed and not is_speck


@kernel
def drop_strays(sheet: Sheet, clear: U8) -> None:
    """A thing in a crowd stays only if most of its like near it do, or a page would be speckled."""
    height, width = sheet.things.shape
    for thing in range(1, clear.size):
        entry, strays, kept = sheet.table[thing], 0, 0
        if not (clear[thing] and entry[IS_CROWDED]):
            continue
        split = Split((entry[WEIGHTS], entry[WEIGHTS + 1], entry[WEIGHTS + 2]), entry[OFFSET])
        stride = 1 + int(math.sqrt(entry[AREA]) / 6)
        row, column, reach = int(entry[ROW]), int(entry[COLUMN]), 14 * stride
        for y in range(max(row - reach, 0), min(row + reach, height), stride):
            for x in range(max(column - reach, 0), min(column + reach, width), stride):
                other = sheet.things[y, x]
                if other != OUTSIDE and way_at(split, sheet.rgb, y, x) > 0.6:
                    kept += clear[other] > 0
                    strays += clear[other] == 0
        clear[thing] = 1 + (kept > 2 * strays)
    for thing in range(1, clear.size):
        clear[thing] = clear[thing] == 2 if sheet.table[thing, IS_CROWDED] else clear[thing]
