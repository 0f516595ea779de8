"""Every use of Pillow's private parts. Each saves a copy of the pixels, or has no public form."""

import math
import mmap
import sys
from typing import Any

import numpy as np
from PIL import Image

from edgeseg.native.arrays import Array

_PIXEL_BYTES = {"L": 1, "P": 1, "I;16": 2}
_DEEP_COLOUR = ("RGB;16", "RGBA;16", "RGBX;16", "LA;16")


def shared_image(
    mode: str, size: tuple[int, int], own_pages: bool = False
) -> tuple[Array, Image.Image]:
    """An (h, w, bytes of a pixel) uint8 array, and an image in the same memory.

    With `own_pages`, that goes back to the system when they die; the heap might hold on to it.
    """
    shape = size[1], size[0], _PIXEL_BYTES.get(mode, 4)
    array = np.ndarray(shape, np.uint8, mmap.mmap(-1, math.prod(shape)) if own_pages else None)
    return array, Image.Image()._new(Image.core.map_buffer(array, size, "raw", 0, (mode, 0, 1)))


def decode_into_array(image: Image.Image, own_pages: bool = False) -> Array:
    """The array that an opened image will be decoded into when it is loaded."""
    mode = "L" if image.mode == "1" else image.mode  # both are a byte of 0 or 255
    array, target = shared_image(mode, image.size, own_pages)
    image.im = target.im
    return array


def is_loaded(image: Image.Image) -> bool:
    """Whether the pixels are in memory."""
    return image._im is not None and not getattr(image, "tile", None)


def is_untouched(image: Any) -> bool:
    """Whether an image from a file has been neither loaded nor drafted."""
    return image._im is None and not image.decoderconfig


def codecs(image: Any) -> list[str]:
    """The decoder for each piece of an opened image, or "python" for one that is written in it."""
    return ["python" if t.codec_name in Image.DECODERS else t.codec_name for t in image.tile]


def has_low_bytes(image: Any) -> bool:
    """Whether an opened image is 16-bit colour, which Pillow cuts to its high bytes."""
    return bool(image.tile) and _layout(image)[:-1] in _DEEP_COLOUR


def want_low_bytes(image: Any) -> bool:
    """Have it load the low bytes instead. True for grey, which then arrives in the R band alone."""
    layout = _layout(image)
    is_grey = layout.startswith("LA")
    is_big_endian = layout[-1] == "B" or (layout[-1] == "N" and sys.byteorder == "big")
    swapped = "ARGB" if is_grey else layout[:-1] + ("L" if is_big_endian else "B")
    image.tile = [
        tile._replace(args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped)
        for tile in image.tile
    ]
    return is_grey


def stored_metadata_bytes(image: Any) -> int:
    """A TIFF's tags or a JPEG's segments, without parsing them."""
    if hasattr(image, "tag_v2"):
        unread = image.tag_v2._tag_offsets  # long tags are read on demand
        return sum(map(len, image.tag_v2._tagdata.values())) + sum(n for _, n in unread.values())
    return sum(len(segment) for _, segment in getattr(image, "applist", ()))


def jpeg_blocks(image: Any) -> list[int]:
    """How many blocks each channel of a JPEG has in one unit of its coding."""
    return [across * down for _, across, down, _ in image.layer]


def _layout(image: Any) -> str:
    args = image.tile[0].args
    return str(args[0] if isinstance(args, tuple) and args else args)
