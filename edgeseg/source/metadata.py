"""What a file's colour profile, EXIF, XMP and comments cost while Pillow reads it."""

import os
import struct
from typing import IO

from PIL import Image

from edgeseg.source.internals import stored_metadata_bytes

_COPIES = 5  # as read in pieces, joined, trimmed, decoded and parsed
_PNG_SIGNATURE_BYTES = 8
_PNG_PIXELS = (b"IDAT", b"fdAT")
_PNG_COMPRESSED = (b"zTXt", b"iTXt", b"iCCP")
_MOST_INFLATION, _LARGEST_INFLATED = 1032, 1 << 20  # deflate's limit, and Pillow's for a chunk


def memory_bytes(image: Image.Image) -> int:
    """For an image that has only been opened."""
    parsed = sum(len(value) for value in image.info.values() if isinstance(value, bytes | str))
    file = getattr(image, "fp", None) if image.format == "PNG" else None
    stored = _png_bytes(file) if file else stored_metadata_bytes(image)
    return _COPIES * max(parsed, stored)


def _png_bytes(file: IO[bytes]) -> int:
    """Chunks may follow the pixels, where Pillow has not looked yet."""
    position, size, total = file.tell(), file.seek(0, os.SEEK_END), 0
    file.seek(_PNG_SIGNATURE_BYTES)
    while len(start := file.read(8)) == 8 and start[4:] != b"IEND":
        length, kind = struct.unpack(">I4s", start)
        length = min(length, size - file.tell())
        if kind not in _PNG_PIXELS:
            total += length
        if kind in _PNG_COMPRESSED:  # inflated once, where the rest is copied many times
            total += 2 * min(_MOST_INFLATION * length, _LARGEST_INFLATED) // _COPIES
        file.seek(length + 4, os.SEEK_CUR)
    file.seek(position)
    return total
