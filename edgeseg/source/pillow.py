"""The pixels of a loaded Pillow image in any mode, upright."""

import functools
import math
from collections.abc import Callable

import numpy as np
from PIL import ExifTags, Image

from edgeseg.cost import Shape
from edgeseg.errors import ImageError
from edgeseg.native.arrays import Array
from edgeseg.source.header import Picture
from edgeseg.source.levels import Levels
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import (
    STRIP_PIXELS,
    WIDEST_SPREAD,
    Pixels,
    strip_pixels,
)
from edgeseg.source.reporting import reporting

# EXIF orientation: whether to swap the axes, then whether to flip the rows and the columns.
_TURNS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
UPRIGHT = (False, False, False)
BYTE_MODES = {"L": 1, "RGB": 4, "RGBA": 4, "RGBX": 4}  # bytes a pixel, as Pillow stores them
# Their noise comes in clean blocks, which the range rule would take for a drawing.
LOSSY = ("JPEG", "MPO", "HEIF", "AVIF", "WEBP")
Turn = tuple[bool, bool, bool]


def turn_of(image: Image.Image) -> Turn:
    """How the stored pixels become upright."""
    # The PNG class would decode the whole file to look for EXIF after the pixels.
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    return _TURNS.get(orientation, UPRIGHT)  # type: ignore[arg-type]


def load(image: Image.Image, name: str) -> Turn:
    """Decode an image, and read the orientation, which may follow its pixels."""
    try:
        with reporting(name):
            image.load()
            return turn_of(image)
    except ImageError as error:
        limit = (Image.MAX_IMAGE_PIXELS or math.inf) / 2
        if image.format != "AVIF" or image.width * image.height <= limit:
            raise
        raise ImageError(
            f"cannot read {name}: it has {image.width * image.height:,} pixels, and Pillow's limit "
            f"for AVIF is {limit:,.0f}, half of PIL.Image.MAX_IMAGE_PIXELS: raise that, or shrink "
            "the picture."
        ) from error


def upright_shape(image: Image.Image, turn: Turn) -> Shape:
    """(H, W) once the image is turned."""
    return image.size if turn[0] else (image.height, image.width)


def upright(stored: Array, turn: Turn) -> Array:
    """A view of a stored (h, w, ...) block, turned."""
    swap, flip_rows, flip_columns = turn
    swapped = stored.swapaxes(0, 1) if swap else stored
    return swapped[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]


def shared_buffer(mode: str, size: tuple[int, int]) -> tuple[Array, "Image.core.ImagingCore"]:
    """An (h, w, bytes) array and Pillow's view of it. Pillow exports large images as copies."""
    array = np.empty((size[1], size[0], BYTE_MODES.get(mode, 4)), np.uint8)
    return array, Image.core.map_buffer(array, size, "raw", 0, (mode, 0, 1))


def reading_bytes(image: Image.Image, shape: Shape) -> int:
    """What one thread needs to read strips of this image."""
    plain = image.mode in BYTE_MODES and "transparency" not in image.info
    pixels = (
        strip_pixels(shape, _StripPixels.strip_pixels) + min(WIDEST_SPREAD, shape[0]) * shape[1]
    )
    return pixels * (4 if plain else 16) + (1 << 19)


def loaded_picture(
    image: Image.Image, turn: Turn, mask: Mask | None, low_bytes: Image.Image | None = None
) -> Picture:
    """`low_bytes` completes a 16-bit colour image, of which Pillow keeps the high bytes."""
    shape = upright_shape(image, turn)

    def colour(rows: slice) -> Array:
        samples = _read(image, turn, rows)[..., :3]
        if low_bytes is None:
            return samples
        return samples * np.uint16(256) + _read(low_bytes, turn, rows)[..., :3]

    if image.has_transparency_data:
        mask = visible_mask(image, turn, mask)
    levels = Levels() if image.format in LOSSY else Levels.find(colour, shape, mask)
    return Picture(_StripPixels(shape, lambda rows: levels.to_bytes(colour(rows))), mask)


def visible_mask(image: Image.Image, turn: Turn, within: Mask | None) -> Mask | None:
    """The pixels that show, of a loaded image with transparency."""

    def alpha(rows: slice) -> Array:
        samples = _read(image, turn, rows)
        if samples.shape[2] == 1:
            return samples[..., 0] != image.info["transparency"]
        return samples[..., 3]

    return Mask.visible(upright_shape(image, turn), alpha, within)


def drawn_mask(image: Image.Image, turn: Turn) -> Mask | Array:
    """A loaded image as a mask: its transparency, or else all that is not black."""
    shape = upright_shape(image, turn)
    black = 127 if image.format in LOSSY else 0

    def is_lit(rows: slice) -> Array:
        channels = np.moveaxis(_read(image, turn, rows)[..., :3], 2, 0)
        return functools.reduce(np.maximum, channels) > black

    visible = visible_mask(image, turn, None) if image.has_transparency_data else None
    return visible or Mask.pack(shape, is_lit) or np.broadcast_to(True, shape)


class _StripPixels(Pixels):
    strip_pixels = 4 * STRIP_PIXELS

    def __init__(self, shape: Shape, read: Callable[[slice], Array]) -> None:
        self.shape, self._read = shape, read

    def read(self, rows: slice) -> Array:
        return self._read(rows)


def _is_deep(image: Image.Image) -> bool:
    """Grey of more than 8 bits, which Pillow's `convert` would clip."""
    return image.mode[0] in "IF"


def _read(image: Image.Image, turn: Turn, rows: slice) -> Array:
    """Upright rows as (n, W, 1) grey of any depth or (n, W, 4) uint8."""
    swap, flip_rows, _ = turn
    height, width = upright_shape(image, turn)
    start, stop = (
        (height - rows.stop, height - rows.start) if flip_rows else (rows.start, rows.stop)
    )
    left, top, right, bottom = (start, 0, stop, width) if swap else (0, start, width, stop)
    if _is_deep(image):
        return upright(np.asarray(image.crop((left, top, right, bottom)))[..., None], turn)
    size = right - left, bottom - top
    if image.mode not in BYTE_MODES or "transparency" in image.info:
        mode = "RGBA" if image.has_transparency_data else "RGB"
        image, left, top = image.crop((left, top, right, bottom)).convert(mode), 0, 0
    block, target = shared_buffer(image.mode, size)
    target.paste(image.im, (-left, -top, image.width - left, image.height - top))
    return upright(block, turn)
