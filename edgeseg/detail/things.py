"""Finds the things that clearly differ from calm surroundings, whatever their size."""

import math
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.detail import judging, tracing
from edgeseg.detail.seeds import REACH, find_seeds, halved
from edgeseg.detail.sheet import AREA, COLUMN, COLUMNS, CONTRAST, OUTSIDE, ROW, Level, Sheet
from edgeseg.native.arrays import Array
from edgeseg.refinement.runs import Runs, count_runs, find_runs
from edgeseg.source.header import Picture
from edgeseg.structures.colour import lab_tables

_LEAST_CELLS, _LEAST_PIXELS = 4, 12  # of the working image, and of the picture
_LEAST_WIDTH = 2.5  # working pixels
_SMALLEST_LEVEL = 500  # pixels. A thing too large for that is never lost by the merge stage.
_ROOMY_PIXELS = 120_000
_LEAST_SEED, _BLENDED_SEED = 18, 13
_MOST_THINGS = 20_000
# A thing of this contrast and share of the picture is as sure as a boundary at twice the cut.
_PLAIN_CONTRAST, _PLAIN_SHARE = 45, 1e-3


class Things(NamedTuple):
    """Numbered from 1, the most striking first."""

    shape: Shape  # the working image's
    runs: Runs  # those of label 0 are nothing
    heights: Array  # on the merge tree's scale, all above its default cut
    areas: Array
    places: Array  # (n, 2): a point inside each, as shares of the height and width


def smallest_found(scale: float) -> int:
    """The width, in the picture's pixels, from which a thing is found at λ."""
    return math.ceil(max(_LEAST_WIDTH / scale, math.sqrt(4 / math.pi * _LEAST_PIXELS)))


def most_things(working: Shape) -> int:
    """A bound on their number."""
    return min(math.prod(working) // 32 + 4, _MOST_THINGS)


def most_runs(working: Shape) -> int:
    """A bound on their horizontal stretches. Past it, the picture is a texture of things."""
    return math.prod(working) // 32 + 4096


def cost(working: Shape, reading_bytes: int) -> Cost:
    """The cost of `find_things`."""
    cells = math.prod(working)
    runs = 12 * (most_runs(working) + working[0])
    memory = 9 * cells + 24 * working[0] + 96 * most_things(working) + (3 << 18)
    return Cost(memory + reading_bytes, 2e-4 + 6e-9 * cells, runs + 24 * most_things(working))


def find_things(picture: Picture, working: Picture, min_size: int = 0) -> Things | None:
    """In the working image of a picture."""
    rgb, shape = working.pixels.read(slice(None)), working.pixels.shape
    numbers = np.zeros(shape, np.uint16)
    if working.mask:
        numbers[~working.mask.read(slice(None))] = OUTSIDE
    table = np.zeros((most_things(shape) + 1, COLUMNS), np.float32)
    # A small working image has no pixels to spare: things of one or two, and blended, must do.
    is_small = numbers.size < _ROOMY_PIXELS
    pixels = max(_LEAST_PIXELS, min_size) * numbers.size / math.prod(picture.pixels.shape)
    least = max(1 if is_small else _LEAST_CELLS, math.ceil(pixels))
    sheet = Sheet(rgb, numbers, table, least, most_runs(shape), lab_tables())
    cells, count, shift = np.empty((numbers.size // 16 + 256, 3), np.int32), 0, 0
    while min(rgb.shape[:2]) > REACH and (rgb.size > 3 * _SMALLEST_LEVEL or not shift):
        seeds = find_seeds(rgb, _BLENDED_SEED if is_small and not shift else _LEAST_SEED)
        count = tracing.add_things(sheet, Level(rgb, *seeds, shift), cells, count)
        rgb, shift = halved(rgb), shift + 1
    found, clear = table[: count + 1], np.zeros(count + 1, np.uint8)
    for first in range(1, count + 1, judging.AT_ONCE):
        batch = slice(first, first + judging.AT_ONCE)
        clear[batch] = judging.are_clear(picture, shape, found[batch])
    judging.drop_strays(sheet, clear)
    kept = np.flatnonzero(clear)
    if not kept.size:
        return None
    share = found[kept, AREA] / (_PLAIN_SHARE * numbers.size)
    odds = 1 + found[kept, CONTRAST] / _PLAIN_CONTRAST * np.sqrt(np.sqrt(share))
    order = np.argsort(-odds, kind="stable")
    ranks = np.zeros(count + 1, np.int32)
    ranks[kept[order]] = np.arange(1, kept.size + 1)
    if working.mask:
        numbers[numbers == OUTSIDE] = 0
    runs = find_runs(numbers, count_runs(numbers))
    found, runs = found[kept[order]], runs._replace(label=ranks[runs.label])
    places = (found[:, ROW : COLUMN + 1] + 0.5) / shape
    return Things(shape, runs, (odds / (1 + odds))[order], found[:, AREA].astype(int), places)
