"""Paths and binary files as input."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError
lazy from PIL import ImageStat

from edgeseg.errors import ImageError, import_extra
from edgeseg.native.arrays import Array
from edgeseg.source import colour, internals, pillow, tiff
from edgeseg.source.images import PillowSource
from edgeseg.source.reporting import reporting

_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypheim", b"ftypheis", b"ftypmif1")
_START_BYTES = 64  # enough for the list of brands, where an AVIF may be named
_TOP_OF_14_BITS = 63  # in the high byte
_IN_PLACE = ("JPEG", "MPO", "PNG", "BMP", "PPM", "TIFF")
_READ_FROM_FILE = (*_IN_PLACE, "AVIF", "GIF", "TGA")  # Pillow drops an AVIF's colour numbers
File = str | os.PathLike[str] | IO[bytes]


class FileSource(PillowSource):
    """A path or a binary file. It holds no pixels: each `open` decodes them again."""

    def __init__(self, file: File) -> None:
        is_path = isinstance(file, str | os.PathLike)
        self.name = repr(str(file if is_path else getattr(file, "name", "<file object>")))
        with reporting(self.name):
            self._file = _lasting(file)
        self._stamp = self._current_stamp()
        with self._image() as image, reporting(self.name, OSError):
            by_strips = not (_decodes_in_place(image) or _is_plain_heif(image))
            header = self._describe(image, self._stamp[0], by_strips)
        self.header = header.keeping(len(self._file) if isinstance(self._file, bytes) else 0)

    def encoded(self) -> IO[bytes]:
        """The file's bytes from their start, even if they came through a pipe."""
        return io.BytesIO(self._file) if isinstance(self._file, bytes) else self._file.open("rb")

    def is_unchanged(self) -> bool:
        return self._current_stamp() == self._stamp

    def decode(self, shrink: int = 1, briefly: bool = False) -> pillow.Decoded:
        if not self.is_unchanged():
            raise ImageError(f"{self.name} has changed since it was read: segment it again.")
        with self._image() as image:
            if _is_plain_heif(image):
                return pillow.Decoded(image, self._heif_pixels(image))
            if tiff.has_deep_planes(image):
                return pillow.Decoded(image, tiff.read_planes(image, self.name))
            stored, is_cut = None, internals.has_low_bytes(image)
            if shrink > 1:
                image.draft(None, (image.width // shrink, image.height // shrink))
            if shrink > 1 or _decodes_in_place(image, briefly):
                stored = internals.decode_into_array(image, briefly)
                if image.format not in ("JPEG", "MPO"):
                    stored.fill(0)  # its pixels may end early without an error
            self._load(image)
        decoded = pillow.Decoded(image, stored)
        if is_cut and max(top for _, top in ImageStat.Stat(image).extrema[:3]) <= _TOP_OF_14_BITS:
            with self._image() as low:
                is_grey = internals.want_low_bytes(low)
                self._load(low)
            decoded.low_bytes = pillow.Decoded(low.getchannel("R") if is_grey else low)
        return decoded

    def _heif_pixels(self, image: Image.Image) -> Array:
        """The decoder's own buffer, of which Pillow would make a copy."""
        pillow_heif = import_extra("pillow_heif", "heic", "HEIC")
        with reporting(self.name), self.encoded() as file:
            heif = pillow_heif.open_heif(file, remove_stride=False)
            data, stride = np.asarray(heif.data), heif.stride
        if heif.size != image.size:
            raise ImageError(f"cannot read {self.name}: its size is not what its header says.")
        return np.ndarray((image.height, image.width, 3), np.uint8, data, 0, (stride, 3, 1))

    def _current_stamp(self) -> tuple[int, int]:
        if isinstance(self._file, bytes):
            return len(self._file), 0
        with reporting(self.name):
            status = self._file.stat()
        return status.st_size, status.st_mtime_ns

    @contextlib.contextmanager
    def _image(self) -> Iterator[ImageFile.ImageFile]:
        with reporting(self.name):
            file = self.encoded()
        with file:
            with reporting(self.name):
                image = self._identify(file)
            yield image

    def _identify(self, file: IO[bytes]) -> ImageFile.ImageFile:
        start = file.read(_START_BYTES)
        if not start:
            raise ImageError(f"{self.name} is empty (0 bytes): it holds no image.")
        if start[4:8] == b"ftyp" and b"avif" in start[8 : int.from_bytes(start[:4])]:
            colour.note_numbers(image := Image.open(file, formats=["AVIF"]), file)
            return image
        if start[4:12] in _HEIF_BRANDS:
            import_extra("pillow_heif", "heic", "HEIC").register_heif_opener()
        try:
            return Image.open(file)
        except UnidentifiedImageError:
            tiff.explain(file, self.name)
            raise


def file_behind(image: Image.Image) -> IO[bytes] | None:
    """The file of an image that has only been opened: decoding it here is leaner than loading."""
    file = getattr(image, "fp", None)
    if image.format not in _READ_FROM_FILE or getattr(file, "closed", file is None):
        return None
    return file if internals.is_untouched(image) and image.tell() == 0 else None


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


def _decodes_in_place(image: ImageFile.ImageFile, by_strips: bool = False) -> bool:
    """Whether the decoder can write straight into an array, read by the kernels or by strips."""
    return (
        image.format in _IN_PLACE
        and (image.format != "TIFF" or pillow.turn_of(image) == pillow.UPRIGHT)
        and (pillow.is_plain(image) or (by_strips and image.mode in ("1", "P")))
        and not internals.has_low_bytes(image)
        and not tiff.has_deep_planes(image)
        and not (image.format == "PNG" and getattr(image, "is_animated", False))
    )


def _is_plain_heif(image: Image.Image) -> bool:
    return image.format == "HEIF" and image.mode == "RGB"
