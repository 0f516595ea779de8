"""A call's measured time beside its plan's, from which a profile's speed factors follow."""

import contextlib
import statistics
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from edgeseg.api import run
from edgeseg.planning.profile import Profile
from edgeseg.source import ImageLike

BUSY = (
    "other programs held the CPU, so the times and the speed factors are only estimates: run this "
    "again when the machine is idle"
)
_MOST_WAITING = 0.2  # as a share of a run's time
_MOST_DISTURBED = 0.25  # as a share of the timings


class Timing(NamedTuple):
    """Seconds as measured, and as planned for the reference machine."""

    segmenting: float
    decoding: float
    planned_segmenting: float
    planned_decoding: float
    disturbed: bool = False  # other programs held the CPU in every one of the runs


def timed(image: ImageLike, profile: Profile, repeats: int) -> Timing:
    """The quickest of several runs, the others having been disturbed by something."""
    segmenting, decoding, working, waiting = [], [], [], []
    for _ in range(repeats):
        waited, worked, start = _seconds_waited(), time.process_time(), time.perf_counter()
        result = run(image, profile)
        seconds = time.perf_counter() - start
        working.append(time.process_time() - worked)
        waiting.append((_seconds_waited() - waited) / seconds)
        segmenting.append(seconds - result.timings["decode"])
        decoding.append(result.timings["decode"])
        plan = result.plan
        del result  # two results at once would not fit the budget
    # On an idle machine a run takes no longer than its threads work. The rest was someone else's.
    own_share = min(1, min(working) / (min(segmenting) + min(decoding))) or 1
    return Timing(
        min(segmenting) * own_share,
        min(decoding) * own_share,
        (plan.seconds - plan.decoding_seconds) / profile.speed_factor,
        plan.decoding_seconds / (profile.decode_factor or profile.speed_factor),
        min(waiting) > _MOST_WAITING,
    )


def was_busy(timings: Iterable[Timing]) -> bool:
    """Whether so many were disturbed that their factors cannot pass for measured."""
    return statistics.fmean(timing.disturbed for timing in timings) > _MOST_DISTURBED


def speed_factor(timings: Iterable[Timing]) -> float:
    """How many times longer than planned segmenting typically took."""
    return _rounded(statistics.median(t.segmenting / t.planned_segmenting for t in timings))


def decode_factor(timings: Iterable[Timing]) -> float | None:
    """The same for decoding, if anything was decoded."""
    ratios = [t.decoding / t.planned_decoding for t in timings if t.planned_decoding]
    return _rounded(statistics.median(ratios)) if ratios else None


def _seconds_waited() -> float:
    """How long this process's threads have been ready to run, with no core to run on."""
    nanoseconds = 0
    for path in Path("/proc/self/task").glob("*/schedstat"):
        with contextlib.suppress(OSError):  # the thread has just ended
            nanoseconds += int(path.read_text().split()[1])
    return nanoseconds / 1e9


def _rounded(factor: float) -> float:
    return float(f"{factor:.3g}")
