"""The prompts as the object network takes them: a row of numbers for each basin."""

import math

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import F32, Array, F32x2, I32x2, U16x2
from edgeseg.selection.frames import Sketch
from edgeseg.selection.prompts import Prompts
from edgeseg.selection.reach import FAR, meetings
from edgeseg.selection.view import COLOUR_BINS, UNIT, View
from edgeseg.structures.colour import blur

_MOST_POINTS = 48  # of a long stroke, for the straight distances
_MANY_TAPS = 8
_GUESS_BLUR = 2.0  # on a grid a quarter as fine as the view's


def cues(view: View, prompts: Prompts, estimate: Sketch | None) -> Array:
    """Float32 (basins, CUES). `estimate` is the last answer, from any view."""
    near, far = _from_taps(view, prompts.inside), _from_taps(view, prompts.outside)
    boxed = _from_box(view, prompts)
    outer = np.flatnonzero(boxed[0] < 0.5) if prompts.box else view.rim
    from_outside = view.roads.distances(outer)
    ground = np.minimum(far[:3], from_outside + 0.2)
    lean = (ground - near[:3]) / (ground + near[:3] + 1e-3)
    guessed, before = _from_guess(view, prompts.guess), np.zeros((2, view.areas.size))
    likely = guessed[0] if prompts.guess else boxed[0] if prompts.box else lean[0] > 0
    if estimate:
        likely = view.means(estimate.seen_in(view.frame, view.basins.shape))
        before[0], before[1] = 2 * likely - 1, 1
    close = np.exp(-6 * near[0]) if prompts.inside.size else np.exp(-3 * boxed[3]) * boxed[0]
    likenesses = [_likeness(view, histograms(view, each)) for each in (likely, close)]
    remembered = np.zeros_like(before)
    if prompts.colours is not None:
        remembered[0], remembered[1] = _likeness(view, prompts.colours), 1
    rows = [near, far, from_outside, lean, boxed, guessed, before, likenesses, remembered]
    return np.ascontiguousarray(np.concatenate(rows).T, np.float32)


def histograms(view: View, shares: Array) -> Array:
    """(2, bins): the colours of an object that has these shares of the basins, and of the rest."""
    counts = np.zeros((2, math.prod(COLOUR_BINS)), np.float32)
    _count_colours(view.basins, view.bins, shares.astype(np.float32), counts)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _likeness(view: View, colours: Array) -> Array:
    """From -1 for the ground's colours to 1 for the object's."""
    leans = (colours[0] - colours[1]) / (colours.sum(axis=0) + np.float32(2e-4))
    totals = np.zeros(view.areas.size, np.float32)
    _sum_leans(view.basins, view.bins, leans, totals)
    return totals / view.areas


def _from_taps(view: View, taps: Array) -> Array:
    """Three distances by road, two in the tree, one in colour, three in the plane, and a count."""
    seeds, rows = view.basins_at(taps), np.zeros((10, view.areas.size), np.float32)
    rows[:3], rows[5:7] = view.roads.distances(seeds), FAR
    rows[3:5] = meetings(view.tree, view.tiers[0].areas, seeds)
    if seeds.size:
        steps = view.colours[:, None] - view.colours[seeds[:: seeds.size // _MOST_POINTS + 1]]
        rows[5] = (np.square(steps).sum(axis=2).min(axis=1) / 625) ** 0.25
    if taps.size:
        places = view.placed(taps[:: len(taps) // _MOST_POINTS + 1] + 0.5)
        steps = (view.centres[:, None] - places) / UNIT
        step = steps[np.arange(len(steps)), np.square(steps).sum(axis=2).argmin(axis=1)].T
        rows[6], rows[7:9] = np.minimum(2 * np.hypot(*step) ** 0.5, FAR), 2 * step.clip(-1, 1)
    rows[:7] = 2 * np.exp(-1.5 * rows[:7]) - 0.5  # what is near matters most
    rows[9] = np.log1p(min(len(taps), _MANY_TAPS))
    return rows


def _from_box(view: View, prompts: Prompts) -> Array:
    """The share that is inside, how far out it lies, which sides it touches, and a flag."""
    rows = np.zeros((6, view.areas.size), np.float32)
    if prompts.box:
        corners = view.placed(np.reshape(prompts.box, (2, 2)))
        (left, top), (right, bottom) = np.floor(corners[0] + 0.5), np.ceil(corners[1] - 0.5)
        left, top = (int(each) for each in np.minimum((left, top), np.ceil(corners[1]) - 1))
        part = view.basins[max(top, 0) :, max(left, 0) :]
        part = part[: max(int(bottom) - max(top, 0), 1), : max(int(right) - max(left, 0), 1)]
        rows[0] = np.bincount(part.ravel(), minlength=view.areas.size) / view.areas
        off = abs(view.centres - corners.mean(axis=0)) / (np.ptp(corners, axis=0) / 2)
        rows[1:3], rows[3], rows[5] = np.minimum(off.T, 2), np.minimum(np.hypot(*off.T), 2), 1
        inner = part[1:-1, 1:-1] if min(part.shape) > 2 else part
        rows[4, np.concatenate([inner[0], inner[-1], inner[:, 0], inner[:, -1]])] = 1
    return rows


def _from_guess(view: View, guess: Sketch | None) -> Array:
    """The share that is inside, the same of the surroundings, and a flag."""
    rows = np.zeros((3, view.areas.size), np.float32)
    if guess:
        seen = guess.seen_in(view.frame, view.basins.shape)
        wide = blur(np.ascontiguousarray(seen[None, ::4, ::4]), _GUESS_BLUR)[0]
        xs, ys = view.centres.astype(int).T >> 2
        rows[0], rows[1], rows[2] = view.means(seen), wide[ys, xs], 1
    return rows


@kernel
def _count_colours(basins: I32x2, bins: U16x2, shares: F32, counts: F32x2) -> None:
    for y in range(basins.shape[0]):
        for x in range(y & 1, basins.shape[1], 2):  # every other pixel tells as much
            share = shares[np.uint32(basins[y, x])]
            counts[0, bins[y, x]] += share
            counts[1, bins[y, x]] += np.float32(1) - share


@kernel
def _sum_leans(basins: I32x2, bins: U16x2, leans: F32, totals: F32) -> None:
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            totals[np.uint32(basins[y, x])] += leans[bins[y, x]]
