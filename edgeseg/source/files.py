"""Paths and binary files as input."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile, ImageStat, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from edgeseg.errors import ImageError, import_extra
from edgeseg.native.arrays import Array
from edgeseg.source import colour, decoders, pillow, tiff
from edgeseg.source.header import Picture, Source
from edgeseg.source.images import describe
from edgeseg.source.levels import pixels_of
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import BytePixels, Pixels, as_three_channels, strips
from edgeseg.source.reduced import EnlargedPixels, reduce_mask
from edgeseg.source.reporting import reporting

_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypheim", b"ftypheis", b"ftypmif1")
_START_BYTES = 64  # enough for the list of brands, where an AVIF may be named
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
        with self._image() as image, reporting(self.name, OSError):
            header, self._mask = describe(image, mask, self.name, self._stamp[0])
            if _decodes_in_place(image) or _is_plain_heif(image):
                unused = pillow.reading_bytes(image, header.shape)
                header = header._replace(reading_bytes=header.reading_bytes - unused)
        self.header = header.keeping(len(self._file) if isinstance(self._file, bytes) else 0)

    def encoded(self) -> IO[bytes]:
        """The file's bytes from their start, even if they came through a pipe."""
        return io.BytesIO(self._file) if isinstance(self._file, bytes) else self._file.open("rb")

    def open(self, shrink: int = 1) -> Picture:
        if self._current_stamp() != self._stamp:
            raise ImageError(f"{self.name} has changed since it was read: segment it again.")
        with self._image() as image:
            profile = colour.profile_of(image)
            if shrink > 1:
                picture = self._decode_reduced(image, shrink)
            elif _is_plain_heif(image):
                picture = self._decode_heif()
            elif tiff.has_deep_planes(image):
                picture = self._decode_planes(image)
            elif _decodes_in_place(image):
                picture = self._decode_in_place(image)
            else:
                picture = self._decode(image)
        return colour.in_srgb(picture, profile)

    def loaded(self) -> tuple[Image.Image, pillow.Turn]:
        """The image as Pillow loads it, and how it becomes upright."""
        with self._image() as image:
            return image, self._load(image)

    def _load(self, image: Image.Image) -> pillow.Turn:
        turn = pillow.load(image, self.name)
        shape = pillow.upright_shape(image, turn)
        if self._mask and image.format == "PNG" and shape != self._mask.shape:
            raise ImageError(f"{self.name} turns upright to {shape}: turn the mask.")
        return turn

    def _load_in_place(self, image: ImageFile.ImageFile) -> Array:
        stored, image.im = pillow.shared_buffer(image.mode, image.size)
        if image.format not in ("JPEG", "MPO"):
            stored.fill(0)  # its pixels may end early without an error
        return pillow.upright(stored, self._load(image))

    def _decode_in_place(self, image: ImageFile.ImageFile) -> Picture:
        view = self._load_in_place(image)
        if image.format in pillow.LOSSY:
            return Picture(BytePixels(as_three_channels(view[..., :3])), self._mask)
        return self._picture_of(view, image.mode)

    def _picture_of(self, view: Array, mode: str) -> Picture:
        mask = self._mask
        if mode == "RGBA":
            mask = Mask.visible(view.shape[:2], view[..., 3].__getitem__, mask)
        return Picture(pixels_of(view[..., :3], mask), mask)

    def _decode_reduced(self, image: ImageFile.ImageFile, shrink: int) -> Picture:
        image.draft(None, (image.width // shrink, image.height // shrink))
        view, turn = self._load_in_place(image), pillow.turn_of(image)
        mask = self._mask and reduce_mask(self._mask, view, shrink, turn[1:])
        pixels: Pixels = BytePixels(as_three_channels(view[..., :3]))
        if image.mode == "CMYK":
            pixels = pillow.loaded_picture(image, turn, None).pixels
        return Picture(EnlargedPixels(pixels, self.header.shape), self._mask, Picture(pixels, mask))

    def _decode_heif(self) -> Picture:
        pillow_heif = import_extra("pillow_heif", "heic", "HEIC")
        with reporting(self.name), self.encoded() as file:
            decoded = pillow_heif.open_heif(file, remove_stride=False)
            data, (width, height), stride = decoded.data, decoded.size, decoded.stride
        if (height, width) != self.header.shape:
            raise ImageError(f"cannot read {self.name}: its size is not what its header says.")
        view = np.ndarray((height, width, 3), np.uint8, np.asarray(data), 0, (stride, 3, 1))
        return Picture(BytePixels(view), self._mask)

    def _decode_planes(self, image: Any) -> Picture:
        height, width = (image.tag_v2[tag] for tag in (Tag.ImageLength, Tag.ImageWidth))
        planes = np.empty((len(image.mode), height, width), np.uint16)
        for band, plane in enumerate(planes):
            with reporting(self.name, OSError):
                encoded = io.BytesIO(tiff.plane_file(image.fp, image.tag_v2, band, self.name))
            with reporting(self.name), Image.open(encoded) as grey:
                grey.load()
            for rows in strips((height, width)):
                plane[rows] = grey.crop((0, rows.start, width, rows.stop))
            del grey, encoded
        view = pillow.upright(planes.transpose(1, 2, 0), pillow.turn_of(image))
        return self._picture_of(view, image.mode)

    def _decode(self, image: ImageFile.ImageFile) -> Picture:
        is_cut, low_bytes = decoders.has_low_bytes(image), None
        turn = self._load(image)
        if (
            is_cut
            and max(top for _, top in ImageStat.Stat(image).extrema[:3]) <= _HIGH_BYTE_OF_14_BITS
        ):
            low_bytes = self._low_bytes()
        return pillow.loaded_picture(image, turn, self._mask, low_bytes)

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
            pillow.load(image, self.name)
        return image.getchannel("R") if is_grey else image

    def _current_stamp(self) -> tuple[int, int]:
        if isinstance(self._file, bytes):
            return len(self._file), 0
        with reporting(self.name):
            status = self._file.stat()
        return status.st_size, status.st_mtime_ns

    @contextlib.contextmanager
    def _image(self) -> Iterator[ImageFile.ImageFile]:
        with contextlib.ExitStack() as stack:
            with reporting(self.name):
                file = stack.enter_context(self.encoded())
                start = file.read(_START_BYTES)
                if not start:
                    raise ImageError(f"{self.name} is empty (0 bytes): it holds no image.")
                is_avif = start[4:8] == b"ftyp" and b"avif" in start[8 : int.from_bytes(start[:4])]
                if start[4:12] in _HEIF_BRANDS and not is_avif:
                    import_extra("pillow_heif", "heic", "HEIC").register_heif_opener()
                try:
                    image = Image.open(file, formats=["AVIF"] if is_avif else None)
                except UnidentifiedImageError:
                    if start.startswith(tiff.SIGNATURES):
                        tiff.explain(file, self.name)
                    raise
            yield image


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
        and not tiff.has_deep_planes(image)
        and not (image.format == "PNG" and getattr(image, "is_animated", False))
    )


def _is_plain_heif(image: Image.Image) -> bool:
    return image.format == "HEIF" and image.mode == "RGB"
