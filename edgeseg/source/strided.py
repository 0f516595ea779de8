"""Any strided uint8 view as one flat run of bytes, so that one kernel serves every layout."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from edgeseg.native import kernel
from edgeseg.native.arrays import I32, Array, ConstU8, U8x2


def byte_span(view: Array) -> tuple[Array, int]:
    """All the bytes from a view's lowest address to its highest, and where element 0 is in them."""
    reach = [(size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True)]
    ascending = view[tuple(slice(None, None, -1 if step < 0 else 1) for step in reach)]
    length = sum(map(abs, reach)) + 1
    return as_strided(ascending, (length,), (1,), writeable=False), -sum(min(r, 0) for r in reach)


class ByteImage:
    """An (H, W, 3) uint8 view with any strides, read in place."""

    def __init__(self, view: Array) -> None:
        self._layout = (*byte_span(view), *view.strides, *view.shape[:2])

    def sample(self, ys: Array, xs: Array, spread: int, colours: Array) -> None:
        """See `Pixels.sample`."""
        _sample(*self._layout, ys, xs, spread, colours)  # type: ignore[call-arg]


@kernel
def _sample(
    span: ConstU8,
    origin: int,
    row_stride: int,
    pixel_stride: int,
    channel_stride: int,
    height: int,
    width: int,
    ys: I32,
    xs: I32,
    spread: int,
    colours: U8x2,
) -> None:
    if spread == 0:
        for point in range(ys.size):
            at = origin + ys[point] * row_stride + xs[point] * pixel_stride
            for channel in range(3):
                colours[point, channel] = span[np.uint64(at + channel * channel_stride)]
        return
    for point in range(ys.size):
        at = origin + ys[point] * row_stride + xs[point] * pixel_stride
        down = min(spread, height - 1 - ys[point]) * row_stride
        right = min(spread, width - 1 - xs[point]) * pixel_stride
        for channel in range(3):
            total = 2
            for offset in (0, right, down, down + right):
                total += span[np.uint64(at + offset + channel * channel_stride)]
            colours[point, channel] = total >> 2
