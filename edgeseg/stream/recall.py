"""What the last frame says about this one: each region's old segment, if it looks the same."""

from typing import NamedTuple

import numpy as np

from edgeseg.coarse.method import Regions
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, Array, F32x2, I32x2, U8x2, U8x3
from edgeseg.native.casts import single

_REACH = 12  # the camera may move by 1/this of the picture between frames
_MOST_CHANGE = 20  # grey levels by which a colour may move in a channel and still be the same
_MOST_GAIN = 1.5  # a larger change of brightness is not the camera's exposure control
_LEAST_KEPT = 0.4  # with less of the picture unchanged, it is another scene
# Columns of a region's row: its leading old segment and that lead, its cells, those that look as
# they did, and its sums of colour now and then.
_OLD, _LEAD, _CELLS, _ALIKE, _NOW, _THEN, _COLUMNS = 0, 1, 2, 3, 4, 7, 10


class Frame(NamedTuple):
    """A frame at the working size."""

    rgb: Array  # (h, w, 3) uint8
    profiles: tuple[Array, Array]  # the mean green of each row, and of each column
    segments: Array  # (h, w) int32 from 1, and 0 outside the mask
    n_segments: int


class Recall(NamedTuple):
    """The last frame, seen from this one."""

    regions: I32x2  # this frame's; -1 outside the mask
    segments: I32  # the old segment of most of each region; 0 if it has changed
    shares: F32  # how much of the picture each old segment has there
    down: int  # add these to a cell to find it in the last frame
    across: int


def profiles_of(rgb: Array) -> tuple[Array, Array]:
    """See `Frame`."""
    rows, columns = np.empty(rgb.shape[0], np.float32), np.zeros(rgb.shape[1], np.float32)
    _fill_profiles(rgb, rows, columns)
    return rows, columns


def recall(
    last: Frame, rgb: Array, profiles: tuple[Array, Array], regions: Regions
) -> Recall | None:
    """None if this is another scene."""
    down, across = map(_best_shift, profiles, last.profiles, strict=True)
    table = np.zeros((regions.n_regions, _COLUMNS), np.int32)
    now, then = rgb.reshape(len(rgb), -1), last.rgb.reshape(len(rgb), -1)
    _vote(regions.labels, now, then, last.segments, down, across, table)
    old, shares = np.empty(regions.n_regions, np.int32), np.zeros(last.n_segments + 1, np.float32)
    if _keep_unchanged(table, _gain(profiles[1], last.profiles[1]), old, shares) < _LEAST_KEPT:
        return None
    return Recall(regions.labels, old, shares, down, across)


def motion(last: Frame, rgb: Array, profiles: tuple[Array, Array], seen: Recall) -> Array:
    """Float32: 1 in each cell whose colour lay nowhere near it in the last frame, or else 0."""
    gain = min(max(_gain(profiles[1], last.profiles[1]), 1 / _MOST_GAIN), _MOST_GAIN)
    moved, bounds = np.zeros(rgb.shape[:2], np.float32), np.empty((3, rgb[0].size), np.uint8)
    now, then = rgb.reshape(len(rgb), -1), last.rgb.reshape(len(rgb), -1)
    _mark_motion(now, then, gain, seen.down, seen.across, bounds, moved)
    return moved


def _gain(now: Array, then: Array) -> float:
    """The change of exposure: a median, as a new object changes only some of the columns."""
    ratios = (now + 1) / (then + 1)
    ratios.sort()
    return float(ratios[ratios.size // 2])


@kernel
def _fill_profiles(rgb: U8x3, rows: F32, columns: F32) -> None:
    share = np.float32(1 / rows.size)
    for y in range(rows.size):
        row, total = rgb[y], np.int32(0)
        for x in range(columns.size):
            total += row[x, 1]
            columns[x] += share * row[x, 1]
        rows[y] = total / columns.size


@kernel
def _best_shift(now: F32, then: F32) -> int:
    """How far on the same content lay in `then`. Slopes are compared, which ignores brightness."""
    reach, best, least = now.size // _REACH, 0, np.inf
    for shift in range(-reach, reach + 1):
        error = 0.0
        for at in range(reach, now.size - reach - 1):
            error += abs(now[at + 1] - now[at] - then[at + shift + 1] + then[at + shift])
        error = (error + 1) * (1 + abs(shift) / now.size)  # on plain ground, stay put
        if error < least:
            best, least = shift, error
    return best


@kernel
def _mark_motion(
    now: U8x2, then: U8x2, gain: float, down: int, across: int, bounds: U8x2, moved: F32x2
) -> None:
    """Against the range of 3×3 cells, as the camera's shift is no whole number of them."""
    (height, width), (lows, highs, strays) = moved.shape, (bounds[0], bounds[1], bounds[2])
    least, most = single(min(gain, 1)), single(max(gain, 1))
    left, right = max(1 - across, 0), min(width - 1 - across, width)
    for y in range(max(1 - down, 0), min(height - 1 - down, height) * (left < right)):
        above, own, below = then[y + down - 1], then[y + down], then[y + down + 1]
        for at in range(lows.size):
            lows[at] = min(above[at], own[at], below[at])
            highs[at] = max(above[at], own[at], below[at])
        values, start = now[y, 3 * left : 3 * right], 3 * (left + across - 1)
        low, high = lows[start:], highs[start:]
        for at in range(values.size):
            floor = least * min(low[at], low[at + 3], low[at + 6]) - single(_MOST_CHANGE)
            ceiling = most * max(high[at], high[at + 3], high[at + 6]) + single(_MOST_CHANGE)
            strays[at] = (values[at] < floor) | (values[at] > ceiling)
        for x in range(right - left):
            moved[y, left + x] = strays[3 * x] | strays[3 * x + 1] | strays[3 * x + 2]


@kernel
def _vote(
    labels: I32x2, now: U8x2, then: U8x2, segments: I32x2, down: int, across: int, table: I32x2
) -> None:
    """Boyer and Moore's majority vote. Unless regions are tiny, half of the cells are enough."""
    height, width = labels.shape
    step = 2 if labels.size > 16 * len(table) else 1
    for y in range(height):
        old_y = min(max(y + down, 0), height - 1)
        for x in range(y % step, width, step):
            old_x = min(max(x + across, 0), width - 1)
            old = segments[old_y, np.uint64(old_x)]
            if old and labels[y, x] >= 0:
                region = table[np.uint32(labels[y, x])]
                region[_OLD] = region[_OLD] if region[_LEAD] else old
                region[_LEAD] += 1 if region[_OLD] == old else -1
                change = np.int64(0)
                for channel in range(3):
                    value = np.int64(now[y, np.uint64(3 * x + channel)])
                    old_value = np.int64(then[old_y, np.uint64(3 * old_x + channel)])
                    region[_NOW + channel] += value
                    region[_THEN + channel] += old_value
                    change = max(change, abs(value - old_value))
                region[_CELLS] += 1
                region[_ALIKE] += change <= _MOST_CHANGE


@helper
def _has_same_mean(region: I32, gain: float) -> bool:
    change = 0.0
    for channel in range(3):
        then = min(gain * region[_THEN + channel], 255.0 * region[_CELLS])
        change = max(change, abs(region[_NOW + channel] - then))
    return change <= _MOST_CHANGE * region[_CELLS]


@kernel
def _keep_unchanged(table: I32x2, gain: float, old: I32, shares: F32) -> float:
    """Fill in `old` for the regions that look as they did, and return their share of the cells.

    Texture that has shifted keeps its mean, and a plain object that has moved most of its cells.
    """
    gain = min(max(gain, 1 / _MOST_GAIN), _MOST_GAIN)
    total = max(table[:, _CELLS].sum(), 1)
    for index in range(old.size):
        region = table[index]
        same = 2 * region[_ALIKE] > region[_CELLS] or _has_same_mean(region, 1.0)
        old[index] = region[_OLD] if same or _has_same_mean(region, gain) else 0
        shares[old[index]] += region[_CELLS] / total
    return shares[1:].sum()
