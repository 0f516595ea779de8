"""What Pillow's decoders cost, told from a file's header."""

import functools
import math
import os
import re
from typing import IO, Any

from PIL import ImageFile, ImageMode
from PIL.ExifTags import Base as Tag
lazy from PIL import JpegImagePlugin, TiffImagePlugin

from edgeseg.cost import Cost
from edgeseg.source import internals, tiff
from edgeseg.source.header import Decoding

_STATE_BYTES = 1 << 19  # read buffers and tables
_ROW_BUFFERS = 64  # bytes for each column: a few rows in the file's own layout
HEAP_BLOCK = 32 << 20  # glibc gives larger blocks straight back, and may hold on to the others
_ROW_BY_ROW = {"BMP", "DIB", "GIF", "PCX", "PNG", "PPM", "TGA"}
_STREAMED_TIFF = {"packbits", "tiff_lzw", "tiff_deflate", "tiff_adobe_deflate"}
_YCBCR = 6
_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SCALABLE_FRAMES = {0xC0, 0xC1, 0xC2, 0xC9, 0xCA}  # a lossless JPEG has only its full size
_SCAN_MARKER, _LONE_MARKERS = 0xDA, {0, 1, 0xFF, *range(0xD0, 0xDA)}
# Decoders that work on whole frames: bytes a pixel beside Pillow's image, and fixed bytes. They
# live as long as the image. AVIF and HEIF are priced at 12 bits without chroma subsampling.
_WHOLE_FRAMES = {"WEBP": (14, 1 << 20), "AVIF": (18, 16 << 20), "HEIF": (18, 16 << 20)}
_HEIF_TURNS = re.compile(rb"irot[\x01-\x03]|imir|clap")
_HEIF_TILE_BYTES = 24  # for each pixel of a tile: libheif decodes four at once
_HEIF_STATE_BYTES = 4 << 20
_UNKNOWN = (40, 16 << 20)
# Seconds for each pixel and for each byte of the file.
_SECONDS = {"JPEG": (1.25e-9, 6.3e-9), "PNG": (9e-9, 7.5e-9), "TIFF": (1e-9, 2.1e-9)}
_OTHER_SECONDS = (8.5e-9, 10e-9)
_UNCOMPRESSED_SECONDS = (0.3e-9, 0.2e-9)
_PROGRESSIVE_SECONDS = (2.5e-9, 23e-9)


def decodings(image: Any, file_bytes: int) -> tuple[Decoding, ...]:
    """The ways to load an image that has only been opened, the full size first.

    A large buffer that the allocator may not give back counts as kept.
    """
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        return _jpeg_decodings(image, file_bytes)
    pixels, codecs = image.width * image.height, internals.codecs(image)
    kept = (
        _stored_bytes(image.mode, image.size) * (11 if internals.has_low_bytes(image) else 4) // 4
    )
    scratch = _STATE_BYTES + _ROW_BUFFERS * image.width
    if tiff.has_deep_planes(image):  # the planes, and one more with two copies of its strips
        plane_bytes = min(file_bytes, 3 * pixels)
        kept = (2 * len(image.mode) + 2 + 2 * ("libtiff" in codecs)) * pixels
        kept += 2 * plane_bytes
    elif image.format == "HEIF" and (phones := _phone_heic_bytes(image, file_bytes)):
        scratch, kept = scratch + phones[0], phones[1]
    elif isinstance(image, TiffImagePlugin.TiffImageFile):
        kept += _tiff_bytes(image, codecs)
        scratch += file_bytes * ("libtiff" in codecs)  # libtiff maps the file
    elif image.format not in _ROW_BY_ROW or "python" in codecs:
        per_pixel, fixed = _WHOLE_FRAMES.get(image.format or "", _UNKNOWN)
        kept += per_pixel * pixels + fixed + 2 * file_bytes
    elif getattr(image, "is_animated", False):
        kept *= 3  # frames to restore when the next one is drawn
    per_pixel_seconds, per_byte_seconds = _SECONDS.get(image.format or "", _OTHER_SECONDS)
    if "raw" in codecs:
        per_pixel_seconds, per_byte_seconds = _UNCOMPRESSED_SECONDS
    seconds = per_pixel_seconds * pixels + per_byte_seconds * file_bytes
    return (Decoding(1, Cost(scratch, seconds, kept)),)


def _stored_bytes(mode: str, size: tuple[int, int]) -> int:
    description = ImageMode.getmode(mode)
    per_pixel = 4 if len(description.bands) > 1 else int(description.typestr[-1])
    return size[1] * (size[0] * per_pixel + 8)


def _phone_heic_bytes(image: ImageFile.ImageFile, file_bytes: int) -> tuple[int, int] | None:
    """Scratch and kept bytes for 8-bit 4:2:0, which is what phones write."""
    tiling, layout = image.info.get("tiling"), (image.info["bit_depth"], image.info.get("chroma"))
    if not (layout == (8, 420) and image.mode == "RGB" and image.fp):
        return None
    image.fp.seek(0)
    properties, is_whole, _ = image.fp.read(1 << 16).partition(b"ipma")
    is_turned = not is_whole or bool(_HEIF_TURNS.search(properties))
    if is_turned and (image.width % 2 or image.height % 2):
        return None  # libheif then enlarges the chroma first
    rgb = 3 * image.width * image.height
    decoder = rgb + _HEIF_STATE_BYTES  # for a picture in one piece
    if tiling:
        decoder = _HEIF_TILE_BYTES * tiling["tile_width"] * tiling["tile_height"]
    kept = rgb + rgb // 2 + decoder
    if is_turned and rgb < HEAP_BLOCK:  # the turned planes leave a hole under the RGB
        kept += rgb // 2
    return rgb // 2 + 2 * file_bytes, kept + file_bytes


def _jpeg_decodings(image: JpegImagePlugin.JpegImageFile, file_bytes: int) -> tuple[Decoding, ...]:
    scratch, lingering = _STATE_BYTES + 2 * _ROW_BUFFERS * image.width, 0
    per_pixel_seconds, per_byte_seconds = _SECONDS["JPEG"]
    frame, first_channels = _frame_and_scan(image.fp) if image.fp else (0, 0)
    samples = internals.jpeg_blocks(image)
    if image.info.get("progressive") or first_channels < len(samples):
        # The decoder holds every coefficient, 2 bytes each, whatever size it puts out.
        padded = (image.width + 32) * (image.height + 32)
        channels = [2 * padded * count // max(*samples, 1) for count in samples]
        lingering = sum(size for size in channels if size < 1.1 * HEAP_BLOCK)
        scratch += sum(channels) - lingering
        per_pixel_seconds, per_byte_seconds = _PROGRESSIVE_SECONDS
    options = []
    for shrink in (1, 2, 4, 8) if frame in _SCALABLE_FRAMES else (1,):
        if shrink <= min(image.size):
            size = math.ceil(image.width / shrink), math.ceil(image.height / shrink)
            seconds = per_pixel_seconds * image.width * size[1] + per_byte_seconds * file_bytes
            kept = _stored_bytes(image.mode, size) + lingering
            options.append(Decoding(shrink, Cost(scratch, seconds, kept)))
    return tuple(options)


def _frame_and_scan(file: IO[bytes]) -> tuple[int, int]:
    """The marker that names a JPEG's coding, and how many channels its first scan holds."""
    position, frame, marker = file.tell(), 0, 0
    file.seek(0)
    while marker != _SCAN_MARKER and len(start := file.read(5)) == 5:
        marker = start[1] if start[0] == 0xFF else 0
        frame = marker if marker in _FRAME_MARKERS else frame
        file.seek(-4 if marker in _LONE_MARKERS else int.from_bytes(start[2:4]) - 3, os.SEEK_CUR)
    file.seek(position)
    return frame, start[4] if marker == _SCAN_MARKER else 0


def _tiff_bytes(image: TiffImagePlugin.TiffImageFile, codecs: list[str]) -> int:
    """The buffers for one strip or tile, and the copy that Pillow makes to turn a TIFF."""
    number = functools.partial(tiff.number, image.tag_v2)
    width, height = number(Tag.ImageWidth), number(Tag.ImageLength)
    rows = min(number(Tag.RowsPerStrip, height), height)
    piece = number(Tag.TileLength, rows) * number(Tag.TileWidth, width)
    per_pixel = math.ceil(number(Tag.SamplesPerPixel) * number(Tag.BitsPerSample) / 8)
    if "libtiff" not in codecs:
        per_pixel *= 3 * (len(codecs) > 1)
    elif (
        image.info.get("compression") not in _STREAMED_TIFF
        or number(Tag.PhotometricInterpretation) == _YCBCR
    ):
        per_pixel = 2 * max(4, per_pixel)
    turned = number(Tag.Orientation) != 1
    return piece * per_pixel + turned * _stored_bytes(image.mode, image.size)
