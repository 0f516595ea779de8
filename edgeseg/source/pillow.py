"""The pixels of a decoded Pillow image in any mode, upright."""

import functools
import itertools

import numpy as np
from PIL import ExifTags, Image

from edgeseg.cost import Shape
from edgeseg.native.arrays import Array
from edgeseg.source.colour import ink_transform
from edgeseg.source.internals import shared_image
from edgeseg.source.levels import Levels, check_finite, pixels_of
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import STRIP_PIXELS, WIDEST_SPREAD, Pixels, strip_pixels
from edgeseg.source.softness import HALF, is_soft

# EXIF orientation: whether to swap the axes, then whether to flip the rows and the columns.
_TURNS = dict(
    zip((1, 2, 4, 3, 5, 6, 8, 7), itertools.product((False, True), repeat=3), strict=True)
)
UPRIGHT = _TURNS[1]
# Their noise comes in clean blocks, which would pass for a drawing or a part of a mask.
_LOSSY = ("JPEG", "MPO", "HEIF", "AVIF", "WEBP")


def turn_of(image: Image.Image) -> tuple[bool, ...]:
    """How the stored pixels become upright."""
    # The PNG class would decode the whole file to look for EXIF after the pixels.
    return _TURNS.get(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1), UPRIGHT)


def upright(stored: Array, turn: tuple[bool, ...]) -> Array:
    """A view of stored pixels."""
    swap, flip_rows, flip_columns = turn
    swapped = stored.swapaxes(0, 1) if swap else stored
    return swapped[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]


def is_plain(image: Image.Image) -> bool:
    """Whether the kernels can read the bytes as Pillow stores them."""
    return image.mode in ("L", "RGB", "RGBA", "RGBX") and "transparency" not in image.info


def reading_bytes(image: Image.Image, shape: Shape) -> int:
    """What one thread needs to read strips of this image."""
    past_strip = min(WIDEST_SPREAD, shape[0]) * shape[1]
    pixels = strip_pixels(shape, Decoded.strip_pixels) + past_strip
    return pixels * (4 if is_plain(image) else 16) + (1 << 19)


class Decoded(Pixels):
    """A loaded image, or the array that was decoded for an opened one. Read it by `pixels`."""

    strip_pixels = 4 * STRIP_PIXELS
    low_bytes: Decoded | None = None  # of 16-bit colour, where this holds the high bytes

    def __init__(self, image: Image.Image, stored: Array | None = None) -> None:
        self.image, self.turn = image, turn_of(image)
        self.is_lossy, self._inks = image.format in _LOSSY, ink_transform(image)
        self.view = None if stored is None else upright(stored, self.turn)
        height, width = (image.height, image.width) if stored is None else stored.shape[:2]
        self.shape = (width, height) if self.turn[0] else (height, width)

    def pixels(self, mask: Mask | None) -> Pixels:
        """The colours, under the range rule."""
        levels = Levels() if self.is_lossy else None
        if self.view is not None and is_plain(self.image):
            return pixels_of(self.view[..., :3], mask, levels)
        if self.image.mode == "F":
            check_finite(self._colour, self.shape, mask)
        self._levels = levels or Levels.find(self._colour, self.shape, mask)
        return self

    def read(self, rows: slice) -> Array:
        return self._levels.to_bytes(self._colour(rows))[0]

    def visible(self, within: Mask | None) -> Mask | None:
        """The pixels that show."""
        has_alpha = self.image.has_transparency_data
        return Mask.visible(self.shape, self.alpha, within) if has_alpha else within

    def as_mask(self) -> Mask | Array:
        """Its transparency, or else all that is not black: of a soft mask, its brighter half."""

        def light(rows: slice) -> Array:
            return functools.reduce(np.maximum, np.moveaxis(self._colour(rows), 2, 0))

        if mask := self.visible(None):
            return mask
        is_grey = self.image.mode[0] in "LRP" and self.low_bytes is None
        black = HALF if self.is_lossy or (is_grey and is_soft(light, self.shape)) else 0
        return Mask.pack(self.shape, lambda rows: light(rows) > black) or np.broadcast_to(
            True, self.shape
        )

    def as_values(self) -> Array:
        """(h, w) or (h, w, bands) as they are stored. A palette of many greys gives the greys."""
        image = self.image
        stored = upright(np.asarray(image), self.turn) if self.view is None else self.view
        if image.mode == "P":
            palette = np.reshape(image.getpalette() or [0] * 3, (-1, 3)).astype(np.uint8)
            if not np.ptp(palette, axis=1).any():
                greys = palette[:, 0].take(stored.reshape(self.shape), mode="clip")
                return greys if is_soft(greys.__getitem__, self.shape) else stored
        if image.mode == "1":
            return stored.view(np.uint8) != 0
        return stored[..., : len(image.mode.rstrip("X"))] if stored.ndim == 3 else stored

    def _colour(self, rows: slice) -> Array:
        samples = self._samples(rows)[..., :3]
        if self.low_bytes:
            return samples * np.uint16(256) + self.low_bytes._colour(rows)
        return samples

    def alpha(self, rows: slice) -> Array:
        """Those rows of an image that has transparency."""
        last = (samples := self._samples(rows))[..., -1]
        return last != self.image.info["transparency"] if samples.shape[2] == 1 else last

    def _samples(self, rows: slice) -> Array:
        """Upright rows as (n, W, 1) grey or (n, W, 3 or 4) colour."""
        image, (swap, flip_rows, _), (height, width) = self.image, self.turn, self.shape
        if self.view is not None and is_plain(image):
            return self.view[rows]
        start, stop = rows.start, rows.stop
        if flip_rows:
            start, stop = height - stop, height - start
        box = (start, 0, stop, width) if swap else (0, start, width, stop)
        left, top, right, bottom = box
        if image.mode[0] in "IF":  # grey of more than 8 bits, which `convert` would clip
            return upright(np.asarray(image.crop(box))[..., None], self.turn)
        corner = -left, -top
        if self._inks:
            image, corner = image.crop(box).point(self._inks), (0, 0)
        elif not is_plain(image):
            mode = "RGBA" if image.has_transparency_data else "RGB"
            image, corner = image.crop(box).convert(mode), (0, 0)
        block, target = shared_image(image.mode, (right - left, bottom - top))
        target.paste(image, corner)
        return upright(block, self.turn)
