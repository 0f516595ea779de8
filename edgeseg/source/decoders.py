"""What Pillow's decoders cost, told from a file's header."""

import math

from PIL import Image, ImageFile, ImageMode, JpegImagePlugin, TiffImagePlugin

from edgeseg.cost import Cost
from edgeseg.source.header import Decoding

_STATE_BYTES = 1 << 19  # read buffers and tables
_ROW_BUFFERS = 64  # bytes for each column: a few rows in the file's own layout
HEAP_BLOCK = 32 << 20  # glibc gives larger blocks straight back, and may hold on to the others
_ROW_BY_ROW = {"BMP", "DIB", "GIF", "PCX", "PNG", "PPM", "TGA"}
_STREAMED_TIFF = {"packbits", "tiff_lzw", "tiff_deflate", "tiff_adobe_deflate"}
_YCBCR = 6
# Decoders that work on whole frames: bytes a pixel beside Pillow's image, and fixed bytes. They
# live as long as the image. AVIF and HEIF are priced at 12 bits without chroma subsampling.
_WHOLE_FRAMES = {"WEBP": (14, 1 << 20), "AVIF": (18, 16 << 20), "HEIF": (18, 16 << 20)}
_UNKNOWN = (40, 16 << 20)
# Seconds for each pixel and for each byte of the file.
_SECONDS = {"JPEG": (1.25e-9, 6.3e-9), "PNG": (9e-9, 7.5e-9), "TIFF": (1e-9, 2.1e-9)}
_OTHER_SECONDS = (8.5e-9, 10e-9)
_UNCOMPRESSED_SECONDS = (0.3e-9, 0.2e-9)
_PROGRESSIVE_SECONDS = (2.5e-9, 23e-9)


def decodings(image: ImageFile.ImageFile, file_bytes: int) -> tuple[Decoding, ...]:
    """The ways to load an image that has only been opened, the full size first.

    A large buffer that the allocator may not give back counts as kept.
    """
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        return _jpeg_decodings(image, file_bytes)
    pixels = image.width * image.height
    kept = _stored_bytes(image.mode, image.size) * (9 if has_low_bytes(image) else 4) // 4
    scratch = _STATE_BYTES + _ROW_BUFFERS * image.width
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        kept += _tiff_bytes(image)
        scratch += file_bytes * image.use_load_libtiff  # libtiff maps the file
    elif image.format not in _ROW_BY_ROW or _is_decoded_in_python(image):
        per_pixel, fixed = _WHOLE_FRAMES.get(image.format or "", _UNKNOWN)
        kept += per_pixel * pixels + fixed + 2 * file_bytes
    elif getattr(image, "is_animated", False):
        kept *= 3  # frames to restore when the next one is drawn
    per_pixel_seconds, per_byte_seconds = _SECONDS.get(image.format or "", _OTHER_SECONDS)
    if image.tile and image.tile[0].codec_name == "raw":
        per_pixel_seconds, per_byte_seconds = _UNCOMPRESSED_SECONDS
    seconds = per_pixel_seconds * pixels + per_byte_seconds * file_bytes
    return (Decoding(1, Cost(scratch, seconds, kept)),)


def raw_mode(tile: ImageFile._Tile) -> str:
    """The layout of a tile's samples in the file."""
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def has_low_bytes(image: ImageFile.ImageFile) -> bool:
    """Whether this is 16-bit colour, which Pillow cuts to its high bytes."""
    layouts = ("RGB;16", "RGBA;16", "RGBX;16", "LA;16")
    return bool(image.tile) and raw_mode(image.tile[0])[:-1] in layouts


def _stored_bytes(mode: str, size: tuple[int, int]) -> int:
    description = ImageMode.getmode(mode)
    per_pixel = 4 if len(description.bands) > 1 else int(description.typestr[-1])
    return size[1] * (size[0] * per_pixel + 8)


def _is_decoded_in_python(image: ImageFile.ImageFile) -> bool:
    return any(tile.codec_name in Image.DECODERS for tile in image.tile)


def _jpeg_decodings(image: JpegImagePlugin.JpegImageFile, file_bytes: int) -> tuple[Decoding, ...]:
    scratch, lingering = _STATE_BYTES + 2 * _ROW_BUFFERS * image.width, 0
    per_pixel_seconds, per_byte_seconds = _SECONDS["JPEG"]
    if _has_several_scans(image):
        # The decoder holds every coefficient, 2 bytes each, whatever size it puts out.
        samples = [across * down for _, across, down, _ in image.layer]
        padded = (image.width + 32) * (image.height + 32)
        channels = [2 * padded * count // max(samples) for count in samples]
        lingering = sum(size for size in channels if size < 1.1 * HEAP_BLOCK)
        scratch += sum(channels) - lingering
        per_pixel_seconds, per_byte_seconds = _PROGRESSIVE_SECONDS
    options = []
    for shrink in (1, 2, 4, 8):
        if shrink <= min(image.size):
            size = math.ceil(image.width / shrink), math.ceil(image.height / shrink)
            seconds = per_pixel_seconds * image.width * size[1] + per_byte_seconds * file_bytes
            kept = _stored_bytes(image.mode, size) + lingering
            options.append(Decoding(shrink, Cost(scratch, seconds, kept)))
    return tuple(options)


def _has_several_scans(image: JpegImagePlugin.JpegImageFile) -> bool:
    """Progressive, or one scan for each channel. Pillow has just read the first scan's header."""
    if image.info.get("progressive") or image.fp is None:
        return True
    if image.format != "JPEG":  # for an MPO it has moved on
        return False
    image.fp.seek(image.fp.tell() - 8)
    return image.layers > 1 and image.fp.read(3) == b"\x00\x08\x01"  # 8 bytes long, one channel


def _tiff_bytes(image: TiffImagePlugin.TiffImageFile) -> int:
    """The buffers for one strip or tile, and the copy that Pillow makes to turn a TIFF."""
    tags = image.tag_v2
    width, height = tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH]
    rows = min(tags.get(TiffImagePlugin.ROWSPERSTRIP, height), height)
    piece = tags.get(TiffImagePlugin.TILELENGTH, rows) * tags.get(TiffImagePlugin.TILEWIDTH, width)
    bits = max(tags.get(TiffImagePlugin.BITSPERSAMPLE, (1,)))
    per_pixel = math.ceil(tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1) * bits / 8)
    if not image.use_load_libtiff:
        per_pixel *= 3 * (len(image.tile) > 1)
    elif (
        image.info.get("compression") not in _STREAMED_TIFF
        or tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == _YCBCR
    ):
        per_pixel = 2 * max(4, per_pixel)
    turned = tags.get(0x0112, 1) != 1
    return piece * per_pixel + turned * _stored_bytes(image.mode, image.size)
