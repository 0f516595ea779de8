"""Which side of a boundary each child of a band belongs on, by shape and by colour.

One pixel's colour says little on a weak edge. So each side's colour is pooled along the outline,
and weighed against a smooth outline, which wins where the sides look alike.
"""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, I32x2, I64x2, LabelMap, U8x2
from edgeseg.native.casts import signed, single, unsigned
from edgeseg.refinement.band import ANCHOR, CERTAIN, COLUMN, DOWN, LEFT, RIVAL, ROW, Step
from edgeseg.refinement.band_graph import NO_ANCHOR, colour_difference

SIDES = 4  # columns of the table of pooled colours
_ANCHOR_WEIGHT = 4  # as much as all the children, of which some lie on the other side
_NOISE = 200  # a squared distance between colours that tells nothing
_CLEARLY = 24  # a difference of colour that noise doesn't reach
_NEARER = 14  # times nearer to one side than the sides are to each other
# The numbers of `Shapes`, tuned on the pictures that the edge networks learn from, and on
# drawn junctions.
_FIRST_STEP = 1.8, 2.1, 0.6, 0.5, 2e-5
_LATER_STEPS = 0.9, 1.1, 0.5, 0.5, 5e-5
_LAST_STEP = 1.1, 0.0, 1.5, 0.43, 3e-5  # the coarse map costs time, and says little here
_BY_COLOUR = 0.3, 0.35, 1.5, 0.45, 3e-5  # where the coarse cells are only a few pixels
Triple = tuple[float, float, float]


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


@helper
def _summable(colours: U8x2, node: int) -> int:
    """Three channels and a count, 16 bits each."""
    colour = colours[unsigned(node)]
    return signed(colour[0]) | signed(colour[1]) << 16 | signed(colour[2]) << 32 | 1 << 48


@helper
def _seed_colour(colours: U8x2, seed: int) -> int:
    return _summable(colours, max(seed, 0)) * _ANCHOR_WEIGHT * (seed != NO_ANCHOR)


@kernel
def share_anchors(band: I32x2, children: int, prior: I32) -> None:
    """A cell in a corner has no seed beside it, so it takes that of a neighbour on its side."""
    for index in range(len(band)):
        for link in range(LEFT, (DOWN + 1) * (band[index, ANCHOR] == NO_ANCHOR)):
            beside = band[index, link]
            if beside != CERTAIN and prior[beside * children] == prior[index * children]:
                band[index, ANCHOR] = max(band[index, ANCHOR], band[beside, ANCHOR])


@kernel
def pool_colours(band: I32x2, children: int, colours: U8x2, prior: I32, sides: I64x2) -> None:
    """Sum the colours within two cells: in column 0 for a cell's own side, and 1 for the other."""
    for index in range(len(band)):
        total = _seed_colour(colours, band[index, ANCHOR])
        for node in range(index * children, (index + 1) * children):
            total += _summable(colours, node) * (1 if children > 1 else 4)
        sides[index, 0], sides[index, 1] = total, _seed_colour(colours, band[index, RIVAL])
    for source, target in ((0, 2), (2, 0)):
        for index in range(len(band)):
            own, other = sides[index, source], sides[index, source + 1]
            for link in range(LEFT, DOWN + 1):
                beside, is_there = max(band[index, link], 0), -signed(band[index, link] != CERTAIN)
                is_rival = prior[unsigned(beside * children)] != prior[index * children]
                own += sides[unsigned(beside), unsigned(source + is_rival)] & is_there
                other += sides[unsigned(beside), unsigned(source + 1 - is_rival)] & is_there
            sides[index, target], sides[index, target + 1] = own, other


@helper
def _mean(total: int) -> Triple:
    share = single(1) / single(max(total >> 48, 1))
    red, green, blue = total & 0xFFFF, total >> 16 & 0xFFFF, total >> 32 & 0xFFFF
    return single(red) * share, single(green) * share, single(blue) * share


@helper
def _squared_distance(one: Triple, other: Triple) -> float:
    red, green, blue = one[0] - other[0], one[1] - other[1], one[2] - other[2]
    return red * red + green * green + blue * blue


@helper
def _three_round(at: int, size: int, pitch: int) -> tuple[int, int, int]:
    before, after = max(at - 1, 0), min(at + 1, size - 1)
    return unsigned(before * pitch), unsigned(at * pitch), unsigned(after * pitch)


@helper
def _row_votes(row: I32, xs: tuple[int, int, int], own: int, rival: int) -> Triple:
    left, middle, right = row[xs[0]], row[xs[1]], row[xs[2]]
    return (
        single(signed(left == own) - signed(left == rival)),
        single(signed(middle == own) - signed(middle == rival)),
        single(signed(right == own) - signed(right == rival)),
    )


@helper
def _votes(
    grid: I32x2, ys: tuple[int, int, int], xs: tuple[int, int, int], own: int, rival: int
) -> tuple[Triple, Triple, Triple]:
    """3×3 cells: 1 for the own label, and -1 for the rival."""
    upper, lower = _row_votes(grid[ys[0]], xs, own, rival), _row_votes(grid[ys[2]], xs, own, rival)
    return upper, _row_votes(grid[ys[1]], xs, own, rival), lower


@helper
def _rival(grid: LabelMap, ys: tuple[int, int, int], xs: tuple[int, int, int], own: int) -> int:
    """The commonest other label round a cell.

    A blend of two regions may have the colour of a third, whose tip must not creep in between.
    """
    rival = own
    for y, x in ((ys[0], xs[1]), (ys[2], xs[1]), (ys[1], xs[0]), (ys[1], xs[2])):
        label = signed(grid[y, x])
        if label != own and rival != own and label != rival:
            upper, middle, lower = _votes(grid, ys, xs, label, rival)
            label = label if sum(upper) + sum(middle) + sum(lower) > 0 else rival
        rival = rival if label == own else label
    return rival


@helper
def _spline(values: Triple, off: float) -> float:
    """The quadratic B-spline of three cells, `off` from the middle one's centre."""
    half = single(0.5)
    before, after = half * (half - off) * (half - off), half * (half + off) * (half + off)
    return values[1] + before * (values[0] - values[1]) + after * (values[2] - values[1])


@helper
def _smoothed(votes: tuple[Triple, Triple, Triple], down: float, across: float) -> float:
    rows = _spline(votes[0], across), _spline(votes[1], across), _spline(votes[2], across)
    return _spline(rows, down)


@helper
def _weigh(
    labels: LabelMap,
    step: tuple[int, int],
    band: I32x2,
    shapes: Shapes,
    colours: U8x2,
    sides: I64x2,
    prior: I32,
) -> None:
    (cell, split), (height, width) = step, shapes.coarse.shape
    rows, columns = -(-labels.shape[0] // cell), -(-labels.shape[1] // cell)
    down, across = cell * height / labels.shape[0], cell * width / labels.shape[1]
    for index in range(len(band)):
        row, column = band[index, ROW], band[index, COLUMN]
        ys, xs = _three_round(row, rows, cell), _three_round(column, columns, 1)
        own = signed(labels[ys[1], xs[1]])
        rival = _rival(labels, ys, xs, own)
        last = _votes(labels, ys, xs, own, rival)
        coarse_y = coarse_x = 0
        coarse = last
        if shapes.coarse_weight:
            coarse_y = min(int((row + 0.5) * down), height - 1)
            coarse_x = min(int((column + 0.5) * across), width - 1)
            ys, xs = _three_round(coarse_y, height, 1), _three_round(coarse_x, width, 1)
            coarse = _votes(shapes.coarse, ys, xs, own, rival)
        mine, theirs = _mean(sides[index, 0]), _mean(sides[index, 1])
        apart = _squared_distance(mine, theirs) + single(_NOISE if sides[index, 1] else np.inf)
        gain = single(1) + min(apart, single(1e5)) * single(shapes.contrast)
        for child in range(split * split):
            node = unsigned(index * split * split + child)
            lower, later = (2 * (child >> 1) - 1) * (split - 1), (2 * (child & 1) - 1) * (split - 1)
            colour = single(colours[node, 0]), single(colours[node, 1]), single(colours[node, 2])
            near, far = _squared_distance(colour, mine), _squared_distance(colour, theirs)
            lean = gain * (far - near) / (single(shapes.spread) * (far + near) + apart)
            by_last = _smoothed(
                last, single(lower * shapes.off_centre), single(later * shapes.off_centre)
            )
            lean += single(shapes.last_weight) * by_last
            if shapes.coarse_weight:
                off_y = single((row + 0.5 + lower / 4) * down - coarse_y - 0.5)
                off_x = single((column + 0.5 + later / 4) * across - coarse_x - 0.5)
                lean += single(shapes.coarse_weight) * _smoothed(coarse, off_y, off_x)
            prior[node] = own if lean >= 0 else rival


@kernel
def weigh(
    labels: LabelMap,
    step: Step,
    band: I32x2,
    shapes: Shapes,
    colours: U8x2,
    sides: I64x2,
    prior: I32,
) -> None:
    """Give each child the label, its cell's or a neighbour's, that the evidence is for."""
    if step.split == 2:  # with a constant, the compiler unrolls the loop over children
        _weigh(labels, (step.cell, signed(2)), band, shapes, colours, sides, prior)
    else:
        _weigh(labels, (step.cell, signed(1)), band, shapes, colours, sides, prior)


@kernel
def follow_clear_colours(band: I32x2, children: int, colours: U8x2, prior: I32) -> None:
    """No smoothing may overrule a child that plainly has one side's colour, as in a drawing."""
    for index in range(len(band)):
        anchor = band[index, ANCHOR]
        if anchor == NO_ANCHOR:
            continue
        rival = anchor if band[index, RIVAL] == NO_ANCHOR else band[index, RIVAL]
        for link in range(LEFT, DOWN + 1):
            neighbour = band[index, link]
            seen = band[unsigned(index if neighbour == CERTAIN else neighbour), ANCHOR]
            seen = anchor if seen == NO_ANCHOR else seen
            rival = seen if prior[unsigned(seen)] != prior[unsigned(anchor)] else rival
        spare = colour_difference(colours, anchor, rival) - _CLEARLY
        for node in range(index * children, (index + (spare > 0)) * children):
            for seed in (anchor, rival):
                is_same = _NEARER * colour_difference(colours, node, seed) < spare
                prior[unsigned(node)] = prior[unsigned(seed if is_same else node)]
