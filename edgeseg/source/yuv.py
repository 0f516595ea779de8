"""Planar YUV 4:2:0 camera frames, read in place."""

import numpy as np

from edgeseg.cost import Cost
from edgeseg.errors import ImageError
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, U8, Array, ConstU8, U8x2, U8x3
from edgeseg.source.header import Decoding, Header, Picture, Source, checked_shape
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import RandomAccessPixels, strip_pixels
from edgeseg.source.strided import byte_span

_SECONDS_PER_PIXEL = 0.5e-9


class YuvSource(Source):
    """A (height × 3/2, stride) uint8 frame: the Y plane, then U and V at half size.

    `width` is the picture's, where the camera pads its rows.
    """

    def __init__(self, image: object, mask: object, width: int | None = None) -> None:
        frame = np.asarray(image)
        if frame.dtype != np.uint8 or frame.ndim != 2 or frame.shape[0] % 3 or frame.shape[1] % 2:
            raise ImageError(
                f"the frame is {frame.dtype} with shape {frame.shape}, but YUV420 is uint8 with "
                "shape (height × 3/2, stride), height and stride both even: check the format."
            )
        width = frame.shape[1] if width is None else width
        shape = checked_shape(frame.shape[0] * 2 // 3, width, "the frame")
        if width > frame.shape[1] or frame.strides[1] != 1:
            raise ImageError(
                f"the frame needs rows of at least {width} adjacent bytes, but has "
                f"{frame.shape[1]} that lie {frame.strides[1]} apart: pass it as it was captured."
            )
        self._frame, self._mask = frame, Mask.of(mask, shape)
        kept = Mask.memory_bytes(shape) if mask is not None else 0
        self.header = Header(
            shape,
            (Decoding(1, Cost(0, shape[0] * width * _SECONDS_PER_PIXEL, kept)),),
            reading_bytes=8 * strip_pixels(shape),
            mask_runs=self._mask.runs if self._mask else None,
        )

    def open(self, shrink: int = 1) -> Picture:
        return Picture(_YuvPixels(self._frame, *self.header.shape), self._mask)


class _YuvPixels(RandomAccessPixels):
    def __init__(self, frame: Array, height: int, width: int) -> None:
        self.shape = height, width
        self._span, origin = byte_span(frame)
        # Where each picture row's Y, U and V start. A row of the frame holds two of U or V.
        rows = np.arange(height)
        half_rows = np.stack([2 * rows, 2 * height + rows // 2, 5 * height // 2 + rows // 2])
        starts = origin + half_rows // 2 * frame.strides[0] + half_rows % 2 * (frame.shape[1] // 2)
        self._starts = starts.T.astype(np.int32, order="C").reshape(-1)

    def read(self, rows: slice) -> Array:
        starts = self._starts[3 * rows.start : 3 * rows.stop]
        planes = np.empty((3, starts.size // 3, self.shape[1]), np.uint8)
        _convert_rows(self._span, starts, np.empty((2, self.shape[1] + 1), np.uint8), planes)
        return planes.transpose(1, 2, 0)

    def at(self, ys: Array, xs: Array) -> Array:
        colours = np.empty((ys.size, 3), np.uint8)
        _convert_points(self._span, self._starts, ys, xs, colours)
        return colours


@helper
def _to_rgb(luma: int, u: int, v: int) -> tuple[int, int, int]:
    """Full-range BT.601. A limited-range frame loses a little contrast, and nothing clips."""
    blueness, redness = u - 128, v - 128
    return (
        _clipped(luma + ((359 * redness + 128) >> 8)),
        _clipped(luma - ((88 * blueness + 183 * redness + 128) >> 8)),
        _clipped(luma + ((454 * blueness + 128) >> 8)),
    )


@helper
def _clipped(value: int) -> int:
    return min(max(np.int32(value), np.int32(0)), np.int32(255))  # type: ignore[return-value]


@helper
def _double(half: ConstU8, full: U8) -> None:
    for x in range(full.size // 2):
        full[2 * x] = full[2 * x + 1] = half[x]


@kernel
def _convert_rows(span: ConstU8, starts: I32, chroma: U8x2, planes: U8x3) -> None:
    for y in range(planes.shape[1]):
        luma, u, v = span[starts[3 * y] :], chroma[0], chroma[1]
        _double(span[starts[3 * y + 1] :], u)
        _double(span[starts[3 * y + 2] :], v)
        red, green, blue = planes[0, y], planes[1, y], planes[2, y]
        for x in range(red.size):
            red[x], green[x], blue[x] = _to_rgb(luma[x], u[x], v[x])


@kernel
def _convert_points(span: ConstU8, starts: I32, ys: I32, xs: I32, colours: U8x2) -> None:
    for point in range(ys.size):
        row, x = starts[3 * ys[point] :], xs[point]
        colours[point, 0], colours[point, 1], colours[point, 2] = _to_rgb(
            span[row[0] + x], span[row[1] + x // 2], span[row[2] + x // 2]
        )
