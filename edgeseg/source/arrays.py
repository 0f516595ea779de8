"""Arrays as input: any dtype, layout and channel order, read in place."""

import re
import sys
from typing import Any

import numpy as np

from edgeseg.cost import Cost
from edgeseg.errors import ImageError, unknown_name
from edgeseg.native.arrays import Array
from edgeseg.source.header import Decoding, Header, Picture, Source, checked_shape
from edgeseg.source.levels import pixels_of
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import (
    strip_pixels,
)
from edgeseg.source.yuv import FORMATS

# picamera2 names a format by its bits in a little-endian word, the reverse of its bytes.
_CAMERA_FORMATS = {"RGB888": "BGR", "BGR888": "RGB", "XBGR8888": "RGBX", "XRGB8888": "BGRX"}
_ORDERS = [
    pattern.format(order)
    for pattern in ("{}", "{}A", "{}X", "A{}", "X{}")
    for order in ("RGB", "BGR")
]
_SECONDS_PER_CONVERTED_BYTE = 0.25e-9


class ArraySource(Source):
    """An array, or anything with `__array__`, beside what `as_array` made of it."""

    def __init__(self, image: object, array: Array, channels: str) -> None:
        self._array, self._channels = _checked_array(image, array), channels
        self._order = _channel_order(channels, self._array.shape)
        shape = checked_shape(self._array.shape[0], self._array.shape[1], "the array")
        hidden: Any = getattr(image, "_mask", None) if isinstance(image, np.ndarray) else None
        self._hidden = hidden if np.ndim(hidden) else None  # np.ma, which takes long to import
        converted = array.dtype != np.uint8
        masks = (self._hidden is not None) + ("A" in self._order)
        seconds = array.nbytes * _SECONDS_PER_CONVERTED_BYTE * converted
        decoding = Decoding(1, Cost(0, seconds, masks * Mask.memory_bytes(shape)))
        widest = 8 if array.dtype.kind == "i" else max(array.itemsize, 4)
        self.header = Header(shape, (decoding,), converted * strip_pixels(shape) * (6 * widest + 8))

    def _visible(self, within: Mask | None) -> Mask | None:
        if self._hidden is not None:
            flags: Any = np.atleast_3d(self._hidden)
            within = Mask.pack(self.header.shape, lambda rows: ~flags[rows].any(axis=2), within)
        if "A" not in self._order:
            return within
        alpha = self._array[..., self._order.index("A")]
        visible = Mask.visible(self.header.shape, alpha.__getitem__, within)
        if visible and not visible.runs and "A" not in self._channels.upper() and not alpha.any():
            raise ImageError(
                "the array's fourth channel is all zero, which as alpha hides the whole picture: "
                f'pass channels="{self._order[:3]}X" if it is padding, or "{self._order}" if it is '
                "alpha."
            )
        return visible

    def open(self, shrink: int = 1) -> Picture:
        colour = self._array
        if colour.shape[2] > 1:
            first = int(self._order[0] in "AX")
            colour = colour[..., first : first + 3][..., :: -1 if "BGR" in self._order else 1]
        has_alpha = "A" in self._order and colour.dtype == np.uint8
        opacity = self._array[..., self._order.index("A")].__getitem__ if has_alpha else None
        return Picture(pixels_of(colour, self._mask), self._mask, opacity=opacity)


def as_array(value: object) -> tuple[Array, int]:
    """The value as an array, and the bytes that this took if it had to be copied."""
    if isinstance(value, np.ndarray):
        return np.asarray(value), 0
    try:
        view = np.asarray(value)[...]
    except (TypeError, ValueError, RuntimeError) as error:
        raise ImageError(f"cannot read a {type(value).__name__} as an array: {error}") from error
    # Memory that only this view holds is new. Converting twice to compare would double the cost.
    holder: Any = view
    while getattr(holder, "base", None) is not None:
        if sys.getrefcount(holder.base) > 2:  # the holder's reference, and the argument
            return view, 0
        holder = holder.base
    if isinstance(holder, bytes):  # Pillow joins them from pieces
        return view, 2 * len(holder)
    return view, holder.nbytes if isinstance(holder, np.ndarray) else 0


def _checked_array(image: object, array: Array) -> Array:
    """The input as (H, W, C)."""
    if array.dtype.kind not in "biuf":
        arrived = f"an array of {array.dtype}" if array.ndim else f"a {type(image).__name__}"
        raise ImageError(
            f"the image is {arrived}, but it must be a path, a binary file, a PIL image or an "
            "array of booleans, integers or floats."
        )
    if array.ndim == 2:
        return array[..., None]
    if array.ndim == 3 and array.shape[2] in (1, 3, 4):
        return array
    remedy = "pass one picture at a time"
    if array.ndim == 3 and array.shape[2] < min(array.shape[:2]):
        remedy = f"of its {array.shape[2]} bands, pass one or three, such as image[..., :3]"
        remedy += ', or name a YUV format as channels="YUYV"' * (array.shape[2] == 2)
    elif array.ndim == 3 and array.shape[0] in (1, 3, 4):
        remedy = "if the channels come first, pass np.moveaxis(image, 0, -1)"
    elif array.ndim == 3:
        remedy += f", or if these are {len(array)} bands, np.moveaxis(image[:3], 0, -1)"
    raise ImageError(
        f"the array has shape {array.shape}, but an image is (H, W), (H, W, 1), (H, W, 3) or "
        f"(H, W, 4): {remedy}."
    )


def _channel_order(channels: str, shape: tuple[int, ...]) -> str:
    """One letter for each of the array's channels."""
    name = re.sub(r"\W", "", str(channels)).upper()
    order = _CAMERA_FORMATS.get(name, name)
    if order not in _ORDERS:
        raise unknown_name("channel order", channels, [*_ORDERS, *_CAMERA_FORMATS, *FORMATS])
    if len(order) == 3:
        return {1: "L", 3: order, 4: order + "A"}[shape[2]]
    if shape[2] != 4:
        raise ImageError(
            f"channels={channels!r} names four channels, but the array has {shape[2]}: "
            'pass "RGB" or "BGR".'
        )
    return order
