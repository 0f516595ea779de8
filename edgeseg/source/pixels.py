"""The one way that the stages read a picture: upright 8-bit RGB, by strips or at points."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from edgeseg.cost import Shape
from edgeseg.native.arrays import Array
from edgeseg.source.strided import ByteImage

STRIP_PIXELS = 1 << 16  # small enough to convert inside the CPU's cache
POINTS_AT_ONCE = 1 << 13
WIDEST_SPREAD = 16  # the cascade samples no wider, which bounds the rows read past a strip
Box = tuple[slice, slice]  # rows and columns


def shape_of(box: Box) -> Shape:
    """A box's height and width."""
    return box[0].stop - box[0].start, box[1].stop - box[1].start


def strips(shape: Shape, pixels: int = STRIP_PIXELS) -> Iterator[slice]:
    """Ranges of rows that cover a picture, each of about `pixels` and at least one row."""
    height, width = shape
    rows = max(1, pixels // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def strip_pixels(shape: Shape, pixels: int = STRIP_PIXELS) -> int:
    """The most pixels in one of those strips."""
    return min(max(pixels, shape[1]), shape[0] * shape[1])


class Pixels(ABC):
    """A picture, converted piece by piece as it is read, so that no full-size copy is made."""

    shape: Shape
    strip_pixels = STRIP_PIXELS  # how many are converted at once

    @abstractmethod
    def read(self, rows: slice) -> Array:
        """Those rows as (n, W, 3) uint8 with any strides. The caller doesn't write to them."""

    def blocks(self, top: int = 0, bottom: int | None = None) -> Iterator[tuple[slice, Array]]:
        """Those rows, or else all, in blocks as large as reading them allows."""
        return ((rows, self.read(rows)) for rows in self._strips(top, bottom or self.shape[0]))

    def sample(self, ys: Array, xs: Array, spread: int, colours: Array) -> None:
        """Fill the first three of the four columns of `colours` for the int32 points (ys, xs).

        A point's colour is the mean, rounded down, of its pixel and the one `spread` further down
        and right, or as far as the picture goes. Points come roughly top to bottom.
        """
        for rows in self._strips(int(ys.min()), int(ys.max()) + 1):
            block = self.read(slice(rows.start, min(rows.stop + spread, self.shape[0])))
            ByteImage.of(block).sample(ys, xs, spread, colours, rows)

    def cropped(self, box: Box) -> Pixels:
        """The part in a box."""
        return _CroppedPixels(self, box)

    def _strips(self, top: int, bottom: int) -> Iterator[slice]:
        for rows in strips((bottom - top, self.shape[1]), self.strip_pixels):
            yield slice(top + rows.start, top + rows.stop)


class _CroppedPixels(Pixels):
    def __init__(self, whole: Pixels, box: Box) -> None:
        self.shape, self._whole, (rows, self._columns) = shape_of(box), whole, box
        self._top = rows.start
        self.strip_pixels = whole.strip_pixels * self.shape[1] // whole.shape[1]

    def read(self, rows: slice) -> Array:
        block = self._whole.read(slice(self._top + rows.start, self._top + rows.stop))
        return block[:, self._columns]

    def sample(self, ys: Array, xs: Array, spread: int, colours: Array) -> None:
        self._whole.sample(ys + self._top, xs + self._columns.start, spread, colours)


class RandomAccessPixels(Pixels):
    """A picture whose single pixels are cheap to reach."""

    @abstractmethod
    def at(self, ys: Array, xs: Array) -> Array:
        """The (n, 3) uint8 colours at those points."""

    def sample(self, ys: Array, xs: Array, spread: int, colours: Array) -> None:
        for start in range(0, ys.size, POINTS_AT_ONCE):
            batch = slice(start, start + POINTS_AT_ONCE)
            top, left = ys[batch], xs[batch]
            found = self.at(top, left)
            if spread:
                bottom = np.minimum(top + spread, self.shape[0] - 1)
                right = np.minimum(left + spread, self.shape[1] - 1)
                found = (found.astype(np.uint16) + self.at(bottom, right)) >> 1
            colours[batch, :3] = found


class BytePixels(Pixels):
    """An (H, W, 3) uint8 view, which needs no conversion."""

    def __init__(self, view: Array) -> None:
        self.shape = view.shape[0], view.shape[1]
        self._view = view
        self._bytes = ByteImage.of(view)

    def read(self, rows: slice) -> Array:
        return self._view[rows]

    def blocks(self, top: int = 0, bottom: int | None = None) -> Iterator[tuple[slice, Array]]:
        yield slice(top, bottom or self.shape[0]), self._view[top:bottom]

    def cropped(self, box: Box) -> Pixels:
        return BytePixels(self._view[box])

    def sample(self, ys: Array, xs: Array, spread: int, colours: Array) -> None:
        self._bytes.sample(ys, xs, spread, colours, slice(0, self.shape[0]))


def nearest_indices(small: int, full: int, cell: int = 1) -> Array:
    """For each cell of `cell` pixels along `full`, the one of `small` cells under its centre."""
    centres_twice = np.arange(cell, 2 * full + cell, 2 * cell)
    return np.minimum(centres_twice * small // (2 * full), small - 1).astype(np.int32)


def as_three_channels(block: Array) -> Array:
    """Grey (..., 1) as (..., 3) without a copy; colour as it is."""
    return block if block.shape[-1] == 3 else np.broadcast_to(block, (*block.shape[:-1], 3))
