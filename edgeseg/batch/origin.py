"""What an output was made from, so that a rerun knows what to skip and what it may replace."""

import os
import zlib
from pathlib import Path
from typing import IO, NamedTuple


class Origin(NamedTuple):
    """Checksums only, so that a label file tells nothing of the user's folders."""

    content: str = ""  # a copy can change a file's date, and an edit can keep it
    settings: str = ""  # empty if they are unknown
    place: str = ""
    route: str = ""  # from the outputs to the image, which holds if both move together

    @classmethod
    def of(cls, file: IO[bytes], image: Path, folder: Path, settings: str | None) -> "Origin":
        """For an image with those bytes, whose outputs go in `folder`."""
        content = 0
        while chunk := file.read(1 << 16):
            content = zlib.crc32(chunk, content)
        place = os.path.realpath(image)
        route = os.path.relpath(place, os.path.realpath(folder))
        known = checksum(settings) if settings else ""
        return cls(f"{file.tell()}-{content:08x}", known, checksum(place), checksum(route))

    @classmethod
    def parsed(cls, text: str | None) -> "Origin":
        """The inverse of `str`."""
        return cls(*(text or "").split("/", 3))

    def __str__(self) -> str:
        return "/".join(self)

    def has_result_of(self, other: "Origin") -> bool:
        """Whether both give the same labels."""
        return bool(self.settings) and self[:2] == other[:2]

    def has_image_of(self, other: "Origin") -> bool:
        """Whether both are one image, which may since have been edited or moved."""
        return (
            self.content == other.content or self.place == other.place or self.route == other.route
        )


def checksum(text: str) -> str:
    """Eight hexadecimal digits."""
    return f"{zlib.crc32(os.fsencode(text)):08x}"
