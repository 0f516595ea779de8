"""Any strided uint8 view as one flat run of bytes, so that one kernel serves every layout."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, Array, ConstU8, U8x2
from edgeseg.native.casts import signed, unsigned


def byte_span(view: Array) -> tuple[Array, int]:
    """All the bytes from a view's lowest address to its highest, and where element 0 is in them."""
    reach = [(size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True)]
    ascending = view[tuple(slice(None, None, -1 if step < 0 else 1) for step in reach)]
    length = sum(map(abs, reach)) + 1
    return as_strided(ascending, (length,), (1,), writeable=False), -sum(min(r, 0) for r in reach)


class ByteImage(NamedTuple):
    """An (H, W, 3) uint8 view with any strides, which kernels read in place."""

    span: ConstU8
    origin: int
    row_stride: int
    pixel_stride: int
    channel_stride: int
    height: int
    width: int

    @classmethod
    def of(cls, view: Array) -> ByteImage:
        return cls._make((*byte_span(view), *view.strides, *view.shape[:2]))

    def sample(self, ys: Array, xs: Array, spread: int, colours: Array, rows: slice) -> None:
        """`Pixels.sample` for the points in `rows` of a picture, where this view starts."""
        _sample(self, rows.start, rows.stop, ys, xs, spread, colours)


@kernel
def _sample(
    image: ByteImage, top: int, bottom: int, ys: I32, xs: I32, spread: int, colours: U8x2
) -> None:
    if image.channel_stride == 1:  # with a constant, the compiler loads the channels together
        _sample_by(image, signed(1), (top, bottom), ys, xs, spread, colours)
    else:
        _sample_by(image, image.channel_stride, (top, bottom), ys, xs, spread, colours)


@helper
def _sample_by(
    image: ByteImage,
    channel_stride: int,
    rows: tuple[int, int],
    ys: I32,
    xs: I32,
    spread: int,
    colours: U8x2,
) -> None:
    span, origin, row_stride, pixel_stride, _, height, width = image
    (top, bottom), packed = rows, colours.view(np.uint32)
    for point in range(ys.size):
        if not top <= ys[point] < bottom:
            continue
        y, x = ys[point] - top, xs[point]
        at = origin + y * row_stride + x * pixel_stride
        colour = _pixel(span, at, channel_stride)
        if spread:
            down, right = min(spread, height - 1 - y), min(spread, width - 1 - x)
            other = _pixel(span, at + down * row_stride + right * pixel_stride, channel_stride)
            colour = (colour & other) + ((colour ^ other) >> 1 & 0x7F7F7F)  # three means at once
        packed[point, 0] = colour


@helper
def _pixel(span: ConstU8, at: int, channel_stride: int) -> int:
    """The three channels as the low bytes of one number."""
    colour = 0
    for channel in range(3):
        colour |= signed(span[unsigned(at + channel * channel_stride)]) << 8 * channel
    return colour
