"""Measures the machine that it runs on, and describes it as a profile."""

import io
import platform

from tqdm import tqdm

from edgeseg.memory import resident
from edgeseg.planning import machine
from edgeseg.planning.profile import Profile
from edgeseg.tuning.scenes import scene
from edgeseg.tuning.timing import Timing, decode_factor, speed_factor, timed, was_busy

_SIZES = ((1280, 960), (2048, 1536), (2560, 1920), (3264, 2448), (4032, 3024))
_BYTES_A_PIXEL = 12  # to make a scene and segment it, with room to spare
_METHODS = ("felzenszwalb", "contour", "mglp")
_REPEATS = 5
_SHARE_OF_FREE = 0.9  # the rest of the system needs to breathe


def calibrate(name: str = "board", progress: bool = False) -> Profile:
    """Time the pipeline on made-up JPEGs of camera sizes, and see what memory is free."""
    machine.require_linux("calibrating")
    for method in _METHODS:  # loads the runtime, whose memory a call cannot have
        timed(_jpeg((640, 480), 0), Profile(method=method), 1)
    resident.release_freed_heap()
    free, runtime = machine.free_bytes(), resident.current()
    sizes = [size for size in _SIZES if _BYTES_A_PIXEL * size[0] * size[1] < free] or _SIZES[:1]
    timings: list[Timing] = []
    bar = tqdm(sizes, "calibrating", unit="size", leave=False, disable=None if progress else True)
    for seed, size in enumerate(bar):
        image = _jpeg(size, seed)
        timings += [timed(image, Profile(method=method), _REPEATS) for method in _METHODS]
    budget = _whole_megabytes(_SHARE_OF_FREE * free)
    return Profile(
        name,
        description=f"{platform.machine()}, measured by edgeseg calibrate",
        envelope=budget + _whole_megabytes(runtime),
        max_memory=budget,
        cores=machine.cores(),
        speed_factor=speed_factor(timings),
        decode_factor=decode_factor(timings),
        estimated=was_busy(timings),
    )


def _jpeg(size: tuple[int, int], seed: int) -> io.BytesIO:
    file = io.BytesIO()
    scene(*size, seed).save(file, "JPEG", quality=92, subsampling="4:2:2")
    return file


def _whole_megabytes(count: float) -> int:
    return max(1, round(count / 1e6)) * 10**6
