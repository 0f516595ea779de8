"""Paths, binary files and Pillow images as input."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from PIL import Image, ImageFile, UnidentifiedImageError

from edgeseg.cost import Cost
from edgeseg.errors import EdgesegError, ImageError, import_extra
from edgeseg.source import decoders, pillow
from edgeseg.source.header import MAX_PIXELS, Decoding, Header, Picture, Source, checked_shape
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import BytePixels, EnlargedPixels, as_three_channels

_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypheim", b"ftypheis", b"ftypmif1")
_HIGH_BYTE_OF_14_BITS = 63


class FileSource(Source):
    """A path or a binary file. It holds no pixels: each `open` decodes them again."""

    def __init__(self, file: str | os.PathLike[str] | IO[bytes], mask: object) -> None:
        self._file: Path | bytes
        if isinstance(file, str | os.PathLike):
            self.name, self._file = repr(os.fspath(file)), Path(file).absolute()
        else:
            # The caller may close the file, or it may be a pipe, so its bytes are kept.
            self.name = repr(getattr(file, "name", "the file object"))
            with _reporting(self.name):
                if file.seekable():
                    file.seek(0)
                self._file = file.read()
            if not isinstance(self._file, bytes):
                raise ImageError(f'{self.name} is open as text: open it with mode "rb".')
        with _reporting(self.name), self._image() as image:
            self._stamp = self._current_stamp()
            header, self._mask = _describe(image, mask, self.name, self._stamp[0])
        self.header = header
        if isinstance(self._file, bytes):
            held = len(self._file)
            self.header = header._replace(
                decodings=tuple(
                    Decoding(shrink, cost._replace(kept_bytes=cost.kept_bytes + held))
                    for shrink, cost in header.decodings
                )
            )

    def open(self, shrink: int = 1) -> Picture:
        with _reporting(self.name), self._image() as image:
            if self._current_stamp() != self._stamp:
                raise ImageError(f"{self.name} has changed since it was read: segment it again.")
            if shrink > 1:
                image.draft(None, (image.width // shrink, image.height // shrink))
            picture = self._decode(image)
        if shrink > 1:
            return Picture(EnlargedPixels(picture.pixels, self.header.shape))
        if picture.mask and picture.mask.shape != picture.pixels.shape:
            raise ImageError(f"{self.name} turns upright to {picture.pixels.shape}: turn the mask.")
        return picture

    def _decode(self, image: ImageFile.ImageFile) -> Picture:
        if _decodes_in_place(image):
            stored, image.im = pillow.shared_buffer(image.mode, image.size)
            image.load()
            view = pillow.upright(stored, pillow.turn_of(image))
            pixels, mask = BytePixels(as_three_channels(view[..., :3])), self._mask
            if image.mode == "RGBA":
                mask = Mask.pack(pixels.shape, lambda rows: view[rows, :, 3] != 0, mask)
            return Picture(pixels, mask)
        has_low_bytes, low_bytes = decoders.has_low_bytes(image), None
        image.load()
        if (
            has_low_bytes
            and max(high for _, high in image.getextrema()[:3]) <= _HIGH_BYTE_OF_14_BITS
        ):  # type: ignore[misc]
            with self._image() as low_bytes:
                low_bytes.tile = [_with_bytes_swapped(tile) for tile in low_bytes.tile]
                low_bytes.load()
        return pillow.loaded_picture(image, pillow.turn_of(image), self._mask, low_bytes)

    def _current_stamp(self) -> tuple[int, int]:
        if isinstance(self._file, bytes):
            return len(self._file), 0
        status = self._file.stat()
        return status.st_size, status.st_mtime_ns

    @contextlib.contextmanager
    def _image(self) -> Iterator[ImageFile.ImageFile]:
        with (
            io.BytesIO(self._file) if isinstance(self._file, bytes) else self._file.open("rb") as f
        ):
            start = f.read(12)
            if not start:
                raise ImageError(f"{self.name} is empty (0 bytes): it holds no image.")
            if start[4:] in _HEIF_BRANDS:
                import_extra(
                    "pillow_heif", "heic", f"{self.name} is HEIC, and"
                ).register_heif_opener()
            yield Image.open(f)


class PillowSource(Source):
    """A Pillow image. One that is not loaded yet gets loaded, at its full size."""

    def __init__(self, image: Image.Image, mask: object) -> None:
        self._image = image
        with _reporting("the PIL image"):
            header, self._mask = _describe(image, mask, "the PIL image", _unread_bytes(image))
        self.header = header._replace(
            decodings=header.decodings[:1], reading_bytes=pillow.reading_bytes(image, header.shape)
        )

    def open(self, shrink: int = 1) -> Picture:
        with _reporting("the PIL image"):
            self._image.load()
            return pillow.loaded_picture(self._image, pillow.turn_of(self._image), self._mask)


def _unread_bytes(image: Image.Image) -> int | None:
    """The size of the file behind an image that is still to be decoded."""
    file = getattr(image, "fp", None)
    if file is None or image._im is not None:
        return None
    position, size = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(position)
    return size


def _describe(
    image: Image.Image, mask: object, name: str, file_bytes: int | None
) -> tuple[Header, Mask | None]:
    checked_shape(image.height, image.width, name)
    options = (Decoding(1, Cost(0, 0.0)),)
    if isinstance(image, ImageFile.ImageFile) and file_bytes is not None:
        options = decoders.decodings(image, file_bytes)  # type: ignore[assignment]
    # Pillow turns a TIFF as it loads it, and reports the turned size from the start.
    turn = (False, False, False) if image.format == "TIFF" else pillow.turn_of(image)
    shape = pillow.upright_shape(image, turn)
    packed = Mask.of(mask, shape)
    mask_runs = packed.runs if packed else None
    if image.has_transparency_data:
        mask_runs = Mask.most_runs(shape)
    if masks := (mask is not None) + image.has_transparency_data:
        cost = options[0].cost
        kept = cost.kept_bytes + masks * Mask.memory_bytes(shape)
        options = (Decoding(1, cost._replace(kept_bytes=kept)),)
    reading_bytes = 0 if _decodes_in_place(image) else pillow.reading_bytes(image, shape)
    return Header(shape, options, reading_bytes, mask_runs), packed


def _decodes_in_place(image: Image.Image) -> bool:
    """Whether the decoder can write straight into an array that the kernels read."""
    return (
        isinstance(image, ImageFile.ImageFile)
        and image.format in ("JPEG", "MPO", "PNG")
        and image.mode in pillow.BYTE_MODES
        and "transparency" not in image.info
        and not decoders.has_low_bytes(image)
        and not (image.format == "PNG" and getattr(image, "is_animated", False))
    )


def _with_bytes_swapped(tile: ImageFile._Tile) -> ImageFile._Tile:
    layout = decoders.raw_mode(tile)
    is_big_endian = layout[-1] == "B" or (layout[-1] == "N" and sys.byteorder == "big")
    swapped = layout[:-1] + ("L" if is_big_endian else "B")
    return tile._replace(
        args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped
    )


@contextlib.contextmanager
def _reporting(name: str) -> Iterator[None]:
    """Turn whatever the file system or a decoder raises into an `ImageError` with the cause."""
    try:
        yield
    except (EdgesegError, MemoryError):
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
        raise ImageError(f"cannot read {name}: {cause}.") from error
