"""All that a stream carries from one frame to the next."""

import functools

import numpy as np

from edgeseg.coarse.method import Regions
from edgeseg.detail.things import Things
from edgeseg.merge.agglomerate import Bias
from edgeseg.native import kernel
from edgeseg.native.arrays import I32, Array, I32x2
from edgeseg.refinement.nearest import resized
from edgeseg.stream.ids import Ids
from edgeseg.stream.movers import sightings
from edgeseg.stream.recall import Frame, Recall, motion, profiles_of, recall
from edgeseg.stream.steadying import A_MOVER, join_factors

BYTES_A_CELL = 56  # the most that a tracker holds and works with, for each working pixel
BYTES_A_REGION = 900
_POINTS_A_SEGMENT = 128  # enough to compare two frames' segments by


class Tracker:
    """Ties each frame's regions, and then its segments, to the last frame's segments."""

    def __init__(self) -> None:
        self._ids = Ids()
        self._last: Frame | None = None
        self._moved: Array | None = None
        self._marks: Array  # the label of each of the last frame's things, in one of its cells
        self._seen: tuple[Array, tuple[Array, Array], Recall | None]

    def forget(self) -> None:
        """Treat the next frame as another scene."""
        self._last = None

    def bias_for(self, rgb: Array, regions: Regions) -> Bias | None:
        """Take in a frame's working image and regions, and say how to steady their merging."""
        profiles, recalled = profiles_of(rgb), None
        if self._last and self._last.rgb.shape == rgb.shape:
            recalled = recall(self._last, rgb, profiles, regions)
        self._seen, self._moved = (rgb, profiles, recalled), None
        if not (self._last and recalled):
            return None
        recalled.shares[self._ids.movers.are_held()] = A_MOVER
        self._moved = motion(self._last, rgb, profiles, recalled)
        return functools.partial(join_factors, recalled, self._moved)

    def identify(self, labels: Array, count: int, things: Things | None) -> Array:
        """The id for each of 0..count, given the labels, at any size, that those regions became."""
        rgb, profiles, recalled = self._seen
        shape, places = rgb.shape[:2], things.places if things else np.empty((0, 2))
        segments = (labels if labels.shape == shape else resized(labels, shape)).astype(np.int32)
        # A small thing may fall between the points, so each also has a point and a cell of its own.
        own = labels[tuple((places * labels.shape).astype(int).T)].astype(np.int32)
        cells, marks = (places * shape).astype(np.int32), np.zeros(shape, np.int32)
        marks[tuple(cells.T)] = own
        points = np.empty((2, 0), np.int32)
        if self._last and recalled:
            step = max(1, int((segments.size / (_POINTS_A_SEGMENT * max(count, 1))) ** 0.5))
            grid = segments[::step, ::step].size
            points = np.empty((2, grid + own.size), np.int32)
            _pair_up(segments, self._last.segments, recalled, step, count + 1, points)
            points[0, grid:] = own
            _pair_things(
                cells, self._marks, self._last.segments, recalled, count + 1, points[1, grid:]
            )
        self._last, self._marks = Frame(rgb, profiles, segments, count), marks
        if not recalled:
            self._ids.movers.forget()
        seen = sightings(np.where(marks > 0, marks, segments), count, rgb, self._moved)
        return self._ids.assign(
            seen, points, (recalled.down, recalled.across) if recalled else (0, 0)
        )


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


@kernel
def _pair_things(
    cells: I32x2, marks: I32x2, old: I32x2, seen: Recall, offset: int, found: I32
) -> None:
    """For each thing: the nearest of the last frame's within two cells, or else what lay there."""
    height, width = marks.shape
    for thing in range(len(cells)):
        y = min(max(cells[thing, 0] + seen.down, 0), height - 1)
        x = min(max(cells[thing, 1] + seen.across, 0), width - 1)
        known, nearest = old[y, x], 5
        for row in range(max(y - 2, 0), min(y + 3, height)):
            for column in range(max(x - 2, 0), min(x + 3, width)):
                if marks[row, column] and abs(row - y) + abs(column - x) < nearest:
                    known, nearest = marks[row, column], abs(row - y) + abs(column - x)
        found[thing] = known + offset
