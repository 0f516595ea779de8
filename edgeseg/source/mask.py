"""Which pixels take part, at one bit a pixel."""

import functools
from collections.abc import Callable

import numpy as np

from edgeseg.cost import Shape
from edgeseg.errors import ImageError
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, Array, I64x2, U8x2
from edgeseg.source.pixels import Box, shape_of, strip_pixels, strips
from edgeseg.source.softness import HALF, is_soft

PACKED_AT_ONCE = 1 << 18
_FAINT = 16  # alpha is unseen up to the picture's highest over this


class Mask:
    """An upright mask. In `bits`, pixel x of a row is bit x % 8 of byte x // 8.

    Rows are padded with at least one 0 to whole 64-bit words, so that every run ends inside them.
    """

    dtype = np.dtype(bool)

    def __init__(self, shape: Shape, bits: Array) -> None:
        self.shape, self.bits = shape, bits

    @classmethod
    def pack(
        cls, shape: Shape, inside: Callable[[slice], Array], within: Mask | None = None
    ) -> Mask | None:
        """The mask whose rows `inside` gives, cut to `within`. None if it leaves nothing out."""
        bits, used = np.zeros((shape[0], _row_bytes(shape)), np.uint8), -(-shape[1] // 8)
        for rows in strips(shape, PACKED_AT_ONCE):
            bits[rows, :used] = np.packbits(np.ascontiguousarray(inside(rows)), 1, "little")
        if within:
            bits &= within.bits
        whole_row = np.packbits(np.ones(shape[1], bool), bitorder="little")
        return None if np.array_equal(bits.min(axis=0)[:used], whole_row) else cls(shape, bits)

    @classmethod
    def visible(
        cls, shape: Shape, alpha: Callable[[slice], Array], within: Mask | None
    ) -> Mask | None:
        """The pixels that show. Cut-outs have strays of an alpha too faint to see."""
        peak, middle = 0, slice(shape[0] // 2, shape[0] // 2 + 1)
        for rows in (middle, *strips(shape)):
            block = alpha(rows)
            if within:
                block = block[within.read(rows)]
            peak = max(peak, np.fmax.reduce(block, axis=None, initial=0).item())
            if block.dtype.kind == "u" and peak == np.iinfo(block.dtype).max:
                break
        faint = peak / _FAINT if isinstance(peak, float) else peak // _FAINT
        return cls.pack(shape, lambda rows: alpha(rows) > faint, within)

    @classmethod
    def of(cls, mask: Mask | Array | None, shape: Shape) -> Mask | None:
        """The user's `mask=`, checked against the upright picture."""
        if mask is None:
            return None
        if mask.shape != shape or mask.dtype.kind not in "biu":
            raise ImageError(
                f"the mask is {mask.dtype} with shape {mask.shape}, but it must be boolean with "
                f"the upright image's shape {shape}: resize it, or compare it with a threshold."
            )
        if isinstance(mask, Mask):
            return mask
        if mask.dtype == np.uint8 and is_soft(mask.__getitem__, shape):
            return cls.pack(shape, lambda rows: mask[rows] > HALF)
        return cls.pack(shape, lambda rows: mask[rows].astype(bool, copy=False))

    @staticmethod
    def memory_bytes(shape: Shape) -> int:
        """What a mask of this shape holds, and needs to be packed or read."""
        return shape[0] * _row_bytes(shape) + 2 * strip_pixels(shape, PACKED_AT_ONCE)

    @functools.cached_property
    def runs(self) -> int:
        """How many horizontal stretches of pixels are inside."""
        return _count_ends(self.bits.view(np.int64)) // 2

    @property
    def about_area(self) -> int:
        """The pixels inside, and some beside them."""
        return 8 * int(np.count_nonzero(self.bits))

    def box(self) -> Box | None:
        """The rows and columns that hold the mask and one pixel round it. None if it is empty."""
        words = self.bits.view(np.uint64)
        columns = np.unpackbits(np.bitwise_or.reduce(words).view(np.uint8), bitorder="little")
        found = np.flatnonzero(words.max(axis=1)), np.flatnonzero(columns)
        if not self.runs:
            return None
        down, across = (
            slice(max(int(at[0]) - 1, 0), min(int(at[-1]) + 2, side))
            for at, side in zip(found, self.shape, strict=True)
        )
        return down, across

    def cropped(self, box: Box) -> Mask | None:
        """The part in a box."""
        rows_in_box = Mask(self.shape, self.bits[box[0]])
        return Mask.pack(shape_of(box), lambda rows: rows_in_box.read(rows, box[1]))

    def areas(self, working: Shape) -> Array:
        """(h, w) int64: how much of each working cell is inside, where a whole one is H × W."""
        areas = np.zeros((working[0], working[1] + 2), np.int64)
        _add_ends(self.bits.view(np.int64), self.shape[1], areas)
        return areas[:, :-2].cumsum(axis=1)

    def read(self, rows: slice | Array, columns: slice = slice(None)) -> Array:
        """Those rows as booleans."""
        left, right, _ = columns.indices(self.shape[1])
        bits = np.unpackbits(self.bits[rows, left // 8 :], 1, right - left // 8 * 8, "little")
        return bits[:, left % 8 :].view(bool)

    def hide(self, ys: Array, xs: Array, spread: int, colours: Array) -> None:
        """Blacken the samples (see `Pixels.sample`) that a pixel outside the mask has touched."""
        _hide(self.bits, self.shape[1], ys, xs, spread, colours)


def _row_bytes(shape: Shape) -> int:
    return 8 * (shape[1] // 64 + 1)


@helper
def _ends(words: I64x2, y: int, word: int) -> int:
    """A bit for each of 64 pixels that differs from the one to its left."""
    carried = words[y, word - 1] >> 63 & 1 if word else 0
    return words[y, word] ^ (words[y, word] << 1 | carried)


@kernel
def _count_ends(words: I64x2) -> int:
    count = 0
    for y in range(words.shape[0]):
        for word in range(words.shape[1]):
            ends = _ends(words, y, word)
            while ends:
                count, ends = count + 1, ends & (ends - 1)
    return count


@kernel
def _add_ends(words: I64x2, width: int, changes: I64x2) -> None:
    """Each end of a run changes the area of its own cell in part, and of all later ones in full."""
    height, rows, columns = words.shape[0], changes.shape[0], changes.shape[1] - 2
    for y in range(height):
        row = y * rows // height
        upper = min(rows, (row + 1) * height - y * rows)  # the rest lies in the next row of cells
        for word in range(words.shape[1]):
            ends = _ends(words, y, word)
            for bit in range(64 if ends else 0):
                if ends >> bit & 1:
                    sign = 2 * (words[y, word] >> bit & 1) - 1
                    column, before = divmod((64 * word + bit) * columns, width)
                    for target, weight in ((row, upper), (min(row + 1, rows - 1), rows - upper)):
                        changes[target, column] += sign * weight * (width - before)
                        changes[target, column + 1] += sign * weight * before


@helper
def is_inside(bits: U8x2, y: int, x: int) -> int:
    """1 or 0."""
    return (bits[y, x >> 3] >> (x & 7)) & 1


@kernel
def _hide(bits: U8x2, width: int, ys: I32, xs: I32, spread: int, colours: U8x2) -> None:
    for point in range(ys.size):
        top, left = ys[point], xs[point]
        visible = is_inside(bits, top, left)
        if spread:
            bottom, right = min(top + spread, bits.shape[0] - 1), min(left + spread, width - 1)
            visible &= is_inside(bits, bottom, right)
        if not visible:
            colours[point, 0] = colours[point, 1] = colours[point, 2] = 0
