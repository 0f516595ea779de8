"""All that a stream carries from one frame to the next."""

import numpy as np

from edgeseg.coarse.method import Method, Regions, WorkingImage
from edgeseg.native.arrays import Array
from edgeseg.stream.ids import Ids
from edgeseg.stream.recall import Frame, Recall, profiles_of, recall
from edgeseg.stream.steadying import steadied

BYTES_A_CELL = 48  # the most that a tracker holds and works with, for each working pixel
BYTES_A_REGION = 64
_POINTS_A_SEGMENT = 256  # enough to compare two frames' segments by


class Tracker:
    """Stands in for the coarse method, whose regions it ties to the last frame's segments."""

    def __init__(self, method: Method) -> None:
        self._method, self.linkage = method, method.linkage
        self._ids = Ids()
        self._last: Frame | None = None
        self._seen: tuple[Array, tuple[Array, Array], Recall | None]

    def forget(self) -> None:
        """Treat the next frame as another scene."""
        self._last = None

    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        """As `Method.segment`."""
        regions, profiles = self._method.segment(image, merging), profiles_of(image.rgb)
        recalled = None
        if self._last and self._last.rgb.shape == image.rgb.shape:
            recalled = recall(self._last, image.rgb, profiles, regions)
        self._seen = image.rgb, profiles, recalled
        if recalled and merging:
            return steadied(regions, image, recalled.segments, self.linkage.boundary_floor)
        return regions

    def identify(self, segments: Array, count: int) -> Array:
        """The id for each of 0..count, given the int32 segments that those regions became."""
        rgb, profiles, recalled = self._seen
        new = old = np.empty(0, np.int32)
        if self._last and recalled:
            step = max(1, int((segments.size / (_POINTS_A_SEGMENT * max(count, 1))) ** 0.5))
            ys, xs = (
                np.arange(by, size + by, step)
                for size, by in zip(segments.shape, recalled.shift, strict=True)
            )
            old = self._last.segments.take(ys, 0, mode="clip").take(xs, 1, mode="clip")
            old *= recalled.segments[::step, ::step] > 0
            new = segments[::step, ::step]
        self._last = Frame(rgb, profiles, segments)
        return self._ids.assign(count, new, old)
