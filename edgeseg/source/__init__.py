"""The first stage: whatever the user has, as a header to plan from and pixels to read."""

import io
import os
from typing import IO, Any

from numpy.typing import ArrayLike
from PIL import Image

from edgeseg.errors import OptionError
from edgeseg.source.arrays import ArraySource
from edgeseg.source.files import FileSource, file_behind
from edgeseg.source.header import Source
from edgeseg.source.images import PillowSource
from edgeseg.source.yuv import YuvSource

ImageLike = str | os.PathLike[str] | IO[bytes] | Image.Image | ArrayLike


def source_of(
    image: Any, mask: object = None, channels: str = "RGB", width: int | None = None
) -> Source:
    """Check an input and read its header. `width` crops a YUV420 frame's padded rows."""
    if isinstance(image, bytes | bytearray):
        image = io.BytesIO(image)
    if isinstance(image, Image.Image | str | os.PathLike) or hasattr(image, "read"):
        if channels != "RGB":
            raise OptionError(
                f"channels={channels!r} is for arrays; a file or PIL image knows its own: "
                "leave it out."
            )
        if not isinstance(image, Image.Image):
            return FileSource(image, mask)
        file = file_behind(image)
        return FileSource(file, mask) if file else PillowSource(image, mask)
    if str(channels).upper() == "YUV420":
        return YuvSource(image, mask, width)
    return ArraySource(image, mask, str(channels))
