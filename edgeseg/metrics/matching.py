"""Pairs the pixels of two outlines that lie within a distance of each other."""

import math
from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, Array, I32x2

# Near pairs are made first, which keeps the matching close to the one of least total distance.
_SHARES_OF_RADIUS = np.array([0, 0.25, 0.35, 0.5, 0.75, 1])


class Points(NamedTuple):
    """The pixels of an outline in raster order, indexed so that a row's stretch is a range."""

    places: Array  # (n, 2) int32 rows and columns
    before: Array  # (H, W + 1) int32, how many points come before each place


def points_of(outline: Array) -> Points:
    """Index a boolean image."""
    height, width = outline.shape
    places = np.stack(np.divmod(np.flatnonzero(outline), width), axis=1).astype(np.int32)
    before = np.empty((height, width + 1), np.int32)
    _count_before(places, before)
    return Points(places, before)


def match(seekers: Array, targets: Points, radius: float) -> Array:
    """Which targets have a partner in a largest one-to-one matching with the places `seekers`."""
    target_of = np.full(len(seekers), -1, np.int32)
    seeker_of, reached_from = np.full((2, len(targets.places)), -1, np.int32)
    for reach in radius * _SHARES_OF_RADIUS:
        _pair_nearest(seekers, *targets, _disc(reach), target_of, seeker_of)
    queue = np.empty(len(seekers), np.int32)
    _augment(seekers, targets.before, _disc(radius), target_of, seeker_of, reached_from, queue)
    return seeker_of >= 0


def count_near(seekers: Array, targets: Points, radius: float) -> int:
    """How many of the places `seekers` have any target within `radius`."""
    return _count_near(seekers, targets.before, _disc(radius))


def _disc(radius: float) -> Array:
    """Half the width of a disc, for each distance of a row from its centre."""
    return np.array([math.sqrt(radius**2 - dy**2) for dy in range(int(radius) + 1)], np.int32)


@helper
def _rows_in_reach(y: int, disc: I32, before: I32x2) -> range:
    return range(max(y - disc.size + 1, 0), min(y + disc.size, before.shape[0]))


@helper
def _targets_in_row(y: int, x: int, row: int, disc: I32, before: I32x2) -> tuple[int, int]:
    half = disc[abs(row - y)]
    return before[row, max(x - half, 0)], before[row, min(x + half + 1, before.shape[1] - 1)]


@kernel
def _count_before(places: I32x2, before: I32x2) -> None:
    count = 0
    for y in range(before.shape[0]):
        start = 0
        while start < before.shape[1]:
            more_in_row = count < places.shape[0] and places[count, 0] == y
            end = places[count, 1] + 1 if more_in_row else before.shape[1]
            stretch = before[y, start:end]
            for x in range(stretch.size):
                stretch[x] = count
            start, count = end, count + more_in_row


@kernel
def _count_near(seekers: I32x2, before: I32x2, disc: I32) -> int:
    count = 0
    for seeker in range(seekers.shape[0]):
        y, x = seekers[seeker, 0], seekers[seeker, 1]
        for row in _rows_in_reach(y, disc, before):
            first, end = _targets_in_row(y, x, row, disc, before)
            if first < end:
                count += 1
                break
    return count


@kernel
def _pair_nearest(
    seekers: I32x2, places: I32x2, before: I32x2, disc: I32, target_of: I32, seeker_of: I32
) -> None:
    """Give each free seeker the nearest free target in its disc."""
    for seeker in range(target_of.size):
        if target_of[seeker] >= 0:
            continue
        y, x = seekers[seeker, 0], seekers[seeker, 1]
        nearest, least = -1, 1 << 62
        for row in _rows_in_reach(y, disc, before):
            first, end = _targets_in_row(y, x, row, disc, before)
            for target in range(first, end):
                distance = (row - y) ** 2 + (places[target, 1] - x) ** 2
                if seeker_of[target] < 0 and distance < least:
                    nearest, least = target, distance
        if nearest >= 0:
            target_of[seeker], seeker_of[nearest] = nearest, seeker


@kernel
def _augment(
    seekers: I32x2,
    before: I32x2,
    disc: I32,
    target_of: I32,
    seeker_of: I32,
    reached_from: I32,
    queue: I32,
) -> None:
    """From each free seeker, search breadth first for a chain of swaps that ends at a free target.

    What a failed search reached can never lead to one, so it stays marked.
    """
    for start in range(target_of.size):
        if target_of[start] >= 0:
            continue
        queue[0] = start
        head, tail, free = 0, 1, -1
        while head < tail and free < 0:
            seeker = queue[head]
            head += 1
            y, x = seekers[seeker, 0], seekers[seeker, 1]
            for row in _rows_in_reach(y, disc, before):
                first, end = _targets_in_row(y, x, row, disc, before)
                for target in range(first, end):
                    if reached_from[target] < 0 and free < 0:
                        reached_from[target] = seeker
                        if seeker_of[target] < 0:
                            free = target
                        else:
                            queue[tail] = seeker_of[target]
                            tail += 1
        if free >= 0:
            target = free
            while target >= 0:
                seeker = reached_from[target]
                seeker_of[target] = seeker
                target_of[seeker], target = target, target_of[seeker]
            for seeker in queue[:tail]:
                reached_from[target_of[seeker]] = -1
