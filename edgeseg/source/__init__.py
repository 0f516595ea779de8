"""The first stage: whatever the user has, as a header to plan from and pixels to read."""

import contextlib
import io
import os
from pathlib import Path
from typing import IO, Any

from numpy.typing import ArrayLike
from PIL import Image

from edgeseg.errors import OptionError
from edgeseg.source.arrays import ArraySource, as_array
from edgeseg.source.files import FileSource, file_behind
from edgeseg.source.header import Source
from edgeseg.source.images import PillowSource, lock_for
from edgeseg.source.yuv import YuvSource

ImageLike = str | os.PathLike[str] | IO[bytes] | Image.Image | ArrayLike


def source_of(
    image: Any, mask: object = None, channels: str = "RGB", width: int | None = None
) -> Source:
    """Check an input and read its header. `width` crops a YUV420 frame's padded rows."""
    mask, mask_bytes = (None, 0) if mask is None else as_array(mask)
    source = _source(image, mask, channels, width)
    source.header, source.path = source.header.keeping(mask_bytes), path_of(image)
    return source


def path_of(image: object) -> Path | None:
    """The file that a path, an open file, a PIL image or a memory map stands for."""
    if not isinstance(image, str | os.PathLike):
        image = getattr(image, "filename", None) or getattr(image, "name", None)
    return Path(image).absolute() if isinstance(image, str | os.PathLike) else None


def _source(image: Any, mask: object, channels: str, width: int | None) -> Source:
    if isinstance(image, bytes | bytearray):
        image = io.BytesIO(bytes(image))  # which shares bytes, but would copy a bytearray twice
    if isinstance(image, Image.Image | str | os.PathLike) or hasattr(image, "read"):
        if channels != "RGB":
            raise OptionError(
                f"channels={channels!r} is for arrays; a file or PIL image knows its own: "
                "leave it out."
            )
        with lock_for(image) if isinstance(image, Image.Image) else contextlib.nullcontext():
            file = file_behind(image) if isinstance(image, Image.Image) else image
            return PillowSource(image, mask) if file is None else FileSource(file, mask)
    array, copied_bytes = as_array(image)
    source: Source
    if str(channels).upper() == "YUV420":
        source = YuvSource(array, mask, width)
    else:
        source = ArraySource(image, array, mask, str(channels))
    source.header = source.header.keeping(copied_bytes)
    return source
