"""YUV camera frames, read in place."""

import re
from numbers import Integral
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.errors import ImageError, OptionError, unknown_name
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, U8, Array, ConstU8, U8x2, U8x3
from edgeseg.source.header import Decoding, Header, Picture, Source, checked_shape
from edgeseg.source.levels import sampled
from edgeseg.source.pixels import RandomAccessPixels, strip_pixels
from edgeseg.source.strided import byte_span

_SECONDS_PER_PIXEL = 0.5e-9
_FRACTION_BITS = 12
# Video keeps luma in 16..235, but for a little ringing. More than this share beyond is no video.
_VIDEO_LUMA, _STRAY_SHARE = (8, 243), 0.01


class _Layout(NamedTuple):
    """The bytes from one sample of a row to the next, and which of a group comes first."""

    luma_step: int
    chroma_step: int
    order: str


FORMATS = {
    **dict.fromkeys(("YUV420", "I420", "IYUV", "YU12"), _Layout(1, 1, "UV")),
    **dict.fromkeys(("YVU420", "YV12"), _Layout(1, 1, "VU")),
    "NV12": _Layout(1, 2, "UV"),
    "NV21": _Layout(1, 2, "VU"),
    **{order: _Layout(2, 4, order) for order in ("YUYV", "YVYU", "UYVY", "VYUY")},
    "YUY2": _Layout(2, 4, "YUYV"),
}


class _ColourSpace(NamedTuple):
    """The shares of red and blue in luma, and whether the samples fill 0..255."""

    red: float
    blue: float
    is_full: bool

    def matrix(self) -> Array:
        """Black, then in fixed point: luma's gain, V in red, U and V in green, and U in blue."""
        black, luma, chroma = (0, 1.0, 1.0) if self.is_full else (16, 255 / 219, 255 / 224)
        to_red, to_blue = 2 * (1 - self.red) * chroma, 2 * (1 - self.blue) * chroma
        green = 1 - self.red - self.blue
        gains = luma, to_red, to_blue * self.blue / green, to_red * self.red / green, to_blue
        return np.array([black, *(round(gain * 2**_FRACTION_BITS) for gain in gains)], np.int32)


_SPACES = {
    **dict.fromkeys(("SYCC", "JPEG"), _ColourSpace(0.299, 0.114, True)),
    **dict.fromkeys(("SMPTE170M", "BT601", "REC601"), _ColourSpace(0.299, 0.114, False)),
    **dict.fromkeys(("REC709", "BT709"), _ColourSpace(0.2126, 0.0722, False)),
    **dict.fromkeys(("REC709FULL", "BT709FULL"), _ColourSpace(0.2126, 0.0722, True)),
}


def is_yuv(channels: object) -> bool:
    """Whether `channels` names one of these formats, with or without a colour space."""
    return _names(channels)[0] in FORMATS


def check_width(width: object, channels: object) -> None:
    """Refuse a user's `width=` that has no meaning."""
    if width is not None and not (isinstance(width, Integral) and is_yuv(channels)):
        raise OptionError(
            f'width={width!r} must be a whole number, and is for channels="YUV420" and the other '
            "YUV formats: crop other frames with frame[:, :width], which copies nothing."
        )


class YuvSource(Source):
    """A uint8 frame. `width` is the picture's, where the camera pads its rows."""

    def __init__(self, frame: Array, channels: str, width: int | None) -> None:
        name, space = _names(channels)
        if space and space not in _SPACES:
            raise unknown_name("colour space", space, _SPACES)
        self._layout, self._space = FORMATS[name], _SPACES.get(space)
        self._frame = _rows_of_bytes(frame, name)
        rows, stride = len(frame), self._frame.shape[1] // self._layout.luma_step
        height = rows * 2 // 3 if self._layout.luma_step == 1 else rows
        shape = checked_shape(height, stride if width is None else int(width), "the frame")
        if shape[1] > stride:
            raise ImageError(f"width is {width}, but the frame's rows hold only {stride} pixels.")
        decoding = Decoding(1, Cost(0, height * shape[1] * _SECONDS_PER_PIXEL))
        self.header = Header(shape, (decoding,), 8 * strip_pixels(shape))

    def open(self, shrink: int = 1) -> Picture:
        space = self._space or self._likely_space()
        return Picture(_YuvPixels(self._frame, self.header.shape, self._layout, space), self._mask)

    def _likely_space(self) -> _ColourSpace:
        """What cameras use for video of this size, unless the samples show that it is no video."""
        height, width = self.header.shape
        step, _, order = self._layout
        plane = self._frame[:height, max(order.find("Y"), 0) :: step][:, :width, None]
        luma = plane[:: -(-height // 96), :: -(-width // 96)]  # far quicker than `sampled`
        if self._mask:
            luma = sampled(plane.__getitem__, (height, width), self._mask)
        if np.count_nonzero(luma != luma.clip(*_VIDEO_LUMA)) > _STRAY_SHARE * luma.size:
            return _SPACES["SYCC"]
        return _SPACES["REC709" if width >= 1280 and height >= 720 else "SMPTE170M"]


def _names(channels: object) -> tuple[str, str]:
    """The format and the colour space: "nv12 Rec. 709" gives "NV12" and "REC709"."""
    name, *space = re.split(r"[\W_]+", str(channels).strip().upper())
    return name, "".join(space)


def _rows_of_bytes(frame: Array, name: str) -> Array:
    is_packed = FORMATS[name].luma_step == 2
    rows = frame
    if is_packed and frame.shape[2:] == (2,) and frame.strides[1:] == (2, 1):
        rows = frame.reshape(len(frame), 2 * frame.shape[1])
    multiples = (1, 4) if is_packed else (3, 2)
    if rows.dtype != np.uint8 or rows.ndim != 2 or np.mod(rows.shape, multiples).any():
        needed = "(height, stride, 2), the stride" if is_packed else "(height × 3/2, stride), both"
        raise ImageError(
            f"the frame is {frame.dtype} with shape {frame.shape}, but {name} is uint8 with shape "
            f"{needed} even: check the format, and pass the frame as it was captured."
        )
    if rows.strides[1] != 1:
        raise ImageError(
            f"the frame needs rows of adjacent bytes, but they lie {rows.strides[1]} apart: pass "
            "it as it was captured."
        )
    return rows


class _Frame(NamedTuple):
    span: ConstU8
    starts: I32  # where each picture row's Y, U and V start
    luma_step: int
    chroma_step: int
    gains: I32


class _YuvPixels(RandomAccessPixels):
    def __init__(self, frame: Array, shape: Shape, layout: _Layout, space: _ColourSpace) -> None:
        self.shape = shape
        span, origin = byte_span(frame)
        height, rows, stride = shape[0], np.arange(shape[0]), frame.strides[0]
        u, v = layout.order.index("U"), layout.order.index("V")
        if layout.luma_step == 2:
            starts = [rows * stride + at for at in (layout.order.index("Y"), u, v)]
        elif layout.chroma_step == 2:
            starts = [rows * stride, *((height + rows // 2) * stride + at for at in (u, v))]
        else:  # a row of the frame holds two of U or V
            halves = (2 * height + plane * height // 2 + rows // 2 for plane in (u, v))
            half = frame.shape[1] // 2
            starts = [rows * stride, *(at // 2 * stride + at % 2 * half for at in halves)]
        table = (origin + np.column_stack(starts)).astype(np.int32).reshape(-1)
        self._frame = _Frame(span, table, layout.luma_step, layout.chroma_step, space.matrix())

    def read(self, rows: slice) -> Array:
        starts = self._frame.starts[3 * rows.start : 3 * rows.stop]
        planes = np.empty((3, starts.size // 3, self.shape[1]), np.uint8)
        lines = np.empty((3, self.shape[1] + 1), np.uint8)
        _convert_rows(self._frame._replace(starts=starts), lines, planes)
        return planes.transpose(1, 2, 0)

    def at(self, ys: Array, xs: Array) -> Array:
        colours = np.empty((ys.size, 3), np.uint8)
        _convert_points(self._frame, ys, xs, colours)
        return colours


@helper
def _to_rgb(luma: int, u: int, v: int, matrix: tuple[int, ...]) -> tuple[int, int, int]:
    black, gain, v_in_red, u_in_green, v_in_green, u_in_blue = matrix
    grey, blueness, redness = gain * (luma - black) + (1 << _FRACTION_BITS - 1), u - 128, v - 128
    return (
        _level(grey + v_in_red * redness),
        _level(grey - u_in_green * blueness - v_in_green * redness),
        _level(grey + u_in_blue * blueness),
    )


@helper
def _level(fixed: int) -> int:
    value = np.int32(np.int32(fixed) >> _FRACTION_BITS)  # 32 bits throughout, for the vector units
    return min(max(value, np.int32(0)), np.int32(255))  # type: ignore[return-value]


@helper
def _unpacked(matrix: I32) -> tuple[int, ...]:
    return matrix[0], matrix[1], matrix[2], matrix[3], matrix[4], matrix[5]


@helper
def _double(half: ConstU8, step: int, full: U8) -> None:
    for x in range(full.size // 2):
        full[2 * x] = full[2 * x + 1] = half[step * x]


@kernel
def _convert_rows(frame: _Frame, lines: U8x2, planes: U8x3) -> None:
    span, starts, luma_step, step, gains = frame
    matrix, luma, u, v = _unpacked(gains), lines[0], lines[1], lines[2]
    for y in range(planes.shape[1]):
        for channel in (1, 2):
            half, full = span[starts[3 * y + channel] :], lines[channel]
            if step == 1:  # each constant step becomes vector code of its own
                _double(half, 1, full)
            elif step == 2:
                _double(half, 2, full)
            else:
                _double(half, 4, full)
        stored = span[starts[3 * y] :]
        red, green, blue = planes[0, y], planes[1, y], planes[2, y]
        if luma_step == 1:
            for x in range(red.size):
                red[x], green[x], blue[x] = _to_rgb(stored[x], u[x], v[x], matrix)
            continue
        for x in range(red.size):
            luma[x] = stored[2 * x]
        for x in range(red.size):
            red[x], green[x], blue[x] = _to_rgb(luma[x], u[x], v[x], matrix)


@kernel
def _convert_points(frame: _Frame, ys: I32, xs: I32, rgb: U8x2) -> None:
    span, starts, luma_step, step, gains = frame
    matrix = _unpacked(gains)
    for point in range(ys.size):
        row, x = 3 * ys[point], xs[point]
        luma, across = span[starts[row] + luma_step * x], step * (x >> 1)
        rgb[point, 0], rgb[point, 1], rgb[point, 2] = _to_rgb(
            luma, span[starts[row + 1] + across], span[starts[row + 2] + across], matrix
        )
