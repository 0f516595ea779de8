"""Pillow images as input, and the header of anything that Pillow has opened."""

import os
import threading

from PIL import Image, ImageFile, TiffImagePlugin

from edgeseg.cost import Cost
from edgeseg.errors import ImageError
from edgeseg.forking import guard_fork
from edgeseg.source import colour, decoders, metadata, pillow, tiff
from edgeseg.source.header import Decoding, Header, Picture, Source, checked_shape
from edgeseg.source.mask import Mask
from edgeseg.source.reporting import reporting

_NAME = "the PIL image"
_LOCKS = [threading.Lock() for _ in range(17)]
for _lock in _LOCKS:  # a child must inherit neither a held lock nor a half-loaded image
    guard_fork(_lock)


def lock_for(image: Image.Image) -> threading.Lock:
    """Held while an image's file is used: loading moves and closes it. Few images share one."""
    return _LOCKS[id(image) % len(_LOCKS)]


class PillowSource(Source):
    """A Pillow image. One that is not loaded yet gets loaded, at its full size."""

    def __init__(self, image: Image.Image, mask: object) -> None:
        self._image = image
        with reporting(_NAME, OSError):
            header, self._mask = describe(image, mask, _NAME, _unread_bytes(image))
        if header.unseen_alpha and _is_loaded(image):
            visible = pillow.visible_mask(image, pillow.turn_of(image), self._mask)
            header = header._replace(
                mask_runs=visible.runs if visible else None, unseen_alpha=False
            )
        self.header = header._replace(decodings=header.decodings[:1])

    def open(self, shrink: int = 1) -> Picture:
        picture = pillow.loaded_picture(*self.loaded(), self._mask)
        return colour.in_srgb(picture, colour.profile_of(self._image))

    def loaded(self) -> tuple[Image.Image, pillow.Turn]:
        """The image with its pixels read, and how they become upright."""
        with lock_for(self._image):
            return self._image, pillow.load(self._image, _NAME)


def describe(
    image: Image.Image, mask: object, name: str, file_bytes: int | None
) -> tuple[Header, Mask | None]:
    """The header and the user's mask. `file_bytes` is None for an image that is decoded."""
    checked_shape(image.height, image.width, name)
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        tiff.check(image, image.tag_v2, name)
    options: tuple[Decoding, ...] = (Decoding(1, Cost(0, 0.0)),)
    if isinstance(image, ImageFile.ImageFile) and file_bytes is not None:
        options = decoders.decodings(image, file_bytes)
        held = metadata.memory_bytes(image)
        options = tuple(option.keeping(held) for option in options)
    # Pillow turns a TIFF as it loads it, and reports the turned size from the start.
    with reporting(name):
        turn = pillow.UPRIGHT if image.format == "TIFF" else pillow.turn_of(image)
    shape = pillow.upright_shape(image, turn)
    packed = Mask.of(mask, shape)
    mask_runs = packed.runs if packed else None
    if image.has_transparency_data:
        mask_runs = Mask.most_runs(shape)
    if masks := (mask is not None) + image.has_transparency_data:
        options = tuple(
            option.keeping((masks + (option.shrink > 1)) * Mask.memory_bytes(shape))
            for option in options
        )
    reading_bytes = pillow.reading_bytes(image, shape)
    if colour.profile_of(image):
        copies, seconds, tables = colour.cost(shape)
        reading_bytes += copies
        options = tuple(
            Decoding(shrink, Cost(scratch, decoding + seconds, kept + tables))
            for shrink, (scratch, decoding, kept) in options
        )
    return Header(shape, options, reading_bytes, mask_runs, image.has_transparency_data), packed


def _is_loaded(image: Image.Image) -> bool:
    return image._im is not None and not getattr(image, "tile", None)


def _unread_bytes(image: Image.Image) -> int | None:
    file = getattr(image, "fp", None)
    is_closed = file is None or getattr(file, "closed", False)
    if is_closed and not _is_loaded(image):
        raise ImageError(
            f"{_NAME} was closed before its pixels were loaded: segment it inside its `with` "
            "block, call its load() there, or pass its path."
        )
    if file is None or image._im is not None:
        return None
    position, size = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(position)
    return size
