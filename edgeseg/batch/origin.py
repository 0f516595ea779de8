"""What an output was made from, so that a rerun knows what to skip and what it may replace."""

import os
import zlib
from typing import IO, NamedTuple


class Origin(NamedTuple):
    """Checksums of an image's bytes and of the settings. A path or a date proves nothing."""

    content: str
    settings: str = ""  # empty if they are unknown

    @classmethod
    def of(cls, file: IO[bytes], settings: str | None) -> "Origin":
        """For an image with those bytes."""
        content = 0
        while chunk := file.read(1 << 16):
            content = zlib.crc32(chunk, content)
        return cls(f"{file.tell()}-{content:08x}", checksum(settings) if settings else "")

    @classmethod
    def parsed(cls, text: str) -> "Origin":
        """The inverse of `str`. Further parts are ignored."""
        return cls(*text.split("/")[:2])

    def __str__(self) -> str:
        return "/".join(self)

    def has_result_of(self, other: "Origin") -> bool:
        """Whether both give the same labels."""
        return bool(self.settings) and self == other


def checksum(text: str) -> str:
    """Eight hexadecimal digits."""
    return f"{zlib.crc32(os.fsencode(text)):08x}"
