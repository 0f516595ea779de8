"""Colours of a wide gamut, such as Display P3 and Adobe RGB, turned into sRGB."""

import functools
import io
import itertools
import re
import struct

import numpy as np
from PIL import Image

from edgeseg.native.arrays import Array
from edgeseg.source.header import Header, Picture
from edgeseg.source.pixels import Pixels, strip_pixels, strips

_TABLE_BYTES, _TABLE_SECONDS = 3 << 19, 2e-3  # LittleCMS, and its tables for one profile
_AT_ONCE, _BYTES_A_PIXEL = 1 << 14, 20  # Pillow copies them in and out
_SRGB_TOLERANCE = 12  # in levels. Some makers' sRGB has a plain gamma, which is 9 off in shadows.
# Cameras name Adobe RGB by this EXIF entry, and HEIF may name P3 by a number, with no profile.
_ADOBE_IN_EXIF, _P3_PRIMARIES = re.compile(rb"\x04(\0\0\0)?R03\0"), 12
# The XYZ of red, green and blue under D50, then the five numbers of an ICC curve of type 3.
_ADOBE_RGB = (
    ((0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)),
    (563 / 256, 1, 0, 0, 0),
)
_DISPLAY_P3 = (
    ((0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)),
    (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045),
)


def profile_of(image: Image.Image) -> bytes | None:
    """The ICC profile of an image's colours, unless they are sRGB or must be taken for it."""
    profile, exif = image.info.get("icc_profile"), image.info.get("exif")
    if not profile and isinstance(exif, bytes) and _ADOBE_IN_EXIF.search(exif):
        profile = _matrix_profile(*_ADOBE_RGB)
    if not profile and image.info.get("nclx_profile", {}).get("color_primaries") == _P3_PRIMARIES:
        profile = _matrix_profile(*_DISPLAY_P3)
    # Pillow's convert leaves the profile in place, even where it no longer applies.
    is_rgb = image.mode in ("RGB", "RGBA", "RGBX", "P", "PA") and isinstance(profile, bytes)
    return profile if is_rgb and _differs_from_srgb(profile) else None


def with_cost(header: Header) -> Header:
    """The header of a picture that is converted: copies for each thread, and the tables."""
    shape = header.shape
    copies = _BYTES_A_PIXEL * strip_pixels(shape, _AT_ONCE) + 3 * strip_pixels(shape)
    header = header._replace(reading_bytes=header.reading_bytes + copies)
    return header.keeping(_TABLE_BYTES, _TABLE_SECONDS + 1e-9 * shape[0] * shape[1])


def in_srgb(picture: Picture, profile: bytes | None) -> Picture:
    """The picture, converted only as far as it is read."""
    if profile is None:
        return picture
    pixels = _ConvertedPixels(picture.pixels, profile)
    return Picture(pixels, picture.mask, picture.stored or picture, pixels.converted)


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
    from PIL import ImageCms

    probe = np.array([list(itertools.product((0, 60, 140, 255), repeat=3))], np.uint8)
    try:
        converted = Image.fromarray(probe).point(_transform(profile, False))
    except OSError, ValueError, ImageCms.PyCMSError:
        return False  # a damaged profile, or one for grey or CMYK: viewers ignore those too
    return bool(abs(np.asarray(converted, int) - probe).max() > _SRGB_TOLERANCE)


def _transform(profile: bytes, with_tables: bool) -> Image.ImagePointHandler:
    from PIL import ImageCms  # most pictures never need LittleCMS in memory

    flags = ImageCms.Flags.NONE if with_tables else ImageCms.Flags.NOOPTIMIZE
    srgb = ImageCms.createProfile("sRGB")
    return ImageCms.buildTransform(io.BytesIO(profile), srgb, "RGB", "RGB", flags=flags)


def _matrix_profile(primaries: tuple[tuple[float, ...], ...], curve: tuple[float, ...]) -> bytes:
    def fixed(numbers: tuple[float, ...]) -> bytes:
        return struct.pack(f">{len(numbers)}i", *(round(number * 65536) for number in numbers))

    tags = {}
    for name, primary in zip((b"r", b"g", b"b"), primaries, strict=True):
        tags[name + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(primary)
        tags[name + b"TRC"] = b"para\0\0\0\0\0\3\0\0" + fixed(curve)
    table, offset = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, body in tags.items():
        table, offset = table + struct.pack(">4sII", name, offset, len(body)), offset + len(body)
    header = struct.pack(">I4xB3x12s12x4s88x", offset, 4, b"mntrRGB XYZ ", b"acsp")
    return header + table + b"".join(tags.values())
