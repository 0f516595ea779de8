"""The calls on one picture: `run`, `plan`, `superpixels`, `refine`, `matte` and `select`."""

import dataclasses
import functools
from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.coarse.registry import MethodLike
from edgeseg.errors import ImageError, checked_whole
from edgeseg.native.arrays import Array
from edgeseg.output.segmentation import Segmentation, segment
from edgeseg.pipeline import SEGMENTING, Decode, Job
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.planner import make_plan
from edgeseg.planning.profile import ProfileLike
from edgeseg.planning.recipe import Stage
from edgeseg.refinement.refiner import Mode
from edgeseg.source import ImageLike, MaskLike, read_rough, source_of
from edgeseg.source.header import Source
from edgeseg.source.yuv import check_width, is_yuv
lazy from edgeseg.coarse._superpixels import Superpixels
lazy from edgeseg.enlarging import CheckUpright, Enlarge, Sharpen
lazy from edgeseg.selection import selection, stages
lazy from edgeseg.selection.selection import Selection
lazy from edgeseg.source.rough import Letterbox, RoughMask


def run(
    image: ImageLike,
    profile: ProfileLike = "host",
    *,
    method: MethodLike | None = None,
    n_segments: int | None = None,
    scale: float | None = None,
    max_memory: int | str | None = None,
    max_time: float | str | None = None,
    merge: bool = True,
    refine: Mode | None = None,
    min_size: int | None = None,
    weights: bool = True,
    mask: MaskLike | None = None,
    channels: str = "RGB",
    width: int | None = None,
) -> Segmentation:
    """Segment a picture within a device's budget. Labels are 1..n, each one connected piece.

    Args:
        image: a path, a binary file, a PIL image or an array. It is never changed.
        profile: a name such as "glass" or "pi-4", a TOML file or a `Profile`.
        method: a name such as "felzenszwalb" (the default), "contour" or "mglp", a settings
            object such as `MGLP(side=18)`, or a function from a small RGB array to labels.
        n_segments: exactly this many. Left out, the count follows the picture.
        scale: force λ, in (0, 1]. The memory ceiling still applies.
        max_memory: the most that the call may add to the process, as bytes or text like "64MB".
        max_time: a target for the whole call, as seconds or text like "50ms".
        merge: False gives the coarse method's own regions.
        refine: "cascade", "learned", "paper" (Algorithm 1 in one step) or "nearest". Left out, it
            is the cascade, which the edge networks lead if the profile has time for them.
        min_size: no segment has fewer pixels than this.
        weights: False runs no network and spends no time on detail, which is the quickest.
        mask: boolean (H, W), a path or a PIL image. Pixels outside it get label 0 and influence
            nothing.
        channels: an array's order, such as "BGR", "RGBX", "YUV420" or "NV12 Rec709".
        width: the picture's width, for a YUV frame whose rows are padded.

    Raises:
        ImageError: the image or mask cannot be used.
        BudgetError: nothing fits. It comes before the large allocations.
        OptionError: an option or the profile cannot be used.
    """
    options = Options.checked(
        profile, method, n_segments, scale, max_memory, max_time, merge, refine, min_size, weights
    )
    return segment(_source(image, mask, channels, width, options), options)


def plan(
    image: ImageLike | tuple[int, ...],
    profile: ProfileLike = "host",
    *,
    method: MethodLike | None = None,
    n_segments: int | None = None,
    scale: float | None = None,
    max_memory: int | str | None = None,
    max_time: float | str | None = None,
    merge: bool = True,
    refine: Mode | None = None,
    min_size: int | None = None,
    weights: bool = True,
    mask: MaskLike | None = None,
    channels: str = "RGB",
    width: int | None = None,
) -> Plan:
    """The plan that `run` would follow, from a file's header or the (H, W) of a uint8 array."""
    options = Options.checked(
        profile, method, n_segments, scale, max_memory, max_time, merge, refine, min_size, weights
    )
    if isinstance(image, tuple | list) and all(isinstance(side, Integral) for side in image):
        image = _stand_in(image, channels)
        channels = channels if is_yuv(channels) else "RGB"
    header = _source(image, mask, channels, width, options).header
    return make_plan(SEGMENTING, header, options, will_run=False)[1]


def superpixels(
    image: ImageLike,
    n: int,
    profile: ProfileLike = "host",
    *,
    compactness: float = 10.0,
    max_memory: int | str | None = None,
    max_time: float | str | None = None,
    mask: MaskLike | None = None,
    channels: str = "RGB",
    width: int | None = None,
) -> Segmentation:
    """Exactly `n` connected regions of even size, whose borders follow the picture's edges.

    A `compactness` of 1 follows the faintest edges, and one of 100 gives rounder regions of more
    even size. The other options are those of `run`.
    """
    n = checked_whole(n, "n")
    options = Options.checked(profile, None, n, None, max_memory, max_time, refine="cascade")
    source = _source(image, mask, channels, width, options)
    method = Superpixels(round(n / source.header.area.mask_share), compactness)
    return segment(source, dataclasses.replace(options, method=method))


def refine(
    image: ImageLike,
    coarse: MaskLike,
    profile: ProfileLike = "host",
    *,
    max_memory: int | str | None = None,
    letterbox: Letterbox = False,
    mode: Mode = "learned",
    channels: str = "RGB",
    width: int | None = None,
) -> Array:
    """Bring a rough mask to the picture's size, with its outlines on the picture's edges.

    Labels keep their dtype and values, and 0 is a label like any other. A probability, logits or
    a soft 8-bit mask give booleans, and (classes, h, w) scores give class numbers.

    Args:
        coarse: an array, a path or a PIL image of any size, over the whole upright picture.
        letterbox: the mask is padded round the picture. True is for a picture in its middle,
            "top-left" for one in that corner, or else give its (left, top, right, bottom).
        mode: "learned", or "cascade", "paper" or "nearest", which need no weights.

    The other options are those of `run`. The result counts towards the memory budget, and the
    picture's transparency is ignored.
    """
    options = Options.checked(profile, scale=1, max_memory=max_memory, refine=mode)
    source = _source(image, None, channels, width, options)
    return _enlarged(Sharpen if mode == "learned" else Enlarge, source, coarse, letterbox, options)


def matte(
    image: ImageLike,
    coarse: MaskLike,
    profile: ProfileLike = "host",
    *,
    max_memory: int | str | None = None,
    letterbox: Letterbox = False,
    channels: str = "RGB",
    width: int | None = None,
) -> Array:
    """An (H, W) uint8 alpha from a rough mask, soft where there is hair, fur or blur.

    It takes what `refine` takes. Of a map of labels, all but 0 are the object.
    """
    options = Options.checked(profile, scale=1, max_memory=max_memory, refine="learned")
    source = _source(image, None, channels, width, options)
    return _enlarged(functools.partial(Sharpen, as_alpha=True), source, coarse, letterbox, options)


def select(
    image: ImageLike,
    profile: ProfileLike = "host",
    *,
    points: ArrayLike = (),
    exclude: ArrayLike = (),
    box: ArrayLike | None = None,
    guess: MaskLike | None = None,
    max_memory: int | str | None = None,
    max_time: float | str | None = None,
    channels: str = "RGB",
    width: int | None = None,
) -> Selection:
    """Select one object by any mix of prompts, in the upright picture's (x, y).

    Args:
        points: taps on the object. A stroke is a list of its points.
        exclude: taps on what is not the object.
        box: (left, top, right, bottom) round the object.
        guess: a rough mask of it, in any form that `refine` takes.

    The other options are those of `run`.
    """
    options = Options.checked(
        profile, stages.Select(), max_memory=max_memory, max_time=max_time, refine="learned"
    )
    source = _source(image, None, channels, width, options)
    return selection.first_selection(
        source, options, (points, exclude, box, guess), (channels, width)
    )


def _enlarged(
    stage: Callable[[RoughMask], Stage],
    source: Source,
    coarse: MaskLike,
    letterbox: Letterbox,
    options: Options,
) -> Array:
    rough, held_bytes = read_rough(coarse, source.header.shape, letterbox, options.budget)
    source.header = source.header.under(None).keeping(held_bytes)
    stages = Decode(keep=False), CheckUpright(rough), stage(rough)
    return Job.planned(stages, source, options).execute().labels


def _source(
    image: object, mask: object, channels: str, width: int | None, options: Options
) -> Source:
    check_width(width, channels)
    return source_of(image, mask, channels, width, options.budget)


def _stand_in(shape: tuple | list, channels: str) -> Array:
    """An array of that shape that takes no memory."""
    if len(shape) not in (2, 3) or min(shape) < 1:
        raise ImageError(f"the shape is {tuple(shape)}, but it must be (H, W), each from 1 up.")
    if is_yuv(channels):
        return np.broadcast_to(np.zeros(shape[1:], np.uint8), shape)
    depth = shape[2:] if shape[2:] and shape[2] != 4 else (3,)
    return np.broadcast_to(np.uint8(0), (*shape[:2], *depth))
