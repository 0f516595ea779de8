"""Paths and binary files as input."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from PIL import Image, ImageFile, ImageStat

from edgeseg.errors import ImageError, import_extra
from edgeseg.native.arrays import Array
from edgeseg.source import decoders, pillow
from edgeseg.source.header import Picture, Source
from edgeseg.source.images import describe, reporting
from edgeseg.source.levels import pixels_of
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import BytePixels, Pixels, as_three_channels
from edgeseg.source.reduced import EnlargedPixels, reduce_mask

_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypheim", b"ftypheis", b"ftypmif1")
_HIGH_BYTE_OF_14_BITS = 63
File = str | os.PathLike[str] | IO[bytes]


class FileSource(Source):
    """A path or a binary file. It holds no pixels: each `open` decodes them again."""

    def __init__(self, file: File, mask: object) -> None:
        is_path = isinstance(file, str | os.PathLike)
        self.name = repr(str(file if is_path else getattr(file, "name", "<file object>")))
        with reporting(self.name):
            self._file = _lasting(file)
            self._stamp = self._current_stamp()
            with self._image() as image:
                header, self._mask = describe(image, mask, self.name, self._stamp[0])
                reading_bytes = 0 if _decodes_in_place(image) else header.reading_bytes
        held = len(self._file) if isinstance(self._file, bytes) else 0
        self.header = header.keeping(held)._replace(reading_bytes=reading_bytes)

    def encoded(self) -> IO[bytes]:
        """The file's bytes from their start, even if they came through a pipe."""
        return io.BytesIO(self._file) if isinstance(self._file, bytes) else self._file.open("rb")

    def open(self, shrink: int = 1) -> Picture:
        with reporting(self.name), self._image() as image:
            if self._current_stamp() != self._stamp:
                raise ImageError(f"{self.name} has changed since it was read: segment it again.")
            if shrink > 1:
                return self._decode_reduced(image, shrink)
            decode = self._decode_in_place if _decodes_in_place(image) else self._decode
            picture = decode(image)
        if picture.mask and picture.mask.shape != picture.pixels.shape:
            raise ImageError(f"{self.name} turns upright to {picture.pixels.shape}: turn the mask.")
        return picture

    def loaded(self) -> Image.Image:
        """The image as Pillow loads it."""
        with self._image() as image, reporting(self.name):
            image.load()
        return image

    def _load_in_place(self, image: ImageFile.ImageFile) -> Array:
        stored, image.im = pillow.shared_buffer(image.mode, image.size)
        if image.format not in ("JPEG", "MPO"):
            stored.fill(0)  # its pixels may end early without an error
        image.load()
        return pillow.upright(stored, pillow.turn_of(image))

    def _decode_in_place(self, image: ImageFile.ImageFile) -> Picture:
        view, mask = self._load_in_place(image), self._mask
        if image.format in pillow.LOSSY:
            return Picture(BytePixels(as_three_channels(view[..., :3])), mask)
        if image.mode == "RGBA":
            mask = Mask.pack(view.shape[:2], lambda rows: view[rows, :, 3] != 0, mask)
        return Picture(pixels_of(view[..., :3], mask), mask)

    def _decode_reduced(self, image: ImageFile.ImageFile, shrink: int) -> Picture:
        image.draft(None, (image.width // shrink, image.height // shrink))
        view, turn = self._load_in_place(image), pillow.turn_of(image)
        mask = self._mask and reduce_mask(self._mask, view, shrink, turn[1:])
        pixels: Pixels = BytePixels(as_three_channels(view[..., :3]))
        if image.mode == "CMYK":
            pixels = pillow.loaded_picture(image, turn, None).pixels
        return Picture(EnlargedPixels(pixels, self.header.shape), self._mask, Picture(pixels, mask))

    def _decode(self, image: ImageFile.ImageFile) -> Picture:
        is_cut, low_bytes = decoders.has_low_bytes(image), None
        image.load()
        if (
            is_cut
            and max(top for _, top in ImageStat.Stat(image).extrema[:3]) <= _HIGH_BYTE_OF_14_BITS
        ):
            low_bytes = self._low_bytes()
        return pillow.loaded_picture(image, pillow.turn_of(image), self._mask, low_bytes)

    def _low_bytes(self) -> Image.Image:
        """Decode 16-bit samples again, telling Pillow that their bytes are the other way round."""
        with self._image() as image:
            layout = decoders.raw_mode(image.tile[0])
            is_big_endian = layout[-1] == "B" or (layout[-1] == "N" and sys.byteorder == "big")
            is_grey = layout.startswith(
                "LA"
            )  # Pillow has no such layout, but ARGB's R is that byte
            swapped = "ARGB" if is_grey else layout[:-1] + ("L" if is_big_endian else "B")
            image.tile = [
                tile._replace(
                    args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped
                )
                for tile in image.tile
            ]
            image.load()
        return image.getchannel("R") if is_grey else image

    def _current_stamp(self) -> tuple[int, int]:
        if isinstance(self._file, bytes):
            return len(self._file), 0
        status = self._file.stat()
        return status.st_size, status.st_mtime_ns

    @contextlib.contextmanager
    def _image(self) -> Iterator[ImageFile.ImageFile]:
        with self.encoded() as file:
            start = file.read(12)
            if not start:
                raise ImageError(f"{self.name} is empty (0 bytes): it holds no image.")
            if start[4:] in _HEIF_BRANDS:
                import_extra("pillow_heif", "heic", "HEIC").register_heif_opener()
            yield Image.open(file)


def file_behind(image: Image.Image) -> IO[bytes] | None:
    """The file of an image that has only been opened: decoding it here is leaner than loading."""
    untouched = (
        isinstance(image, ImageFile.ImageFile)
        and image.format in ("JPEG", "MPO", "PNG", "TIFF", "BMP", "GIF", "PPM", "TGA")
        and image._im is None
        and image.tell() == 0
        and not image.decoderconfig
    )
    file = getattr(image, "fp", None)
    return file if untouched and not getattr(file, "closed", False) else None


def _lasting(file: File) -> Path | bytes:
    """A path if the data has one that can be read twice, or else the data: files get closed."""
    if isinstance(file, str | os.PathLike):
        path = Path(file).absolute()
        return path if path.is_file() else path.read_bytes()
    if isinstance(file, io.TextIOBase):
        raise ImageError('the file is open as text: open it with mode "rb".')
    if isinstance(file, io.BufferedReader) and isinstance(file.name, str):
        path = Path(file.name).absolute()
        if path.is_file() and os.path.samestat(path.stat(), os.fstat(file.fileno())):
            return path
    if isinstance(file, io.IOBase) and file.seekable():
        file.seek(0)
    return file.read()


def _decodes_in_place(image: ImageFile.ImageFile) -> bool:
    """Whether the decoder can write straight into an array that the kernels read."""
    return (
        image.format in ("JPEG", "MPO", "PNG", "BMP", "PPM", "TIFF")
        and (image.format != "TIFF" or pillow.turn_of(image) == pillow.UPRIGHT)
        and image.mode in pillow.BYTE_MODES
        and "transparency" not in image.info
        and not decoders.has_low_bytes(image)
        and not (image.format == "PNG" and getattr(image, "is_animated", False))
    )
