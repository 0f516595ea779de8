"""The first stage: whatever the user has, as a header to plan from and pixels to read."""

import io
import math
import os
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from edgeseg.cost import Shape
from edgeseg.errors import BudgetError, OptionError
from edgeseg.native.arrays import Array
from edgeseg.source.header import Source
from edgeseg.source.mask import PACKED_AT_ONCE, Mask
from edgeseg.source.pixels import strip_pixels
from edgeseg.source.reporting import reporting
lazy from edgeseg.source.arrays import ArraySource, as_array
lazy from edgeseg.source.files import FileSource, file_behind
lazy from edgeseg.source.images import ImageSource, PillowSource, lock_for
lazy from edgeseg.source.mask_pictures import without_bands
lazy from edgeseg.source.orientation import check_shape
lazy from edgeseg.source.rough import Letterbox, RoughMask
lazy from edgeseg.source.yuv import YuvSource, is_yuv

ImageLike = str | os.PathLike[str] | IO[bytes] | Image.Image | ArrayLike
MaskLike = ImageLike
_MASK_STRIP_BYTES = 16  # for each pixel of a strip, as it is cropped, converted and compared


def source_of(
    image: Any,
    mask: object = None,
    channels: str = "RGB",
    width: int | None = None,
    budget: int | None = None,
) -> Source:
    """Check an input and read its header.

    `width` crops a YUV frame's padded rows. A mask in a file is decoded here, within `budget`,
    because the plan depends on its shape.
    """
    inside, held_bytes = read_mask(mask, budget)
    source: Source
    if not _is_picture(image):
        array, copied_bytes = as_array(image)
        held_bytes += copied_bytes
        if is_yuv(channels):
            source = YuvSource(array, channels, width)
        else:
            source = ArraySource(image, array, str(channels))
    elif channels == "RGB":
        source = _picture_source(image)
    else:
        raise OptionError(
            f"channels={channels!r} is for arrays; a file or PIL image knows its own: leave it out."
        )
    source.use_mask(inside)
    source.header, source.path = source.header.keeping(held_bytes), path_of(image)
    return source


def read_mask(mask: object, budget: int | None = None) -> tuple[Mask | Array | None, int]:
    """Any `mask=` in a form that is quick to use again, and the bytes to plan for it."""
    if mask is None or isinstance(mask, Mask):
        return mask, 0
    if not _is_picture(mask):
        return as_array(mask)
    source = _picture_source(mask)
    shape, (scratch, _, kept) = source.header.shape, source.header.decodings[0].cost
    held = scratch + kept + _MASK_STRIP_BYTES * strip_pixels(shape, PACKED_AT_ONCE)
    _check_room(held + Mask.memory_bytes(shape), budget)
    decoded = source.decode(briefly=True)
    if decoded.view is not None and decoded.image.format in ("PNG", "JPEG", "BMP", "PPM"):
        # Those pages are gone before the labels come, whose 2 bytes a pixel are in every plan.
        held -= min(decoded.view.shape[2], 2) * shape[0] * shape[1]
    return decoded.as_mask(), held


def read_rough(
    mask: object, picture: Shape, letterbox: Letterbox, budget: int | None
) -> tuple[RoughMask, int]:
    """Any rough mask for a picture of that shape, and the bytes to plan for it."""
    is_lossy = False
    if isinstance(mask, str | os.PathLike) and Path(mask).suffix.lower() == ".npy":
        with reporting(repr(os.fspath(mask))):
            mask = np.load(mask, mmap_mode="r")
    if _is_picture(mask):
        source = _picture_source(mask)
        (scratch, _, kept), pixels = source.header.decodings[0].cost, math.prod(source.header.shape)
        _check_room(scratch + kept + 2 * pixels, budget)
        decoded = source.decode()
        if decoded.view is None:  # Pillow's copy, and the pieces that it is joined from
            kept += 2 * pixels * (1 if decoded.image.mode in "1LP" else 4)
        _check_room(held := scratch + kept + pixels * (decoded.image.mode in "1P"), budget)
        array, is_lossy = decoded.as_values(), decoded.is_lossy
        if decoded.image.format in ("WEBP", "AVIF") and decoded.image.getcolors(32):
            is_lossy = False  # it was saved without loss, which Pillow doesn't say
    else:
        array, held = as_array(mask)
    array, given = without_bands(array, is_lossy), array
    held += 2 * array.nbytes * (not np.may_share_memory(array, given))
    rough = RoughMask(array, picture, letterbox, is_lossy)
    check_shape(rough)
    return rough, held


def _check_room(needed: int, budget: int | None) -> None:
    if budget is not None and needed > budget:
        raise BudgetError(
            f"reading the mask alone takes {needed} bytes, but the budget is {budget}: raise "
            "max_memory, or save the mask in grey or pass it as an array.",
            needed,
        )


def path_of(image: object) -> Path | None:
    """The file that a path, an open file, a PIL image or a memory map stands for."""
    if not isinstance(image, str | os.PathLike):
        image = getattr(image, "filename", None) or getattr(image, "name", None)
    return Path(image).absolute() if isinstance(image, str | os.PathLike) else None


def _is_picture(value: object) -> bool:
    """Whether this is for Pillow to read, and no array."""
    kinds = Image.Image | str | os.PathLike | bytes | bytearray
    return isinstance(value, kinds) or hasattr(value, "read")


def _picture_source(image: Any) -> PillowSource:
    if isinstance(image, bytes | bytearray):
        image = io.BytesIO(bytes(image))  # which shares bytes, but would copy a bytearray twice
    if not isinstance(image, Image.Image):
        return FileSource(image)
    with lock_for(image):
        file = file_behind(image)
        return ImageSource(image) if file is None else FileSource(file)
