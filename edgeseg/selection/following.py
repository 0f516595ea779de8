"""What a selection remembers of its object, and where that has gone in the next frame."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from edgeseg.native import kernel
from edgeseg.native.arrays import Array, ConstU8x2, F32x2, I32x2
from edgeseg.native.casts import signed
from edgeseg.selection.cues import histograms
from edgeseg.selection.frames import Frame, Sketch
from edgeseg.selection.search import Finding
from edgeseg.selection.view import COLOUR_BINS, working_image
from edgeseg.source.header import Picture

MEMORY_BYTES = 1_500_000
_CELLS = 26  # along the root of the object's box, on the grid where it is sought
_MOST_CELLS = 60_000  # of that grid
_POINTS = 160
_REACH = 1.15  # of its length, in a frame. It grows by as much for each frame that it is lost.
_OUTLIER = 120  # a larger difference of colour counts no more, as a part may be hidden
_INERTIA = 6.0  # what it costs to be one length from where the object was heading
_NEWS = 0.15  # the share of the remembered colours that the latest frame replaces
_ALIKE = 0.6  # the least overlap of two histograms of one object


class Trail(NamedTuple):
    """The object as it was last seen. None of this refers to a frame's own pixels."""

    shape: Sketch
    rgb: Array  # of the same frame and size
    first_colours: Array
    recent_colours: Array
    pace: tuple[float, float] = (0, 0)  # pixels a frame, across and down
    missed: int = 0  # frames since

    @classmethod
    def of(cls, finding: Finding, last: Trail | None, is_corrected: bool) -> Trail:
        """A correction says more about the object than all that was remembered."""
        view, estimate = finding.view.in_true_colours(), finding.estimate
        colours = histograms(view, finding.chances)
        if last is None:
            return cls(estimate, view.rgb, colours, colours)
        first = colours if is_corrected else last.first_colours
        recent = last.recent_colours + (1 if is_corrected else _NEWS) * (
            colours - last.recent_colours
        )
        return cls(estimate, view.rgb, first, recent, last.pace)

    @property
    def colours(self) -> Array:
        """Half are those that the user chose, so that errors don't build up."""
        return (self.first_colours + self.recent_colours) / 2

    def recognises(self, finding: Finding) -> bool:
        """Whether what was found has the object's colours."""
        found = histograms(finding.view, finding.chances > 0.5)[0]
        every = np.reshape(
            [found, self.first_colours[0], self.recent_colours[0]], (3, *COLOUR_BINS)
        )
        for axis in (1, 2, 3):  # a change of light moves a plain colour into the next bin
            every = (2 * every + np.roll(every, 1, axis) + np.roll(every, -1, axis)) / 4
        return bool(np.sqrt(every[0] * every[1:]).sum(axis=(1, 2, 3)).max() > _ALIKE)

    def moved(self, picture: Picture, threads: int) -> tuple[Sketch, tuple[float, float]]:
        """The shape where it fits the picture best, and its pace."""
        whole, box = Frame.whole(picture.pixels.shape), self.shape.extent()
        assert box
        frames = self.missed + 1
        reach = _REACH * max(box.shape) * frames + max(map(abs, self.pace)) * frames
        window = box.grown(reach + 8, reach + 8, whole)
        cell = max(math.sqrt(box.area) / _CELLS, math.sqrt(window.area / _MOST_CELLS), 1)
        shape = max(1, round(window.shape[0] / cell)), max(1, round(window.shape[1] / cell))
        cells = np.divide(window.shape, shape)[::-1]
        points = self._points(window, cells)
        errors = np.empty(shape, np.float32)
        middle = np.rint(points[:, :2].mean(axis=0)).astype(np.int32)
        points[:, :2] -= middle
        _compare(
            working_image(picture, window, shape, threads).reshape(shape[0], -1), points, errors
        )
        ys, xs = np.ogrid[: shape[0], : shape[1]]
        x, y = middle + np.multiply(self.pace, not self.missed) / cells
        errors += _INERTIA * cell / max(box.shape) / frames * np.hypot(ys - y, xs - x)
        y, x = np.unravel_index(errors.argmin(), shape)
        best = x + _vertex(errors[y], int(x)), y + _vertex(errors[:, x], int(y))
        across, down = ((best - middle) * cells).tolist()
        frame = Frame(
            *(
                side + round(way)
                for side, way in zip(self.shape.frame, (across, down) * 2, strict=True)
            )
        )
        return Sketch((self.shape.values > 0.5).astype(np.float32), frame), (
            across / frames,
            down / frames,
        )

    def _points(self, window: Frame, cells: Array) -> Array:
        """(n, 5) int32: the x, y and colour of some of the object's cells on the window's grid."""
        frame = self.shape.frame
        corner = np.ceil(np.subtract(frame[:2], window[:2]) / cells)
        size = np.maximum(np.subtract(frame[2:], window[:2]) // cells - corner, 1).astype(int)
        zoom = np.divide(self.rgb.shape[1::-1], frame.shape[::-1])
        box = np.r_[corner, corner + size] * np.tile(cells, 2) + np.tile(
            np.subtract(window[:2], frame[:2]), 2
        )
        box = (box * np.tile(zoom, 2)).clip(0, self.rgb.shape[1::-1] * 2).tolist()
        rgb, inside = (
            np.asarray(Image.fromarray(each).resize(size.tolist(), Image.Resampling.BOX, box))
            for each in (self.rgb, self.shape.values)
        )
        ys, xs = np.nonzero(inside >= 0.6 * inside.max())
        some = np.linspace(0, ys.size - 1, min(ys.size, _POINTS)).astype(int)
        ys, xs = ys[some], xs[some]
        return np.column_stack([xs + corner[0], ys + corner[1], rgb[ys, xs]]).astype(np.int32)


def _vertex(errors: Array, at: int) -> float:
    """Where between the cells the least error lies."""
    if not 0 < at < errors.size - 1:
        return 0
    before, own, after = errors[at - 1 : at + 2].tolist()
    return (before - after) / (2 * (max(before, after) - own) + 1e-6)


@kernel
def _compare(rgb: ConstU8x2, points: I32x2, errors: F32x2) -> None:
    """For each place of the points' middle, their mean difference from the picture."""
    height, width = errors.shape
    share = np.float32(1 / len(points))
    errors[:] = _OUTLIER / 2  # what a point outside the picture counts
    for point in points:
        left, right = max(-point[0], 0), min(width - point[0], width)
        for y in range(max(-point[1], 0), min(height - point[1], height)):
            row, totals = rgb[y + point[1], 3 * (left + point[0]) :], errors[y, left:]
            for x in range(right - left):
                difference = 0
                for channel in range(3):
                    difference += abs(signed(row[3 * x + channel]) - point[2 + channel])
                totals[x] += share * np.float32(min(difference, _OUTLIER) - _OUTLIER // 2)
