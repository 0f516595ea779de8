"""What a user has said about the object, and the frame that it is best seen in."""

from typing import Any, NamedTuple

import numpy as np

from edgeseg.errors import OptionError
from edgeseg.native.arrays import Array
from edgeseg.selection.frames import Frame, Sketch

NO_POINTS = np.empty((0, 2), np.int64)
_LEAST_MARGIN = 10  # pixels
_CLEARANCE = 0.03  # of a frame: an object that comes nearer to its side may go on past it
_LOOSEST = 2.5  # a frame is kept until it is this many times the area that is needed


class Prompts(NamedTuple):
    """In the upright picture's pixels."""

    inside: Array = NO_POINTS  # (n, 2) x and y
    outside: Array = NO_POINTS
    box: Frame | None = None
    guess: Sketch | None = None
    colours: Array | None = None  # histograms of the object and its ground, from earlier frames

    @classmethod
    def checked(cls, points: object, exclude: object, box: object, whole: Frame) -> Prompts:
        """As users give them."""
        inside, outside = (checked_points(each, whole) for each in (points, exclude))
        if (both := inside[_is_among(inside, outside)]).size:
            raise OptionError(
                f"the point {tuple(both[0].tolist())} is both on the object and excluded: drop one."
            )
        return cls(inside, outside, None if box is None else _checked_box(box, whole))

    def tapped(self, points: Array, is_inside: bool) -> Prompts:
        """With more taps, which replace any earlier ones on the same pixels.

        Remembered colours are dropped, as they would argue with a correction.
        """
        inside, outside = (each[~_is_among(each, points)] for each in self[:2])
        if is_inside:
            return Prompts(np.vstack([inside, points]), outside, self.box, self.guess)
        return Prompts(inside, np.vstack([outside, points]), self.box, self.guess)

    @property
    def limit(self) -> Frame | None:
        """The box, unless a tap says that the object goes on outside it."""
        box = self.box
        return box if box and ((self.inside >= box[:2]) & (self.inside < box[2:])).all() else None

    def frame(self, whole: Frame, current: Frame | None, estimate: Sketch | None) -> Frame:
        """Where to look next. The current frame is kept while it will do, as a new one costs."""
        known = self.box or (estimate and estimate.extent()) or (self.guess and self.guess.extent())
        if not known:
            return whole
        known = known.overlap(whole) or whole
        if self.inside.size:
            corners = [*self.inside.min(axis=0), *self.inside.max(axis=0) + 1]
            known = Frame.round([known, Frame(*map(int, corners))])
        own, longest = (0.1, 0.06) if self.box else (0.2, 0.18)
        margins = (own * side + longest * max(known.shape) for side in known.shape)
        down, across = (max(margin, _LEAST_MARGIN) for margin in margins)
        wanted = known.grown(down, across, whole)
        if current:
            down, across = (_CLEARANCE * side for side in current.shape)
            holds = Frame.round([current, known.grown(down, across, whole)]) == current
            if holds and current.area <= _LOOSEST * wanted.area:
                return current
        return wanted


def checked_points(points: Any, whole: Frame) -> Array:
    """(n, 2) pixels from a point, a list of points, or a list of points and strokes."""
    try:
        found = np.reshape(_flattened(() if points is None else points), (-1, 2))
    except TypeError, ValueError, LookupError, RecursionError:
        raise OptionError(f"{points!r:.60} is not a list of (x, y) points.") from None
    for x, y in found[~((found >= 0) & (found < whole[2:])).all(axis=1)]:
        raise OptionError(
            f"the point ({x:g}, {y:g}) lies outside the {whole.right}×{whole.bottom} picture: "
            "points are (x, y) in the upright picture."
        )
    _refuse_shares(found, whole)
    return found.astype(np.int64)


def _refuse_shares(places: Array, whole: Frame) -> None:
    if (places <= 1).all() and (places % 1).any() and min(whole.shape) > 2:
        raise OptionError("places are in pixels: multiply shares by the width and the height.")


def _flattened(points: Any) -> list[float]:
    if len(points) == 2 and not hasattr(points[0], "__len__"):
        return [float(each) for each in points]
    return [value for each in points for value in _flattened(each)]


def _is_among(points: Array, others: Array) -> Array:
    return np.isin(points @ (1, 1 << 32), others @ (1, 1 << 32))


def _checked_box(box: Any, whole: Frame) -> Frame:
    """What reaches past the picture is cut off, as a detector's box often does."""
    try:
        left, top, right, bottom = np.asarray(box, float).reshape(4)
    except TypeError, ValueError:
        raise OptionError(
            f"the box is {box!r:.60}, but it must be (left, top, right, bottom)."
        ) from None
    if not (max(left, 0) < min(right, whole.right) and max(top, 0) < min(bottom, whole.bottom)):
        raise OptionError(
            f"the box ({left:g}, {top:g}, {right:g}, {bottom:g}) holds nothing of the "
            f"{whole.right}×{whole.bottom} picture: it must be (left, top, right, bottom)."
        )
    _refuse_shares(np.array([left, top, right, bottom]), whole)
    corners = np.r_[np.floor([left, top]), np.ceil([right, bottom])].clip(0, whole[2:] * 2)
    return Frame(*corners.astype(int).tolist())
