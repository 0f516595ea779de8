"""The pictures of the memory sweep: every content, stored and passed in every way."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import tifffile
from PIL import Image

from edgeseg.source import source_of
from edgeseg.tuning.scenes import scene

pillow_heif.register_heif_opener()

CONTENTS = ("photo", "noise", "blocks", "checkerboard", "stripes", "flat", "dots")
MASKS = ("disc", "speckled", "checkerboard")


def _turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return {"exif": exif}


def _adobe_rgb():
    exif = Image.Exif()
    exif[0x8769] = {0xA005: {1: "R03"}}
    return {"exif": exif}


# How a kind of file is saved: the mode, the format and its options.
FILES = {
    "jpeg": ("RGB", "JPEG", {"quality": 90}),
    "jpeg-rotated": ("RGB", "JPEG", _turned(6)),
    "jpeg-adobe-rgb": ("RGB", "JPEG", _adobe_rgb()),
    "jpeg-grey": ("L", "JPEG", {}),
    "jpeg-cmyk": ("CMYK", "JPEG", _turned(8)),
    "jpeg-progressive": ("RGB", "JPEG", {"progressive": True}),
    "jpeg-progressive-444": ("RGB", "JPEG", {"progressive": True, "subsampling": 0, "quality": 50}),
    "png": ("RGB", "PNG", {"compress_level": 1}),
    "png-rotated": ("RGB", "PNG", {"compress_level": 1} | _turned(5)),
    "png-alpha": ("RGBA", "PNG", {"compress_level": 1}),
    "png-palette": ("P", "PNG", {"compress_level": 1, "transparency": 0}),
    "png-grey-16": ("I;16", "PNG", {"compress_level": 1}),
    "png-colour-16": ("RGB", "PNG", {}),
    "tiff": ("RGB", "TIFF", {}),
    "tiff-lzw": ("RGB", "TIFF", {"compression": "tiff_lzw"}),
    "tiff-one-strip": ("RGB", "TIFF", {"compression": "packbits", "strip_size": 1 << 30}),
    "tiff-jpeg": ("RGB", "TIFF", {"compression": "jpeg"}),
    "tiff-rotated": ("RGB", "TIFF", _turned(6)),
    "tiff-planar-16": ("RGB", "TIFF", {"compression": "zlib", "rowsperstrip": 1 << 30}),
    "tiff-16": ("I;16", "TIFF", {}),
    "tiff-float": ("F", "TIFF", {}),
    "bmp": ("RGB", "BMP", {}),
    "gif": ("P", "GIF", {}),
    "webp": ("RGB", "WEBP", {"method": 0}),
    "webp-lossless-alpha": ("RGBA", "WEBP", {"method": 0, "lossless": True, "quality": 0}),
    "avif": ("RGB", "AVIF", {"speed": 10, "subsampling": "4:4:4"}),
    "heic": ("RGB", "HEIF", {"enc_params": {"preset": "ultrafast"}}),
    "heic-phone": (
        "RGB",
        "HEIF",
        {"enc_params": {"preset": "ultrafast"}, "tile_size": 512, "chroma": 420}
        | {"exif": _turned(6)["exif"].tobytes()},
    ),
}
# How an array is made from uint8 RGB, and its channel order.
ARRAYS = {
    "array": (lambda rgb: rgb, "RGB"),
    "array-grey": (lambda rgb: rgb[..., 1].copy(), "RGB"),
    "array-strided": (lambda rgb: np.asfortranarray(rgb)[::-1], "BGR"),
    "array-padded": (lambda rgb: _with_alpha(rgb), "BGRX"),
    "array-alpha": (lambda rgb: _with_alpha(rgb), "RGBA"),
    "array-16": (lambda rgb: rgb * np.uint16(257), "RGB"),
    "array-int64": (lambda rgb: rgb.astype(np.int64) - 9, "RGB"),
    "array-float32": (lambda rgb: rgb / np.float32(255), "RGB"),
    "array-float64": (lambda rgb: rgb / 255, "RGB"),
    "array-yuv": (lambda rgb: _as_yuv(rgb), "YUV420"),
    "array-yuyv": (lambda rgb: rgb[:, : rgb.shape[1] // 2 * 2, :2].copy(), "YUYV"),
    "array-drawing": (lambda rgb: rgb >> 7, "RGB"),
}
LOADED = {"pil": "RGB", "pil-alpha": "RGBA", "pil-palette": "P", "pil-16": "I;16"}
# Other ways to pass a kind of file.
OPENED = {"pil-unloaded": "jpeg-rotated", "file-object": "jpeg"}
KINDS = (*ARRAYS, *LOADED, *OPENED, *FILES)


def picture(content, shape, photo=None):
    """(H, W, 3) uint8. Without a `photo` file, a made-up scene stands in for one."""
    random = np.random.default_rng(0)
    ys, xs = np.ogrid[: shape[0], : shape[1]]
    if content == "noise":
        return random.integers(0, 256, (*shape, 3), np.uint8)
    if content == "photo":
        image = Image.open(photo) if photo else scene(1024, 768, 0)
        return np.array(image.resize(shape[::-1]))
    side = max(1, round((shape[0] * shape[1] / 10_000) ** 0.5))  # this survives downsampling
    if content == "blocks":
        return picture("noise", (shape[0] // side + 1, shape[1] // side + 1))[
            ys // side, xs // side
        ]
    dots = (ys % 14 < 5) & (xs % 14 < 5)  # as many small things as will fit
    odd = {"checkerboard": ys // side + xs // side, "stripes": xs // side, "dots": dots, "flat": 1}[
        content
    ] % 2
    return np.array([[10, 20, 200], [250, 240, 30]], np.uint8)[np.broadcast_to(odd, shape)]


def mask(name, shape):
    """A boolean (H, W)."""
    ys, xs = np.ogrid[: shape[0], : shape[1]]
    if name == "disc":
        return (ys / shape[0] - 0.5) ** 2 + (xs / shape[1] - 0.5) ** 2 < 0.26
    if name == "speckled":
        return np.random.default_rng(1).random(shape) < 0.3
    return (ys + xs) % 2 == 0


def store(kind, rgb, path):
    """Write what `load` needs, so that encoding leaves no trace in the measured process."""
    kind = OPENED.get(kind, kind)
    with Path(path).open("w+b") as file:
        if kind not in FILES:
            np.save(file, rgb)
        elif kind == "png-colour-16":
            file.write(_png_of_12_bits(rgb))
        elif kind == "tiff-planar-16":
            planes = np.moveaxis(rgb * np.uint16(4), 2, 0)
            tifffile.imwrite(file, planes, photometric="rgb", planarconfig=2, **FILES[kind][2])
        else:
            mode, file_format, options = FILES[kind]
            _in_mode(rgb, mode).save(file, file_format, **options)


def load_image(kind, path):
    """What a user would pass, and its `channels`."""
    image, channels = path, "RGB"
    if kind in ARRAYS:
        convert, channels = ARRAYS[kind]
        image = convert(np.load(path))
    elif kind in LOADED:
        image = _in_mode(np.load(path), LOADED[kind])
    return image, channels


def load(kind, path, mask_name):
    """A function that gives a new source of that kind each time."""
    image, channels = load_image(kind, path)

    def new_source(inside=None):
        if kind == "file-object":
            with Path(path).open("rb") as file:
                return source_of(file, inside)
        return source_of(Image.open(path) if kind == "pil-unloaded" else image, inside, channels)

    inside = mask(mask_name, new_source().header.shape) if mask_name else None
    return lambda: new_source(inside)


def _with_alpha(rgb):
    """A third of the colours are transparent, so the content shapes the mask."""
    return np.dstack([rgb, (rgb[..., 0] > 85) * np.uint8(255)])


def _as_yuv(rgb):
    even = rgb[: len(rgb) // 2 * 2, : rgb.shape[1] // 2 * 2]
    planes = [even[..., 1], even[::2, ::2, 2], even[::2, ::2, 0]]
    return np.concatenate([plane.ravel() for plane in planes]).reshape(-1, even.shape[1])


def _in_mode(rgb, mode):
    if mode == "I;16":
        return Image.fromarray(rgb[..., 1] * np.uint16(257))
    if mode == "RGBA":
        return Image.fromarray(_with_alpha(rgb)).copy()
    return Image.fromarray(rgb).convert(mode, dither=Image.Dither.NONE)


def _png_of_12_bits(rgb):
    """Pillow cannot write 16-bit colour. Samples this dim are the costly case: decoded twice."""
    rows = (rgb * np.uint16(16)).astype(">u2").reshape(len(rgb), -1).view(np.uint8)
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", rgb.shape[1], len(rgb), 16, 2, 0, 0, 0),
        b"IDAT": zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes(), 1),
        b"IEND": b"",
    }
    file = io.BytesIO()
    file.write(b"\x89PNG\r\n\x1a\n")
    for name, body in chunks.items():
        file.write(len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4))
    return file.getvalue()
