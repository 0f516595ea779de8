"""The overlay files of commands and batches: marked as ours, and drawn within the budget."""

import logging
import math
import re
from pathlib import Path

from PIL.PngImagePlugin import PngInfo

from edgeseg.errors import OptionError
from edgeseg.output.segmentation import Segmentation
from edgeseg.planning.plan import Plan
from edgeseg.saving import replacing, start_of

_MARK = "edgeseg overlay "
_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
_FULL_BYTES, _REDUCED_BYTES = 4, 8  # for each pixel; a reduced overlay has its own labels too
_FREED_BYTES = 1 << 19  # any plan's workspace, which is free again by then, is larger


def check_target(path: Path) -> None:
    """Refuse a name in another format, or that of someone's photo: `--overlay *.jpg` gives one."""
    if path.suffix.lower() not in _FORMATS:
        raise OptionError(f"cannot save an overlay as {str(path)!r}: end it in .jpg or .png.")
    if start_of(path) and origin_of(path) is None:
        raise OptionError(
            f"{str(path)!r} is a file that edgeseg didn't draw, and the overlay would replace it: "
            "choose another name, or delete it."
        )


def origin_of(path: Path) -> str | None:
    """The origin in an overlay's comment, right after its header. None for any other file."""
    found = re.search(_MARK.encode() + rb"(\d+-\w{8}/\w{0,8}|)", start_of(path))
    return found[1].decode() if found else None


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
    (text := PngInfo()).add_text("comment", comment := _MARK + origin)
    with replacing(path) as file:  # each format takes its own settings, and ignores the other's
        picture.save(file, kind, quality=90, comment=comment, compress_level=1, pnginfo=text)
