"""The stages of a segmentation in their order, and the executor that runs any recipe."""

import contextlib
import functools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from edgeseg import downsample
from edgeseg.coarse.method import Regions, WorkingImage
from edgeseg.cost import Cost, Shape, in_turn, side_by_side
from edgeseg.detail import layers, things
from edgeseg.detail.things import Things
from edgeseg.merge import hierarchy
from edgeseg.merge.agglomerate import Bias
from edgeseg.merge.appearance import Small
from edgeseg.merge.tree import DEFAULT_THRESHOLD
from edgeseg.native.arrays import Array
from edgeseg.native.kernel import while_loading
from edgeseg.native.threads import run_all
from edgeseg.networks import boundaries
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.planner import Planner, make_plan
from edgeseg.planning.recipe import Recipe, Stage
from edgeseg.prepared import Prepared, release_pixels
from edgeseg.refinement import labelling
from edgeseg.source.header import Picture, Source
from edgeseg.structures.components import nearest_inside

_CALL_SECONDS = 0.45e-3
_WORTH_A_THREAD = 2e-3  # seconds of decoding
_LAB_BYTES, _LAB_SECONDS = 12, 3e-9  # for each working pixel
_RETRIES = 4


@dataclass(eq=False)
class Job:
    """One call: its recipe, and what each stage leaves for the next."""

    prepared: Prepared
    recipe: Recipe
    plan: Plan
    timings: dict[str, float] = field(default_factory=dict)
    picture: Picture = field(init=False)  # the part of it that is worked on
    working: Picture = field(init=False)
    image: WorkingImage = field(init=False)  # what the method gets
    nearest: Array | None = field(init=False)  # under a mask: the cell inside it that each copies
    regions: Regions = field(init=False)
    things: Things | None = field(init=False)
    segments: int = field(init=False)  # the cut of the merge tree
    labels: Array = field(init=False)
    count: int = field(init=False)  # of the labels, which a mask can make another number

    @classmethod
    def planned(cls, stages: tuple[Stage, ...], source: Source, options: Options) -> Self:
        """For a new input. Raises `BudgetError` if nothing fits."""
        release_pixels()
        return cls(Prepared(source), *make_plan(stages, source.header, options))

    def execute(self, watch: Any = contextlib.nullcontext) -> Job:
        """Run and time the stages, each inside `watch(its name)`."""
        for stage in self.recipe.stages:
            start = time.perf_counter()
            with watch(stage.name):
                stage.work(self.recipe, self)
            self.timings[stage.name] = time.perf_counter() - start
        return self


@dataclass(frozen=True)
class Decode(Stage):
    """Gets at the pixels, and with `keep`, leaves a file's for the result to use."""

    keep: bool = True
    name, decodes = "decode", True

    def cost(self, recipe: Recipe) -> Cost:
        return recipe.decoding.cost

    def work(self, recipe: Recipe, job: Job) -> None:
        keep = self.keep and not job.plan.short_of_memory
        decode = functools.partial(job.prepared.picture, recipe.decoding.shrink, keep)
        is_slow = recipe.decoding.cost.seconds > _WORTH_A_THREAD
        picture, header = while_loading(decode, recipe.workers if is_slow else 1), recipe.header
        # Only now is a file's transparency known, and a PNG may give its orientation this late.
        is_turned = header.shape != picture.pixels.shape
        if header.unseen_alpha or is_turned:
            header = header._replace(shape=picture.pixels.shape, decodings=(recipe.decoding,))
            planner = Planner(recipe.stages, header.under(picture.mask), recipe.options)
            promised = job.plan.memory_bytes  # which a turned picture may pass by a few rows
            job.recipe, job.plan = (
                planner.for_this_machine(False) if is_turned else planner.within(promised)
            )
        job.picture = picture.cropped(job.recipe.header.box)


class Downsample(Stage):
    """Makes the working image and, in the same pass, the method's own if that is smaller."""

    name = "downsample"

    def cost(self, recipe: Recipe) -> Cost:
        area, cells = recipe.header.area, math.prod(recipe.coarse_shape)
        filling = Cost(16 * cells, 0, 7 * cells) if area.mask_runs is not None else Cost(0, 0)
        return in_turn(downsample.cost(area, _shapes(recipe), recipe.threads), filling)

    def work(self, recipe: Recipe, job: Job) -> None:
        pictures = downsample.downsample(job.picture, _shapes(recipe), recipe.workers)
        job.working, small = pictures[0], pictures[-1]
        rgb, job.nearest = small.pixels.read(slice(None)), None
        if small.mask:  # a method knows no mask, so each cell outside it copies one inside
            job.nearest = nearest_inside(small.mask.read(slice(None)))
            rgb = rgb.reshape(-1, 3).take(job.nearest, axis=0)
        job.image = WorkingImage(rgb, recipe.workers)


class Coarse(Stage):
    """Side by side: the method's regions, the learned boundaries, and what stands out."""

    name = "coarse"

    def cost(self, recipe: Recipe) -> Cost:
        coarse, options = recipe.coarse_shape, recipe.options
        cells = math.prod(coarse)
        costs = [
            recipe.method.cost(coarse),
            Cost(_LAB_BYTES * cells, _LAB_SECONDS * cells + _CALL_SECONDS),
        ]
        if recipe.weights:
            costs.append(boundaries.cost(coarse))
        if options.keeps_things:
            costs.append(things.cost(recipe.working_shape, recipe.header.reading_bytes))
        return side_by_side(*costs)

    def work(self, recipe: Recipe, job: Job) -> None:
        options, image = recipe.options, job.image

        def strength() -> Array:
            return boundaries.probability(boundaries.boundary_logits(image.rgb))

        def find_things() -> Things | None:
            if not options.keeps_things:
                return None
            return things.find_things(job.picture, job.working, options.min_size)

        tasks: list[Callable[[], Any]]
        tasks = [functools.partial(recipe.method.segment, image, options.merge), find_things]
        if recipe.weights:  # the longest goes first
            learned, regions, job.things = run_all([strength, *tasks], recipe.workers)
            job.regions = regions._replace(strength=learned)
        else:
            job.regions, job.things = run_all(tasks, recipe.workers if options.keeps_things else 1)


class Merge(Stage):
    """Joins the method's regions into a tree, if they are to be joined, and picks the cut."""

    name = "merge"

    def cost(self, recipe: Recipe) -> Cost:
        return merge_cost(recipe, recipe.options.linkage is not None)

    def work(self, recipe: Recipe, job: Job) -> None:
        options, method, regions = recipe.options, recipe.options.method, job.regions
        linkage = method.learned_linkage if recipe.weights else options.linkage
        lab = job.image.lab if linkage else np.empty(0)
        if job.things:
            regions = layers.without_things(job.things, regions, lab)
        tree = hierarchy.Hierarchy.of(
            job.image.rgb, job.nearest, regions, linkage or method.linkage
        )
        job.prepared.layers = layers.Layers(tree, job.things, job.working if job.things else None)
        bias, job.segments = self.bias(tree), tree.leaves.n_regions
        if linkage:
            cells = options.min_size * regions.labels.size / math.prod(job.picture.pixels.shape)
            # For a given count, small regions go first, or a fine cut would hold them.
            tree.build(lab, Small(cells, 1e-6 if options.n_segments else 1), bias)
            job.segments = job.prepared.layers.segments_at(DEFAULT_THRESHOLD)
        job.segments = options.n_segments or job.segments
        del job.image, job.regions, job.working

    def bias(self, tree: hierarchy.Hierarchy) -> Bias | None:
        """What else than this picture sways the joins."""
        return None


class Refine(Stage):
    """Takes the cut to full size."""

    name = "refine"

    def margin(self, recipe: Recipe) -> float:
        """Its time follows the length of the boundaries, and more detail finds more of them."""
        return 1.7 * math.sqrt(recipe.scale / recipe.coarse_scale)

    def cost(self, recipe: Recipe) -> Cost:
        options, working, coarse = recipe.options, recipe.working_shape, recipe.coarse_shape
        segments = min(options.n_segments or most_regions(recipe), math.prod(coarse))
        costs, refiner = [], recipe.refiner(recipe.threads)
        if options.keeps_things:
            costs.append(layers.cost(refiner, coarse, working, segments))
            segments += 0 if options.n_segments else things.most_things(working)
        full = labelling.cost(refiner, recipe.header, coarse, segments, _demands(recipe))
        return in_turn(*costs, full)

    def work(self, recipe: Recipe, job: Job) -> None:
        wanted, asked = recipe.options.n_segments, job.segments
        for retry in range(1, _RETRIES + 2):
            coarse = job.prepared.layers.cut(asked, recipe.refiner(recipe.workers), bool(wanted))
            refiner = recipe.refiner(recipe.workers)
            job.labels, job.count = labelling.refined(
                refiner, job.picture, *coarse, _demands(recipe)
            )
            # A segment can end up wholly outside the mask, or too small: then cut a little finer.
            can_lose = job.picture.mask or recipe.options.min_size
            if (
                not (can_lose and job.count < (wanted or 0) and coarse.n_segments == asked)
                or retry > _RETRIES
            ):
                break
            del job.labels, refiner
            asked += (job.segments - job.count) << retry
        job.labels = recipe.header.uncropped(job.labels)


SEGMENTING = (Decode(), Downsample(), Coarse(), Merge(), Refine())


def most_regions(recipe: Recipe) -> int:
    """The most leaves that the merge tree can have."""
    coarse, options = recipe.coarse_shape, recipe.options
    return min(recipe.method.max_regions(coarse, options.merge), math.prod(coarse))


def merge_cost(recipe: Recipe, merging: bool) -> Cost:
    """Of building the tree, if `merging`, and taking one cut."""
    coarse, masked = recipe.coarse_shape, recipe.header.mask_runs is not None
    cost = hierarchy.cost(coarse, most_regions(recipe), merging, masked)
    colours = _LAB_BYTES * math.prod(coarse) * (1 + 2 * recipe.options.keeps_things)
    return cost._replace(memory_bytes=cost.memory_bytes + colours)


def _shapes(recipe: Recipe) -> list[Shape]:
    return list(dict.fromkeys((recipe.working_shape, recipe.coarse_shape)))


def _demands(recipe: Recipe) -> labelling.Demands:
    options, coarse = recipe.options, recipe.coarse_shape
    runs = layers.row_runs(coarse, recipe.working_shape) if options.keeps_things else coarse[1]
    return labelling.Demands(runs, options.n_segments, options.min_size)
