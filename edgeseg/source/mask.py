"""Which pixels take part, at one bit a pixel."""

from collections.abc import Callable

import numpy as np

from edgeseg.caching import cached_property
from edgeseg.cost import Shape
from edgeseg.errors import ImageError
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, Array, U8x2
from edgeseg.source.pixels import strip_pixels, strips

_STRIP_PIXELS = 1 << 18


class Mask:
    """An upright mask. In `bits`, pixel x of a row is bit x % 8 of byte x // 8."""

    def __init__(self, shape: Shape, bits: Array) -> None:
        self.shape, self.bits = shape, bits

    @classmethod
    def pack(
        cls, shape: Shape, inside: Callable[[slice], Array], within: "Mask | None" = None
    ) -> "Mask | None":
        """The mask whose rows `inside` gives, cut to `within`. None if it leaves nothing out."""
        bits = np.empty((shape[0], -(-shape[1] // 8)), np.uint8)
        for rows in strips(shape, _STRIP_PIXELS):
            bits[rows] = np.packbits(np.ascontiguousarray(inside(rows)), axis=1, bitorder="little")
        if within:
            bits &= within.bits
        whole_row = np.packbits(np.ones(shape[1], bool), bitorder="little")
        return None if np.array_equal(bits.min(axis=0), whole_row) else cls(shape, bits)

    @classmethod
    def of(cls, mask: object, shape: Shape) -> "Mask | None":
        """The user's `mask=`, checked against the upright picture."""
        if mask is None:
            return None
        array = np.asarray(mask)
        if array.shape != shape or array.dtype.kind not in "biu":
            raise ImageError(
                f"the mask is {array.dtype} with shape {array.shape}, but it must be boolean with "
                f"the upright image's shape {shape}: resize it, or compare it with a threshold."
            )
        return cls.pack(shape, lambda rows: array[rows].astype(bool, copy=False))

    @staticmethod
    def memory_bytes(shape: Shape) -> int:
        """What a mask of this shape holds, and needs to be packed or read."""
        return shape[0] * (shape[1] // 8 + 1) + 2 * strip_pixels(shape, _STRIP_PIXELS)

    @staticmethod
    def most_runs(shape: Shape) -> int:
        """`runs` for a checkerboard."""
        return shape[0] * ((shape[1] + 1) // 2)

    @cached_property
    def runs(self) -> int:
        """How many horizontal stretches of pixels are inside."""
        total = 0
        for rows in strips(self.bits.shape[:2], _STRIP_PIXELS // 4):
            bits = self.bits[rows]
            left = bits << 1
            left[:, 1:] |= bits[:, :-1] >> 7
            total += int(np.bitwise_count(bits & ~left).sum())
        return total

    def read(self, rows: slice) -> Array:
        """Those rows as booleans."""
        return np.unpackbits(self.bits[rows], 1, self.shape[1], "little").view(bool)

    def strips(self) -> list[slice]:
        """Ranges of rows that are cheap to `read`."""
        return list(strips(self.shape, _STRIP_PIXELS))

    def hide(self, ys: Array, xs: Array, spread: int, colours: Array) -> None:
        """Blacken the samples (see `Pixels.sample`) that a pixel outside the mask has touched."""
        _hide(self.bits, self.shape[1], ys, xs, spread, colours)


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
