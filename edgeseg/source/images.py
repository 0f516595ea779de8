"""Pillow images as input, and the header of anything that Pillow has opened."""

import contextlib
import os
import threading
from collections.abc import Iterator

from PIL import Image, ImageFile, UnidentifiedImageError

from edgeseg.cost import Cost
from edgeseg.errors import ImageError
from edgeseg.forking import guard_fork
from edgeseg.source import decoders, metadata, pillow
from edgeseg.source.header import MAX_PIXELS, Decoding, Header, Picture, Source, checked_shape
from edgeseg.source.mask import Mask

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
        with reporting(_NAME):
            header, self._mask = describe(image, mask, _NAME, _unread_bytes(image))
            if header.unseen_alpha and _is_loaded(image):
                visible = pillow.visible_mask(image, pillow.turn_of(image), self._mask)
                header = header._replace(
                    mask_runs=visible.runs if visible else None, unseen_alpha=False
                )
        self.header = header._replace(decodings=header.decodings[:1])

    def open(self, shrink: int = 1) -> Picture:
        return pillow.loaded_picture(self.loaded(), pillow.turn_of(self._image), self._mask)

    def loaded(self) -> Image.Image:
        """The image, with its pixels and its EXIF read."""
        with reporting(_NAME), lock_for(self._image):
            self._image.load()
            pillow.turn_of(self._image)
        return self._image


def describe(
    image: Image.Image, mask: object, name: str, file_bytes: int | None
) -> tuple[Header, Mask | None]:
    """The header and the user's mask. `file_bytes` is None for an image that is decoded."""
    checked_shape(image.height, image.width, name)
    options: tuple[Decoding, ...] = (Decoding(1, Cost(0, 0.0)),)
    if isinstance(image, ImageFile.ImageFile) and file_bytes is not None:
        options = decoders.decodings(image, file_bytes)
        held = metadata.memory_bytes(image)
        options = tuple(option.keeping(held) for option in options)
    # Pillow turns a TIFF as it loads it, and reports the turned size from the start.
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


@contextlib.contextmanager
def reporting(name: str) -> Iterator[None]:
    """Turn whatever the file system or a decoder raises into an `ImageError` with the cause."""
    try:
        yield
    except (ImageError, MemoryError):
        raise
    except UnidentifiedImageError as error:
        raise ImageError(
            f"{name} is not an image, or its header is damaged: pass a JPEG, PNG, TIFF or another "
            "format that Pillow reads."
        ) from error
    except Image.DecompressionBombError as error:
        raise ImageError(
            f"{name} is past the limit of {MAX_PIXELS // 10**6} megapixels: shrink it or cut it "
            f"into tiles. {error}"
        ) from error
    except IsADirectoryError as error:
        raise ImageError(f"{name} is a folder, not an image: pass a file in it.") from error
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise ImageError(f"cannot read {name}: {cause.rstrip('.')}.") from error
