"""What an output was made from, so that a rerun knows what to skip and what it may replace."""

import os
import zlib
from typing import IO


def origin_of(file: IO[bytes], settings: str | None) -> str:
    """Checksums as "image/settings", the second empty if unknown. A path or date proves nothing."""
    content = 0
    while chunk := file.read(1 << 16):
        content = zlib.crc32(chunk, content)
    return f"{file.tell()}-{content:08x}/{checksum(settings) if settings else ''}"


def checksum(text: str) -> str:
    """Eight hexadecimal digits."""
    return f"{zlib.crc32(os.fsencode(text)):08x}"
