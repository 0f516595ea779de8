"""All that a stream carries from one frame to the next."""

import functools

import numpy as np

from edgeseg.coarse.method import Regions
from edgeseg.merge.agglomerate import Bias
from edgeseg.native import kernel
from edgeseg.native.arrays import Array, I32x2
from edgeseg.stream.ids import Ids
from edgeseg.stream.recall import Frame, Recall, profiles_of, recall
from edgeseg.stream.steadying import join_factors

BYTES_A_CELL = 48  # the most that a tracker holds and works with, for each working pixel
BYTES_A_REGION = 400
_POINTS_A_SEGMENT = 128  # enough to compare two frames' segments by


class Tracker:
    """Ties each frame's regions, and then its segments, to the last frame's segments."""

    def __init__(self) -> None:
        self._ids = Ids()
        self._last: Frame | None = None
        self._seen: tuple[Array, tuple[Array, Array], Recall | None]

    def forget(self) -> None:
        """Treat the next frame as another scene."""
        self._last = None

    def bias_for(self, rgb: Array, regions: Regions) -> Bias | None:
        """Take in a frame's working image and regions, and say how to steady their merging."""
        profiles, recalled = profiles_of(rgb), None
        if self._last and self._last.rgb.shape == rgb.shape:
            recalled = recall(self._last, rgb, profiles, regions)
        self._seen = rgb, profiles, recalled
        return functools.partial(join_factors, recalled) if recalled else None

    def identify(self, segments: Array, count: int) -> Array:
        """The id for each of 0..count, given the int32 segments that those regions became."""
        rgb, profiles, recalled = self._seen
        points = np.empty((2, 0), np.int32)
        if self._last and recalled:
            step = max(1, int((segments.size / (_POINTS_A_SEGMENT * max(count, 1))) ** 0.5))
            points = np.empty((2, segments[::step, ::step].size), np.int32)
            _pair_up(segments, self._last.segments, recalled, step, count + 1, points)
        self._last = Frame(rgb, profiles, segments, count)
        return self._ids.assign(count, points)


@kernel
def _pair_up(new: I32x2, old: I32x2, seen: Recall, step: int, offset: int, points: I32x2) -> None:
    """The `points` of `Ids.assign`. A region that has changed had no segment."""
    (height, width), (regions, recalled, _, down, across), point = new.shape, seen, 0
    for y in range(0, height, step):
        old_row = old[min(max(y + down, 0), height - 1)]
        for x in range(0, width, step):
            is_same = regions[y, x] >= 0 and recalled[regions[y, x]] > 0
            known = old_row[min(max(x + across, 0), width - 1)] if is_same else 0
            points[0, point], points[1, point] = new[y, x], known + offset
            point += 1
