"""The rings round each piece of a label map, at pixel corners.

A piece is 4-connected, so that where a segment touches itself at a corner, no ring does.
"""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, U8, Array, I32x2, LabelMap
from edgeseg.native.casts import signed
from edgeseg.output.simplifying import IS_NODE, X, Y, label_at, simplify_arc
from edgeseg.refinement.runs import Runs, count_runs, find_runs
from edgeseg.structures.union_find import find, unite

_UP, _RIGHT, _DOWN, _LEFT = range(4)
_STEPS = ((0, -1), (1, 0), (0, 1), (-1, 0))
# From a corner, the pixel ahead and to the right, for each way. The one to the left is the last's.
_AHEAD = ((0, -1), (0, 0), (-1, 0), (-1, -1))
LABEL, PIECE, END = range(3)


class Rings(NamedTuple):
    """A piece's first ring is its shell, which runs clockwise on the screen. Holes run back."""

    points: I32x2  # x and y
    table: I32x2  # for each ring: its LABEL, its PIECE, and the END of its points


class _Scratch(NamedTuple):
    pieces: I32  # a union-find over the runs
    is_passed: U8  # whether a ring has gone along each run's left end
    path: I32x2  # one ring's turns and nodes: X, Y and IS_NODE
    kept: U8
    stack: I32x2


def trace(labels: Array, tolerance: float) -> Rings:
    """Of uint16 or uint32 labels. Both sides of a border get the same points."""
    labels = np.require(labels, requirements=["C", "W"])
    runs = find_runs(labels, count_runs(labels))
    pieces, count = np.full(runs.start.size, -1, np.int32), runs.start.size
    _join_runs(runs, pieces)
    # A corner is at a run's end, above or below it. Nodes on a straight stretch are someone's too.
    rings = Rings(np.empty((8 * count, 2), np.int32), np.empty((count, 3), np.int32))
    path, stack = np.empty((8 * count + 1, 3), np.int32), np.empty((8 * count, 3), np.int32)
    scratch = _Scratch(
        pieces, np.zeros(count, np.uint8), path, np.empty(len(path), np.uint8), stack
    )
    table = rings.table[: _trace(labels, runs, tolerance, scratch, rings)].copy()
    return Rings(rings.points[: table[-1, END] if count else 0].copy(), table)


def perimeters(rings: Rings) -> Array:
    """The length of all the rings of each label that has any, in the labels' order."""
    ends = rings.table[:, END]
    starts, steps = np.append(0, ends[:-1])[: ends.size], np.diff(rings.points, axis=0, append=0)
    steps[ends - 1] = rings.points[starts] - rings.points[ends - 1]
    totals = np.bincount(rings.table[:, LABEL].repeat(ends - starts), np.hypot(*steps.T))
    return totals[totals > 0]


@kernel
def _join_runs(runs: Runs, pieces: I32) -> None:
    first_of_row, start, stop, label = runs
    for y in range(1, first_of_row.size - 1):
        above, own = first_of_row[y - 1], first_of_row[y]
        while above < first_of_row[y] and own < first_of_row[y + 1]:
            if label[above] == label[own] and start[above] < stop[own] and start[own] < stop[above]:
                one, other = find(pieces, above), find(pieces, own)
                if one != other:
                    unite(pieces, one, other)
            if stop[above] < stop[own]:
                above += 1
            else:
                own += 1


@helper
def _run_at(runs: Runs, x: int, y: int) -> int:
    low, high = signed(runs.first_of_row[y]), signed(runs.first_of_row[y + 1])
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if runs.start[middle] <= x else (low, middle)
    return low


@helper
def _walk(labels: LabelMap, runs: Runs, first: int, top: int, scratch: _Scratch) -> int:
    """Go round with the piece on the right, from a run's top left corner. Count the points."""
    own, piece, path = signed(runs.label[first]), find(scratch.pieces, first), scratch.path
    x, y, way, count = signed(runs.start[first]), top, signed(_UP), 0
    beside = label_at(labels, x - 1, y)
    while True:
        right_x, right_y = x + _AHEAD[way][0], y + _AHEAD[way][1]
        left_x, left_y = x + _AHEAD[(way + 3) & 3][0], y + _AHEAD[(way + 3) & 3][1]
        right, left = label_at(labels, right_x, right_y), label_at(labels, left_x, left_y)
        if way == _UP:
            scratch.is_passed[_run_at(runs, x, y)] = 1
        turn, next_beside = 0, left
        if left == own and (
            right == own or find(scratch.pieces, _run_at(runs, left_x, left_y)) == piece
        ):
            turn, next_beside = 3, beside
        elif right != own:
            turn, next_beside = 1, right
        is_node = next_beside != beside or (right != own and (left != beside or right != beside))
        if turn or is_node:
            path[count, X], path[count, Y], path[count, IS_NODE] = x, y, is_node
            count += 1
        way, beside = (way + turn) & 3, next_beside
        x, y = x + _STEPS[way][0], y + _STEPS[way][1]
        if way == _UP and x == runs.start[first] and y == top:
            return count


@helper
def _reverse(path: I32x2, first: int, last: int) -> None:
    for at in range((last - first + 1) // 2):
        for column in range(3):
            one, other = path[first + at, column], path[last - at, column]
            path[first + at, column], path[last - at, column] = other, one


@helper
def _start_at_a_node(path: I32x2, count: int) -> None:
    """Or, where there is none, at the first corner in raster order. The start is repeated last."""
    start = 0
    for at in range(count):
        key = path[at, IS_NODE], -path[at, Y], -path[at, X]
        start = at if key > (path[start, IS_NODE], -path[start, Y], -path[start, X]) else start
    for first, last in ((0, start - 1), (start, count - 1), (0, count - 1)):
        _reverse(path, first, last)
    path[count, X], path[count, Y], path[count, IS_NODE] = path[0, X], path[0, Y], 1


@kernel
def _trace(labels: LabelMap, runs: Runs, tolerance: float, scratch: _Scratch, rings: Rings) -> int:
    """Return the number of rings."""
    path, kept, made, points = scratch.path, scratch.kept, 0, 0
    for y in range(len(labels)):
        for run in range(runs.first_of_row[y], runs.first_of_row[y + 1]):
            if scratch.is_passed[run]:
                continue
            count, first = _walk(labels, runs, run, y, scratch), 0
            _start_at_a_node(path, count)
            for last in range(1, count + 1):
                if path[last, IS_NODE]:
                    simplify_arc(
                        labels, path[first : last + 1], tolerance, scratch.stack, kept[first:]
                    )
                    first = last
            for at in range(count):
                if kept[at]:
                    rings.points[points, 0], rings.points[points, 1] = path[at, X], path[at, Y]
                    points += 1
            ring = rings.table[made]
            ring[LABEL], ring[PIECE], ring[END] = runs.label[run], find(scratch.pieces, run), points
            made += 1
    return made
