"""The stages, put together in their order, for a plan that is already made."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from edgeseg.coarse.method import Regions, WorkingImage
from edgeseg.downsample import downsample
from edgeseg.merge.agglomerate import Bias
from edgeseg.merge.hierarchy import Hierarchy
from edgeseg.merge.tree import DEFAULT_THRESHOLD
from edgeseg.native.arrays import Array
from edgeseg.planning import machine
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.planner import make_plan
from edgeseg.refinement.refiner import Refiner
from edgeseg.source.header import Picture, Source

_RETRIES = 4


class Stopwatch:
    """Times the stages. A subclass can watch them for more."""

    def __init__(self) -> None:
        self.timings: dict[str, float] = {}

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time the block as that stage."""
        start = time.perf_counter()
        yield
        self.timings[name] = time.perf_counter() - start


class CoarseWork(NamedTuple):
    """What it takes to draw a result, or to cut the same picture differently."""

    source: Source
    hierarchy: Hierarchy
    segments: int  # the cut of `hierarchy` that was refined


class Outcome(NamedTuple):
    """The fields of a `Segmentation`."""

    labels: Array
    n_segments: int
    plan: Plan
    timings: dict[str, float]
    work: CoarseWork


def segment(source: Source, options: Options, stopwatch: Stopwatch | None = None) -> Outcome:
    """Plan, then run every stage."""
    stopwatch = stopwatch or Stopwatch()
    plan = make_plan(source.header, options)
    with stopwatch.stage("decode"):
        picture = source.open(plan.decode_shrink)
    if picture.pixels.shape != plan.shape:  # a PNG may give its orientation after its pixels
        plan = plan.transposed()
    hierarchy, segments = coarse_stages(picture, plan, options, stopwatch)
    with stopwatch.stage("refine"):
        labels, count = refined_cut(picture, hierarchy, plan, segments, bool(options.n_segments))
    return Outcome(labels, count, plan, stopwatch.timings, CoarseWork(source, hierarchy, segments))


def coarse_stages(
    picture: Picture,
    plan: Plan,
    options: Options,
    stopwatch: Stopwatch,
    bias_for: Callable[[Array, Regions], Bias | None] | None = None,
) -> tuple[Hierarchy, int]:
    """Everything at the working size: the hierarchy, and the number of segments to cut it into."""
    threads = refiner_of(plan).threads
    with stopwatch.stage("downsample"):
        working = downsample(picture, plan.working_shape, threads)
    with stopwatch.stage("coarse"):
        image = WorkingImage(working.rgb, threads)
        regions = options.method.segment(image, options.merge)
    with stopwatch.stage("merge"):
        hierarchy = Hierarchy.of(working, regions, options.linkage or options.method.linkage)
        bias = bias_for(working.rgb, hierarchy.leaves) if bias_for else None
        segments = hierarchy.leaves.n_regions
        if options.linkage:
            segments = hierarchy.tree(image, bias).segments_at(DEFAULT_THRESHOLD)
    return hierarchy, options.n_segments or segments


def refined_cut(
    picture: Picture, hierarchy: Hierarchy, plan: Plan, segments: int, exact: bool
) -> tuple[Array, int]:
    """Full-size labels for one cut, and their number, which only a mask can change."""
    refiner, asked, retry = refiner_of(plan), segments, 0
    while True:
        coarse = hierarchy.cut(asked)
        labels, count = refiner.labels(picture, *coarse, segments if exact else None)
        # A segment along the mask's edge can end up wholly outside it: then cut a little finer.
        short = exact and picture.mask and count < segments and coarse.n_segments == asked
        if not short or retry == _RETRIES:
            return labels, count
        del labels
        retry += 1
        asked += (segments - count) << retry


def refiner_of(plan: Plan) -> Refiner:
    """The plan's refinement, on no more threads than this machine has cores."""
    return Refiner(plan.refine, min(plan.threads, machine.cores()), plan.lean_buffers)
