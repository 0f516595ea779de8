"""Pillow images as input, and what files have in common with them."""

import math
import os
import threading
from abc import abstractmethod

from PIL import Image

from edgeseg.errors import ImageError
from edgeseg.forking import guard_fork
from edgeseg.source import colour, decoders, internals, metadata, pillow, tiff
from edgeseg.source.header import Header, Picture, Source, checked_shape
from edgeseg.source.mask import Mask
from edgeseg.source.reporting import reporting
lazy from edgeseg.source.reduced import reduced_picture

_LOCKS = [threading.Lock() for _ in range(17)]
for _lock in _LOCKS:  # a child must inherit neither a held lock nor a half-loaded image
    guard_fork(_lock)


def lock_for(image: Image.Image) -> threading.Lock:
    """Held while an image's file is used: loading moves and closes it. Few images share one."""
    return _LOCKS[id(image) % len(_LOCKS)]


class PillowSource(Source):
    """Anything that Pillow has opened."""

    name = "the PIL image"

    @abstractmethod
    def decode(self, shrink: int = 1, briefly: bool = False) -> pillow.Decoded:
        """The pixels as they are stored. `briefly` gives any `view` pages of its own."""

    def open(self, shrink: int = 1) -> Picture:
        decoded, mask = self.decode(shrink), self._mask
        if shrink > 1:
            picture = reduced_picture(decoded, shrink, self.header.shape, mask)
        elif mask and mask.shape != decoded.shape:
            raise ImageError(f"{self.name} turns upright to {decoded.shape}: turn the mask.")
        else:
            mask = decoded.visible(mask) if self._has_unseen_alpha else mask
            picture = Picture(decoded.pixels(mask), mask)
        has_alpha = decoded.image.has_transparency_data and decoded.image.mode[0] not in "IF"
        picture = colour.in_srgb(picture, colour.profile_of(decoded.image))
        return picture._replace(opacity=decoded.alpha) if has_alpha and shrink == 1 else picture

    def _describe(self, image: Image.Image, file_bytes: int | None, by_strips: bool) -> Header:
        """`file_bytes` is None for an image that is loaded."""
        shape = checked_shape(image.height, image.width, self.name)
        if image.format == "TIFF":  # Pillow reports its turned size from the start
            tiff.check(image, self.name)
        else:
            with reporting(self.name):
                self.turn = pillow.turn_of(image)
            shape = image.size if self.turn[0] else shape
        self._has_unseen_alpha = image.has_transparency_data and file_bytes is not None
        header = Header(shape, unseen_alpha=self._has_unseen_alpha)
        if file_bytes is not None:
            header = header._replace(decodings=decoders.decodings(image, file_bytes))
            header = header.keeping(metadata.memory_bytes(image))
        header = header._replace(reading_bytes=by_strips * pillow.reading_bytes(image, shape))
        header = header.keeping(image.has_transparency_data * Mask.memory_bytes(shape))
        return colour.with_cost(header, image)

    def _load(self, image: Image.Image) -> None:
        limit, pixels = (Image.MAX_IMAGE_PIXELS or math.inf) / 2, image.width * image.height
        name = self.name
        if image.format == "AVIF" and pixels > limit:  # the decoder's own message names no cause
            name += (
                f", whose {pixels:,} pixels are past Pillow's limit for AVIF of {limit:,.0f} "
                "(raise PIL.Image.MAX_IMAGE_PIXELS, which is twice that)"
            )
        with reporting(name):
            image.load()
            pillow.turn_of(image)  # its EXIF may follow its pixels


class ImageSource(PillowSource):
    """A Pillow image. One that is not loaded yet gets loaded, at its full size."""

    def __init__(self, image: Image.Image) -> None:
        self._image, file, file_bytes = image, getattr(image, "fp", None), None
        with reporting(self.name, OSError):
            if not internals.is_loaded(image):
                if file is None or getattr(file, "closed", False):
                    raise ImageError(
                        f"{self.name} was closed before its pixels were loaded: segment it inside "
                        "its `with` block, call its load() there, or pass its path."
                    )
                position, file_bytes = file.tell(), file.seek(0, os.SEEK_END)
                file.seek(position)
            header = self._describe(image, file_bytes, by_strips=True)
        self.header = header._replace(decodings=header.decodings[:1])

    def decode(self, shrink: int = 1, briefly: bool = False) -> pillow.Decoded:
        with lock_for(self._image):
            self._load(self._image)
            return pillow.Decoded(self._image)

    def _visible(self, within: Mask | None) -> Mask | None:
        is_seen = self._image.has_transparency_data and not self._has_unseen_alpha
        return self.decode().visible(within) if is_seen else within
