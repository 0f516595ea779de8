"""Maps that lie over a part of the picture, at any resolution."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Shape
from edgeseg.native.arrays import Array


class Frame(NamedTuple):
    """A box in the picture's pixels, as users give one."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def whole(cls, shape: Sequence[int]) -> Frame:
        return cls(0, 0, shape[1], shape[0])

    @classmethod
    def round(cls, frames: list[Frame]) -> Frame:
        """The smallest that holds them all."""
        lefts, tops, rights, bottoms = zip(*frames, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def shape(self) -> Shape:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def overlap(self, other: Frame) -> Frame | None:
        both = self.grown(0, 0, other)
        return both if min(both.shape) > 0 else None

    def inside(self, outer: Frame) -> Frame:
        """The same place, counted from another frame's corner."""
        return Frame(*(own - start for own, start in zip(self, outer[:2] * 2, strict=True)))

    def grown(self, down: float, across: float, within: Frame) -> Frame:
        """With that much more on each side, as far as there is room."""
        down, across = round(down), round(across)
        return Frame(
            max(self.left - across, within.left),
            max(self.top - down, within.top),
            min(self.right + across, within.right),
            min(self.bottom + down, within.bottom),
        )


class Sketch(NamedTuple):
    """Values, mostly from 0 to 1, that are stretched over a frame. Outside it they are 0."""

    values: Array
    frame: Frame

    def seen_in(self, frame: Frame, shape: tuple[int, ...]) -> Array:
        """Float32: the values under the cells of another grid."""
        if (frame, shape) == (self.frame, self.values.shape):
            return self.values.astype(np.float32, copy=False)
        seen = self.values
        for axis, (own, other) in enumerate(zip(self.frame.slices, frame.slices, strict=True)):
            step = (other.stop - other.start) / shape[axis]
            places = other.start - own.start + (np.arange(shape[axis]) + 0.5) * step
            shares = places / (own.stop - own.start)
            seen = seen.take((shares * seen.shape[axis]).astype(int), axis, mode="clip")
            seen.swapaxes(0, axis)[(shares < 0) | (shares >= 1)] = 0
        return seen.astype(np.float32, copy=False)

    def extent(self) -> Frame | None:
        """The frame round the floats above a half, or other values above 0, if there are any."""
        inside, (height, width) = self.values, self.frame.shape
        inside = inside > 0.5 if inside.dtype.kind == "f" else inside
        rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
        if not rows.size:
            return None
        (down, across), (left, top, _, _) = inside.shape, self.frame
        return Frame(
            left + int(columns[0]) * width // across,
            top + int(rows[0]) * height // down,
            left - (-int(columns[-1] + 1) * width // across),
            top - (-int(rows[-1] + 1) * height // down),
        )
