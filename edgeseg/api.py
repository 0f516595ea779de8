"""The three calls that most users need: `run`, `plan` and `refine`."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.coarse.registry import MethodLike
from edgeseg.enlarging import Enlarge
from edgeseg.errors import ImageError
from edgeseg.native.arrays import Array
from edgeseg.output.segmentation import Segmentation, segment
from edgeseg.pipeline import SEGMENTING, Decode, Job
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.planner import make_plan
from edgeseg.planning.profile import ProfileLike
from edgeseg.refinement.refiner import Mode
from edgeseg.source import ImageLike, MaskLike, source_of
from edgeseg.source.header import Source
from edgeseg.source.yuv import check_width, is_yuv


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
    refine: Mode = "cascade",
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
        refine: "cascade", "paper" (Algorithm 1 in one step) or "nearest".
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
    refine: Mode = "cascade",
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


def refine(
    image: ImageLike,
    coarse_labels: ArrayLike,
    profile: ProfileLike = "host",
    *,
    max_memory: int | str | None = None,
    mode: Mode = "cascade",
    channels: str = "RGB",
    width: int | None = None,
) -> Array:
    """Enlarge any low-resolution label map or mask so that its boundaries follow the image's.

    `coarse_labels` covers the whole upright image. The result is (H, W) with the same dtype and
    values; 0 is a label like any other, and transparency is ignored. The options are those of
    `run`, with `mode` for its `refine`, and the result counts towards the memory budget.
    """
    options = Options.checked(profile, scale=1, max_memory=max_memory, refine=mode)
    source, coarse = _source(image, None, channels, width, options), np.asarray(coarse_labels)
    shape = source.header.shape
    if coarse.ndim != 2 or not (
        0 < coarse.shape[0] <= shape[0] and 0 < coarse.shape[1] <= shape[1]
    ):
        raise ImageError(
            f"the coarse labels have shape {coarse.shape}, but they must be (h, w) and no larger "
            f"than the upright image, {shape}."
        )
    source.header = source.header.under(None)
    return Job.planned((Decode(keep=False), Enlarge(coarse)), source, options).execute().labels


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
