"""The TIFFs whose picture Pillow doesn't give as it opens them."""

import contextlib
import io
import struct
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from edgeseg.errors import ImageError
from edgeseg.native.arrays import Array
from edgeseg.source.pixels import strips
from edgeseg.source.reporting import reporting

_SAMPLE_FORMATS = {2: "signed integers", 3: "floats"}
_RAW_PHOTOMETRICS = (32803, 34892)  # a colour filter array, and linear raw
_IS_RAW = (
    ", as a DNG or another raw file does, and Pillow cannot read its full picture: export it as a "
    "JPEG or TIFF, or develop it with rawpy and pass the array."
)
_OF_EVERY_PLANE = (
    *(Tag.ImageWidth, Tag.ImageLength, Tag.Compression, Tag.Predictor),
    *(Tag.RowsPerStrip, Tag.TileWidth, Tag.TileLength),
)


def number(tags: Mapping[int, Any], tag: int, default: int = 1) -> int:
    """A tag's first value, or the default if it is missing or no whole number."""
    value = None
    with contextlib.suppress(IndexError):  # Pillow's, for a tag with no values
        value = tags.get(tag)
    value = value[0] if isinstance(value, tuple) and value else value
    return value if isinstance(value, int) else default


def check(image: Any, name: str) -> None:
    """Refuse an opened TIFF of which Pillow would give only a preview, or one band."""
    tags = image.tag_v2
    is_preview = number(tags, Tag.NewSubfileType, 0) & 1 and image.tell() == 0
    has_more = Tag.SubIFDs in tags or Tag.DNGVersion in tags or image.is_animated
    if is_preview and has_more:
        raise ImageError(f"{name} starts with a preview of {image.width}×{image.height}{_IS_RAW}")
    if len(image.getbands()) == 1 and number(tags, Tag.SamplesPerPixel) > 2:
        raise _bands_error(tags, name)


def explain(file: IO[bytes], name: str) -> None:
    """Say why Pillow couldn't open a file, if it has the sound header of a TIFF."""
    tags: dict[int, Any] = {}
    with contextlib.suppress(Exception):  # then it has none, which the caller says
        file.seek(0)
        (exif := Image.Exif()).load_from_fp(file)
        tags = dict(exif)
    if number(tags, Tag.PhotometricInterpretation) in _RAW_PHOTOMETRICS:
        raise ImageError(f"{name} holds a sensor's raw samples{_IS_RAW}")
    if Tag.BitsPerSample in tags and Tag.ImageWidth in tags:
        raise _bands_error(tags, name)


def _bands_error(tags: Mapping[int, Any], name: str) -> ImageError:
    kind = _SAMPLE_FORMATS.get(number(tags, Tag.SampleFormat), "integers")
    return ImageError(
        f"{name} is a TIFF with {number(tags, Tag.SamplesPerPixel)} bands of "
        f"{number(tags, Tag.BitsPerSample)}-bit {kind}, in a layout that Pillow cannot read: load "
        "it with tifffile, and pass one or three bands as an array."
    )


def has_deep_planes(image: Image.Image) -> bool:
    """Whether this is 16-bit colour in planes, which Pillow cuts to 8 bits or garbles."""
    tags = getattr(image, "tag_v2", {})
    layout = number(tags, Tag.PlanarConfiguration), number(tags, Tag.BitsPerSample)
    return layout == (2, 16) and image.mode in ("RGB", "RGBA")


def read_planes(image: Any, name: str) -> Array:
    """Such an image as it is stored: (h, w, bands) uint16."""
    height, width = image.tag_v2[Tag.ImageLength], image.tag_v2[Tag.ImageWidth]
    planes = np.empty((len(image.mode), height, width), np.uint16)
    for band, plane in enumerate(planes):
        with reporting(name, OSError):
            encoded = io.BytesIO(_plane_file(image.fp, image.tag_v2, band, name))
        with reporting(name), Image.open(encoded) as grey:
            grey.load()
        for rows in strips((height, width)):
            plane[rows] = grey.crop((0, rows.start, width, rows.stop))
        del grey, encoded
    return planes.transpose(1, 2, 0)


def _plane_file(file: IO[bytes], tags: Any, plane: int, name: str) -> bytes:
    """One plane as a grey TIFF of its own, which Pillow reads at its full depth."""
    places = (Tag.StripOffsets, Tag.StripByteCounts)
    if Tag.TileOffsets in tags:
        places = (Tag.TileOffsets, Tag.TileByteCounts)
    starts, sizes = (tags.get(tag, ()) for tag in places)
    count, file_bytes = len(starts) // number(tags, Tag.SamplesPerPixel), file.seek(0, 2)
    is_whole = all(isinstance(n, int) and 0 <= n <= file_bytes for n in (*starts, *sizes))
    if not (count and is_whole and len(sizes) == len(starts) and sum(sizes) <= file_bytes):
        raise ImageError(f"cannot read {name}: it is truncated, or its strips are damaged.")
    pieces, offsets, end = [], [], 8
    for at in range(plane * count, (plane + 1) * count):
        file.seek(starts[at])
        pieces.append(file.read(sizes[at]))
        offsets.append(end)
        end += len(pieces[-1])
    entries = {tag: [number(tags, tag) % 2**32] for tag in _OF_EVERY_PLANE if tag in tags}
    entries |= {Tag.BitsPerSample: [16], Tag.PhotometricInterpretation: [1]}
    entries |= {places[0]: offsets, places[1]: list(map(len, pieces))}
    order = "<" if tags.prefix == b"II" else ">"
    directory = struct.pack(f"{order}H", len(entries))
    for tag, values in sorted(entries.items()):
        directory += struct.pack(
            f"{order}HHII", tag, 4, len(values), end if values[1:] else values[0]
        )
        pieces.append(struct.pack(f"{order}{len(values)}I", *values))
        end += len(pieces[-1])
    return b"".join([tags.prefix, struct.pack(f"{order}HI", 42, end), *pieces, directory, bytes(4)])
