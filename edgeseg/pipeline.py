"""The stages of a segmentation in their order, and the executor that runs any recipe."""

import contextlib
import time
from dataclasses import dataclass, field
from typing import Any

from edgeseg import downsample
from edgeseg.coarse.method import Regions, WorkingImage
from edgeseg.cost import Cost
from edgeseg.merge import hierarchy
from edgeseg.merge.agglomerate import Bias
from edgeseg.merge.tree import DEFAULT_THRESHOLD
from edgeseg.native.arrays import Array
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.planner import Planner, make_plan
from edgeseg.planning.recipe import Recipe, Stage
from edgeseg.prepared import Prepared, release_pixels
from edgeseg.refinement import labelling
from edgeseg.source.header import Picture, Source

_CALL_SECONDS = 0.45e-3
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
    working: downsample.Downsampled = field(init=False)
    image: WorkingImage = field(init=False)
    regions: Regions = field(init=False)
    segments: int = field(init=False)  # the cut of the merge tree
    labels: Array = field(init=False)
    count: int = field(init=False)  # of the labels, which a mask can make another number

    @classmethod
    def planned(cls, stages: tuple[Stage, ...], source: Source, options: Options) -> "Job":
        """For a new input. Raises `BudgetError` if nothing fits."""
        release_pixels()
        return cls(Prepared(source), *make_plan(stages, source.header, options))

    def execute(self, watch: Any = contextlib.nullcontext) -> "Job":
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
        picture, header = job.prepared.picture(recipe.decoding.shrink, keep), recipe.header
        # Only now is a file's transparency known, and a PNG may give its orientation this late.
        if header.unseen_alpha or header.shape != picture.pixels.shape:
            header = header._replace(shape=picture.pixels.shape, decodings=(recipe.decoding,))
            planner = Planner(recipe.stages, header.under(picture.mask), recipe.options)
            job.recipe, job.plan = planner.within(job.plan.memory_bytes)
        job.picture = picture.cropped(job.recipe.header.box)


class Downsample(Stage):
    """Makes the working image."""

    name = "downsample"

    def cost(self, recipe: Recipe) -> Cost:
        return downsample.cost(recipe.header.area, recipe.working_shape, recipe.threads)

    def work(self, recipe: Recipe, job: Job) -> None:
        job.working = downsample.downsample(job.picture, recipe.working_shape, recipe.workers)


class Coarse(Stage):
    """Runs the method on it."""

    name = "coarse"

    def cost(self, recipe: Recipe) -> Cost:
        height, width = recipe.working_shape
        memory, seconds, kept = recipe.options.method.cost((height, width))
        seconds += _LAB_SECONDS * height * width + _CALL_SECONDS
        return Cost(memory + _LAB_BYTES * height * width, seconds, kept)

    def work(self, recipe: Recipe, job: Job) -> None:
        job.image = WorkingImage(job.working.rgb, recipe.workers)
        job.regions = recipe.options.method.segment(job.image, recipe.options.merge)


class Merge(Stage):
    """Joins the method's regions into a tree, if they are to be joined, and picks the cut."""

    name = "merge"

    def cost(self, recipe: Recipe) -> Cost:
        return merge_cost(recipe, recipe.options.linkage is not None)

    def work(self, recipe: Recipe, job: Job) -> None:
        options, linkage = recipe.options, recipe.options.linkage
        tree = hierarchy.Hierarchy.of(job.working, job.regions, linkage or options.method.linkage)
        job.prepared.hierarchy, bias, found = tree, self.bias(tree), tree.leaves.n_regions
        if linkage:
            found = tree.tree(job.image, bias).segments_at(DEFAULT_THRESHOLD)
        job.segments = options.n_segments or found
        del job.image, job.regions

    def bias(self, tree: hierarchy.Hierarchy) -> Bias | None:
        """What else than this picture sways the joins."""
        return None


class Refine(Stage):
    """Takes the cut to full size."""

    name, margin = "refine", 1.7  # its time follows a picture's unknown boundaries

    def cost(self, recipe: Recipe) -> Cost:
        height, width = working = recipe.working_shape
        segments = min(recipe.options.n_segments or most_regions(recipe), height * width)
        return labelling.cost(recipe.refiner(recipe.threads), recipe.header, working, segments)

    def work(self, recipe: Recipe, job: Job) -> None:
        refiner, wanted = recipe.refiner(recipe.workers), recipe.options.n_segments
        asked = job.segments
        for retry in range(1, _RETRIES + 2):
            coarse = job.prepared.hierarchy.cut(asked)
            job.labels, job.count = labelling.refined(refiner, job.picture, *coarse, wanted)
            # A segment along the mask's edge can end up wholly outside it: cut a little finer.
            short = job.picture.mask and job.count < (wanted or 0) and coarse.n_segments == asked
            if not short or retry > _RETRIES:
                break
            del job.labels
            asked += (job.segments - job.count) << retry
        job.labels = recipe.header.uncropped(job.labels)


SEGMENTING = (Decode(), Downsample(), Coarse(), Merge(), Refine())


def most_regions(recipe: Recipe) -> int:
    """The most leaves that the merge tree can have."""
    working, options = recipe.working_shape, recipe.options
    return min(options.method.max_regions(working, options.merge), working[0] * working[1])


def merge_cost(recipe: Recipe, merging: bool) -> Cost:
    """Of building the tree, if `merging`, and taking one cut."""
    (height, width), masked = recipe.working_shape, recipe.header.mask_runs is not None
    cost = hierarchy.cost((height, width), most_regions(recipe), merging, masked)
    return cost._replace(memory_bytes=cost.memory_bytes + _LAB_BYTES * height * width)
