"""Colours that come with a profile, such as Display P3, Adobe RGB or CMYK, turned into sRGB."""

import functools
import io
import itertools
import re
import struct
from typing import IO

import numpy as np
from PIL import Image
lazy from PIL import ImageCms

from edgeseg.native.arrays import Array
from edgeseg.source.header import Header, Picture
from edgeseg.source.pixels import Pixels, strip_pixels, strips
lazy from edgeseg.source import spaces

_TABLE_BYTES, _TABLE_SECONDS = 3 << 19, 2e-3  # LittleCMS, and its tables for one profile
_INK_BYTES, _INK_SECONDS = 4 << 20, 60e-9  # the tables for CMYK, and the time for each pixel
_AT_ONCE, _BYTES_A_PIXEL = 1 << 14, 20  # Pillow copies them in and out
_SRGB_TOLERANCE = 12  # in levels. Some makers' sRGB has a plain gamma, which is 9 off in shadows.
_ADOBE_IN_EXIF = re.compile(rb"\x04(\0\0\0)?R03\0")
_NUMBERS = "color_primaries", "transfer_characteristics"
Transform = Image.ImagePointHandler | list[int]


def profile_of(image: Image.Image) -> bytes | None:
    """The ICC profile of an RGB or grey image, unless that is sRGB or must be taken for it."""
    profile, exif = image.info.get("icc_profile"), image.info.get("exif")
    if not profile and isinstance(exif, bytes) and _ADOBE_IN_EXIF.search(exif):
        profile = spaces.adobe_rgb()
    if not profile and (numbers := image.info.get("nclx_profile")):
        profile = spaces.numbered(*map(numbers.get, _NUMBERS))
    if not isinstance(profile, bytes):
        return None
    # Pillow's convert leaves the profile in place, even where it no longer applies.
    modes = ("L", "LA") if _is_grey(profile) else ("RGB", "RGBA", "RGBX", "P", "PA")
    return profile if image.mode in modes and _differs_from_srgb(profile) else None


def note_numbers(avif: Image.Image, file: IO[bytes]) -> None:
    """Record an AVIF's colour space as pillow-heif does a HEIC's. Pillow leaves it out."""
    file.seek(0)
    if found := re.search(rb"colrnclx(.{4})", file.read(1 << 14), re.DOTALL):
        avif.info["nclx_profile"] = dict(zip(_NUMBERS, struct.unpack(">HH", found[1]), strict=True))


def with_cost(header: Header, image: Image.Image) -> Header:
    """With what converting the image's colours takes: copies for each thread, and the tables."""
    shape, pixels = header.shape, image.width * image.height
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        return header.keeping(_TABLE_BYTES + _INK_BYTES, _INK_SECONDS * pixels)
    if not profile_of(image):
        return header
    copies = _BYTES_A_PIXEL * strip_pixels(shape, _AT_ONCE) + 3 * strip_pixels(shape)
    header = header._replace(reading_bytes=header.reading_bytes + copies)
    return header.keeping(_TABLE_BYTES, _TABLE_SECONDS + 1e-9 * pixels)


def in_srgb(picture: Picture, profile: bytes | None) -> Picture:
    """The picture, converted only as far as it is read."""
    if profile is None:
        return picture
    pixels = _ConvertedPixels(picture.pixels, profile)
    return Picture(pixels, picture.mask, picture.stored or picture, pixels.converted)


def ink_transform(image: Image.Image) -> Transform | None:
    """What `Image.point` takes to turn CMYK into sRGB, if the image has a sound profile."""
    profile = image.info.get("icc_profile") if image.mode == "CMYK" else None
    try:
        return _built(profile, "CMYK", with_tables=True) if isinstance(profile, bytes) else None
    except OSError, ValueError, ImageCms.PyCMSError:
        return None


class _ConvertedPixels(Pixels):
    def __init__(self, stored: Pixels, profile: bytes) -> None:
        self.shape, self._stored, self._transform = stored.shape, stored, _transform(profile, True)

    def converted(self, block: Array) -> Array:
        result = np.empty(block.shape, np.uint8)
        for rows in strips((len(block), block.shape[1]), _AT_ONCE):
            stored = Image.fromarray(np.ascontiguousarray(block[rows]))
            result[rows] = np.asarray(stored.point(self._transform))
        return result

    def read(self, rows: slice) -> Array:
        return self.converted(self._stored.read(rows))

    def sample(self, ys: Array, xs: Array, spread: int, colours: Array) -> None:
        self._stored.sample(ys, xs, spread, colours)
        for start in range(0, ys.size, _AT_ONCE):
            batch = colours[start : min(start + _AT_ONCE, ys.size)]
            stored = Image.frombytes("RGB", (len(batch), 1), batch.data, "raw", "RGBX")
            batch.data.cast("B")[:] = stored.point(self._transform).tobytes("raw", "RGBX")


@functools.lru_cache(maxsize=4)
def _differs_from_srgb(profile: bytes) -> bool:
    probe = np.array([list(itertools.product((0, 60, 140, 255), repeat=3))], np.uint8)
    try:
        converted = Image.fromarray(probe).point(_transform(profile, False))
    except OSError, ValueError, ImageCms.PyCMSError:
        return False  # a damaged profile, or one for CMYK: viewers ignore those too
    return bool(abs(np.asarray(converted, int) - probe).max() > _SRGB_TOLERANCE)


def _is_grey(profile: bytes) -> bool:
    return profile[16:20] == b"GRAY"


def _transform(profile: bytes, with_tables: bool) -> Transform:
    """For RGB. Grey has been made into that, so its curve goes on each channel."""
    if not _is_grey(profile):
        return _built(profile, "RGB", with_tables)
    ramp = Image.frombytes("L", (256, 1), bytes(range(256)))
    return 3 * list(ramp.point(_built(profile, "L", False)).tobytes("raw", "G"))


def _built(profile: bytes, mode: str, with_tables: bool) -> Image.ImagePointHandler:
    flags = ImageCms.Flags.NONE if with_tables else ImageCms.Flags.NOOPTIMIZE
    srgb = ImageCms.createProfile("sRGB")
    return ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB", flags=flags)
