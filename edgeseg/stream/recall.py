"""What the last frame says about this one: which segment each region was in, if it still looks the same."""

from typing import NamedTuple

import numpy as np

from edgeseg.coarse.method import Regions
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, Array, I32x2, U8x2, U8x3

_REACH = 12  # the camera may move by 1/this of the picture between frames
_MOST_CHANGE = 20.0  # grey levels by which a region's mean may move in a channel, exposure apart
_MOST_GAIN = 1.5  # a larger change of brightness is not the camera's exposure control
_LEAST_KEPT = 0.4  # with less of the picture unchanged, it is another scene
# Columns of a region's row: its leading old segment, by how much, its cells, their colours.
_OLD, _LEAD, _CELLS, _NOW, _THEN, _COLUMNS = 0, 1, 2, 3, 6, 9


class Frame(NamedTuple):
    """A frame at the working size."""

    rgb: Array  # (h, w, 3) uint8
    profiles: tuple[Array, Array]  # the mean green of each row, and of each column
    segments: Array  # (h, w) int32 from 1, and 0 outside the mask


class Recall(NamedTuple):
    """The last frame, seen from this one."""

    segments: Array  # (h, w) int32: the old segment of most of each cell's region; 0 if it changed
    shift: tuple[int, int]  # add this to a cell to find it in the last frame


def profiles_of(rgb: Array) -> tuple[Array, Array]:
    """See `Frame`."""
    rows, columns = np.empty(rgb.shape[0], np.float32), np.zeros(rgb.shape[1], np.float32)
    _fill_profiles(rgb, rows, columns)
    return rows, columns


def recall(
    last: Frame, rgb: Array, profiles: tuple[Array, Array], regions: Regions
) -> Recall | None:
    """None if this is another scene."""
    down, across = map(_best_shift, profiles, last.profiles)
    table = np.zeros((regions.n_regions, _COLUMNS), np.int32)
    now, then = rgb.reshape(len(rgb), -1), last.rgb.reshape(len(rgb), -1)
    _vote(regions.labels, now, then, last.segments, down, across, table)
    old = np.empty(regions.n_regions, np.int32)
    if _keep_unchanged(table, _gain(profiles, last.profiles), old) < _LEAST_KEPT:
        return None
    return Recall(old.take(regions.labels), (down, across))


def _gain(now: tuple[Array, Array], then: tuple[Array, Array]) -> float:
    """The change of exposure. A new object changes only some rows, or only some columns."""
    ratios = np.sort((np.concatenate(now) + 1) / (np.concatenate(then) + 1))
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
def _vote(
    labels: I32x2, now: U8x2, then: U8x2, segments: I32x2, down: int, across: int, table: I32x2
) -> None:
    """Boyer and Moore's majority vote, in which every other cell takes part."""
    height, width = labels.shape
    for y in range(height):
        old_y = min(max(y + down, 0), height - 1)
        for x in range(y & 1, width, 2):
            old_x = np.uint64(min(max(x + across, 0), width - 1))
            old, region = segments[old_y, old_x], table[np.uint32(labels[y, x])]
            if old:
                region[_OLD] = region[_OLD] if region[_LEAD] else old
                region[_LEAD] += 1 if region[_OLD] == old else -1
                region[_CELLS] += 1
                for channel in range(3):
                    region[_NOW + channel] += now[y, np.uint64(3 * x + channel)]
                    region[_THEN + channel] += then[old_y, np.uint64(3 * np.int64(old_x) + channel)]


@helper
def _change(region: I32, gain: float) -> float:
    change = 0.0
    for channel in range(3):
        then = min(gain * region[_THEN + channel], 255.0 * region[_CELLS])
        change = max(change, abs(region[_NOW + channel] - then))
    return change


@kernel
def _keep_unchanged(table: I32x2, gain: float, old: I32) -> float:
    """Fill in `old` for the regions that look as they did, and return their share of the cells."""
    gain = min(max(gain, 1 / _MOST_GAIN), _MOST_GAIN)
    kept = total = 0
    for index in range(old.size):
        region = table[index]
        same = min(_change(region, 1.0), _change(region, gain)) <= _MOST_CHANGE * region[_CELLS]
        old[index] = region[_OLD] * same
        kept, total = kept + region[_CELLS] * same, total + region[_CELLS]
    return kept / max(total, 1)
