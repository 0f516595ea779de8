"""The overlay files of commands and batches: marked as ours, and drawn within the budget."""

import logging
import math
import re
from pathlib import Path

from PIL import Image
lazy from PIL.PngImagePlugin import PngInfo

from edgeseg.errors import OptionError
from edgeseg.output.segmentation import Segmentation
from edgeseg.planning.plan import Plan
from edgeseg.saving import start_of
lazy from edgeseg.memory.resident import release_freed_heap
lazy from edgeseg.output.masks import write_picture

_MARK = "edgeseg overlay "
_FULL_BYTES, _REDUCED_BYTES = 4, 8  # for each pixel; a reduced overlay has its own labels too
_HELD_BYTES, _HELD_A_CELL = 5_000_000, 4  # a result's tree and the weights; its working image


def check_target(path: Path) -> None:
    """Refuse a name in another format, or that of someone's photo: `--overlay *.jpg` gives one."""
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png"):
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
    """The most that segmenting and then drawing the overlay add to the process."""
    drawing = _held_bytes(plan) + _FULL_BYTES * math.prod(plan.shape)
    return max(plan.memory_bytes, min(drawing, plan.max_memory or drawing))


def _held_bytes(plan: Plan) -> int:
    """The picture and its result. The rest of a plan is workspace, which is free again."""
    decoded = next(stage.memory_bytes for stage in plan.stages if stage.name == "decode")
    result = 2 * math.prod(plan.shape) + _HELD_A_CELL * math.prod(plan.working_shape) + _HELD_BYTES
    return min(decoded + result, plan.memory_bytes - (1 << 19))


def save(result: Segmentation, path: Path, origin: str = "") -> None:
    """Write the whole file or nothing, at full size if the plan's budget has room for it."""
    pixels, side = result.labels.size, max(result.labels.shape)
    room = (
        memory_bytes(result.plan) - _held_bytes(result.plan) - (result.labels.nbytes - 2 * pixels)
    )
    release_freed_heap()
    if room < _FULL_BYTES * pixels:
        side = max(1, int(side * math.sqrt(max(room, 1 << 19) / (_REDUCED_BYTES * pixels))))
        logging.getLogger("edgeseg").info(
            "%r is only %d pixels long, to stay within the memory budget", path.name, side
        )
    write_marked(result.overlay(max_side=side), path, origin)


def write_marked(picture: Image.Image, path: Path, origin: str = "") -> None:
    """With the mark by which a later run knows that it may replace the file."""
    (text := PngInfo()).add_text("comment", comment := _MARK + origin)
    # Each format takes its own settings, and ignores the other's.
    write_picture(path, picture, quality=90, comment=comment, pnginfo=text)
