"""Masks, mattes and cut-outs as ordinary files."""

import contextlib
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from edgeseg.errors import OptionError
from edgeseg.native.arrays import Array
from edgeseg.output.png import write_colour_png
from edgeseg.saving import replacing, spare
from edgeseg.source.pixels import strips

PathLike = str | os.PathLike[str]
MASKS, CLEAR_PICTURES = (".png", ".npy"), (".png", ".webp")
_LONGEST_SIDES = {"WEBP": 16_383, "JPEG": 65_500}
_FORMATS = {".png": "PNG", ".webp": "WEBP", ".jpg": "JPEG", ".jpeg": "JPEG"}
PICTURES = tuple(_FORMATS)


def check_target(path: PathLike, suffixes: tuple[str, ...], *inputs: PathLike | None) -> str:
    """The name's ending, which must be one of those. The file must be none of the inputs."""
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        raise OptionError(f"cannot write {os.fspath(path)!r}: end it in {' or '.join(suffixes)}.")
    spare(path, *inputs)
    return suffix


def write_picture(path: PathLike, image: Image.Image, **options: Any) -> None:
    """In the format that the name asks for, whole or not at all. `options` are Pillow's."""
    kind = _FORMATS[Path(path).suffix.lower()]
    options = ({"compress_level": 1} if kind == "PNG" else {"quality": 92}) | options
    if max(image.size) > _LONGEST_SIDES.get(kind, math.inf):
        raise OptionError(f"a {kind} file cannot be {max(image.size):,} pixels long: write a .png.")
    with replacing(path) as file:
        image.save(file, kind, **options)


def write_mask(path: PathLike, mask: Array, like: PathLike | None = None) -> None:
    """Booleans become 0 and 255. The palette or colours of the file `like` carry over."""
    if Path(path).suffix.lower() == ".npy":
        with replacing(path) as file:
            np.save(file, mask)
        return
    palette, is_coloured, clear = None, False, None
    if like and Path(like).suffix.lower() != ".npy":
        with contextlib.suppress(OSError), Image.open(like) as given:  # a pipe is used up by now
            clear = given.info.get("transparency")
            palette, is_coloured = given.getpalette(), given.mode.startswith("RGB")
    if mask.dtype == bool or (mask.dtype == np.uint8 and not palette):
        white = np.uint8(255 if mask.dtype == bool else 1)
        with replacing(path) as file:
            write_colour_png(file, (*mask.shape, 1), lambda r: mask[r] * white, strips(mask.shape))
        return
    if is_coloured and mask.dtype == np.int32:
        image = Image.frombytes("RGB", mask.shape[::-1], mask.astype("<i4").data, "raw", "BGRX")
    elif 0 <= mask.min() <= (largest := mask.max()) < 1 << 16:
        image = Image.fromarray(mask.astype(np.uint8 if largest < 256 else np.uint16, copy=False))
        if palette:
            image.putpalette(palette)
            image.info["transparency"] = clear
    else:
        raise OptionError("a PNG holds only labels from 0 to 65,535: write these to a .npy file.")
    write_picture(path, image)
