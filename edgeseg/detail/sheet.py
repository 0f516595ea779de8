"""What tracing and judging work on, and their arithmetic of colours."""

import math
from typing import NamedTuple

import numpy as np

from edgeseg.native import helper
from edgeseg.native.arrays import F32x2, I32x2, U8x2, U8x3, U16x2
from edgeseg.native.casts import unsigned
from edgeseg.structures.colour import LabTables, lab_of

OUTSIDE = 0xFFFF  # in the map of things: not in the mask
TRACING, TRACED = 1, 2  # marks that replace a seed's strength, which is always more
# Columns of the table of things. ROW and COLUMN are a pixel in it; the last four hold its `Split`.
AREA, CONTRAST, DEVIATION, ROW, COLUMN, SHIFT, IS_CROWDED, RUNS, OFFSET, WEIGHTS = range(10)
COLUMNS = WEIGHTS + 3
Colour = tuple[float, float, float]
BLACK = 0.0, 0.0, 0.0


class Sheet(NamedTuple):
    """The working image, and the things that have been found in it."""

    rgb: U8x3
    things: U16x2  # each pixel's thing, or 0
    table: F32x2  # a row for each thing; row 0 holds the total of their runs
    least_area: int
    most_runs: int
    tables: LabTables


class Level(NamedTuple):
    """The working image halved `shift` times. Its pixels are called cells."""

    rgb: U8x3
    marks: U8x2  # the seeds' strengths, and what has been traced
    best: I32x2  # see `Seeds`
    shift: int


class Split(NamedTuple):
    """A colour's way from the ground's, 0, to the thing's, 1, is `weights` · colour + `offset`."""

    weights: Colour
    offset: float


@helper
def colour_at(rgb: U8x3, y: int, x: int) -> Colour:
    pixel = rgb[np.uint32(y), np.uint32(x)]
    return float(pixel[0]), float(pixel[1]), float(pixel[2])


@helper
def in_lab(sheet: Sheet, rgb: Colour) -> Colour:
    light, red, yellow = lab_of(unsigned(rgb[0]), unsigned(rgb[1]), unsigned(rgb[2]), sheet.tables)
    return float(light), float(red), float(yellow)


@helper
def plus(one: Colour, other: Colour, factor: float) -> Colour:
    return one[0] + factor * other[0], one[1] + factor * other[1], one[2] + factor * other[2]


@helper
def dot(one: Colour, other: Colour) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


@helper
def distance(one: Colour, other: Colour) -> float:
    step = plus(one, other, -1.0)
    return math.sqrt(dot(step, step))


@helper
def split_between(ground: Colour, own: Colour) -> Split:
    step = plus(own, ground, -1.0)
    weights = plus(BLACK, step, 1 / (dot(step, step) + 1e-6))
    return Split(weights, -dot(weights, ground))


@helper
def way_at(split: Split, rgb: U8x3, y: int, x: int) -> float:
    return dot(split.weights, colour_at(rgb, y, x)) + split.offset
