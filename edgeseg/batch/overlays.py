"""The overlay files of the command line and of batches: signed, and drawn within the budget."""

import logging
import math
from pathlib import Path

from PIL import Image

from edgeseg.errors import OptionError
from edgeseg.output.segmentation import Segmentation
from edgeseg.planning.plan import Plan
from edgeseg.saving import replacing

_SIGNATURE = "edgeseg overlay "
_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
_FULL_BYTES, _REDUCED_BYTES = 4, 8  # for each pixel; a reduced overlay has its own labels too
_FREED_BYTES = 1 << 19  # any plan's workspace, which is free again by then, is larger


def check_target(path: Path) -> None:
    """Refuse a name in another format, or that of someone's photo: `--overlay *.jpg` gives one."""
    if path.suffix.lower() not in _FORMATS:
        raise OptionError(f"cannot save an overlay as {str(path)!r}: end it in .jpg or .png.")
    comment = _comment(path)
    if comment is not None and not comment.startswith(_SIGNATURE):
        raise OptionError(
            f"{str(path)!r} is a picture that edgeseg didn't draw, and the overlay would replace "
            "it: choose another name, or delete it."
        )


def origin_of(path: Path) -> str | None:
    """The origin that an overlay was saved with. None if no overlay is there."""
    comment = _comment(path) or ""
    return comment.removeprefix(_SIGNATURE) if comment.startswith(_SIGNATURE) else None


def memory_bytes(plan: Plan) -> int:
    """What drawing the overlay adds to the plan's memory."""
    full = _FULL_BYTES * math.prod(plan.shape)
    return min(full, plan.max_memory - plan.memory_bytes) if plan.max_memory else full


def save(result: Segmentation, path: Path, origin: str = "") -> None:
    """Write the whole file or nothing, at full size if the plan's budget has room for it."""
    pixels, side = result.labels.size, max(result.labels.shape)
    if (room := memory_bytes(result.plan) + _FREED_BYTES) < _FULL_BYTES * pixels:
        side = max(1, int(side * math.sqrt(room / (_REDUCED_BYTES * pixels))))
        logging.getLogger("edgeseg").info(
            "%r is only %d pixels long, to stay within the memory budget", path.name, side
        )
    picture, kind = result.overlay(max_side=side), _FORMATS[path.suffix.lower()]
    with replacing(path) as file:
        if kind == "JPEG":
            picture.save(file, kind, quality=90, comment=_SIGNATURE + origin)
        else:
            from PIL.PngImagePlugin import PngInfo

            (text := PngInfo()).add_text("comment", _SIGNATURE + origin)
            picture.save(file, kind, compress_level=1, pnginfo=text)


def _comment(path: Path) -> str | None:
    """None if there is no picture."""
    try:
        with Image.open(path, formats=("JPEG", "PNG")) as image:
            comment = image.info.get("comment", "")
    except (OSError, Image.DecompressionBombError):
        return None
    return comment.decode("latin-1") if isinstance(comment, bytes) else comment
