"""A call's measured time beside its plan's, from which a profile's speed factors follow."""

import statistics
import time
from collections.abc import Iterable
from typing import NamedTuple

from edgeseg.api import run
from edgeseg.planning.profile import Profile
from edgeseg.source import ImageLike


class Timing(NamedTuple):
    """Seconds as measured, and as planned for the reference machine."""

    segmenting: float
    decoding: float
    planned_segmenting: float
    planned_decoding: float


def timed(image: ImageLike, profile: Profile, repeats: int) -> Timing:
    """The quickest of several runs, the others having been disturbed by something."""
    segmenting, decoding = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        result = run(image, profile)
        segmenting.append(time.perf_counter() - start - result.timings["decode"])
        decoding.append(result.timings["decode"])
        plan = result.plan
        del result  # two results at once would not fit the budget
    return Timing(
        min(segmenting),
        min(decoding),
        (plan.seconds - plan.stages[0].seconds) / profile.speed_factor,
        plan.stages[0].seconds / (profile.decode_factor or profile.speed_factor),
    )


def speed_factor(timings: Iterable[Timing]) -> float:
    """How many times longer than planned segmenting typically took."""
    return _rounded(statistics.median(t.segmenting / t.planned_segmenting for t in timings))


def decode_factor(timings: Iterable[Timing]) -> float | None:
    """The same for decoding, if anything was decoded."""
    ratios = [t.decoding / t.planned_decoding for t in timings if t.planned_decoding]
    return _rounded(statistics.median(ratios)) if ratios else None


def _rounded(factor: float) -> float:
    return float(f"{factor:.3g}")
