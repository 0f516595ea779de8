"""Further calls on a picture that is already segmented, each planned like the first."""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Cost
from edgeseg.native.arrays import label_dtype
from edgeseg.pipeline import SEGMENTING, Decode, Job, Refine, merge_cost
from edgeseg.planning.planner import Planner
from edgeseg.planning.recipe import Recipe, Stage
from edgeseg.prepared import Prepared
from edgeseg.refinement import labelling
lazy from edgeseg.output.heights import boundary_map


class Cut(NamedTuple):
    """What a result holds of the call that made it."""

    prepared: Prepared
    recipe: Recipe
    segments: int  # the cut of the merge tree that was refined

    def again(self, last: Refine, n_segments: int | None, threshold: float = 0) -> Job:
        """Another cut, at the same λ and decoding and within the same budget."""
        recipe, prepared, stages = self.recipe, self.prepared, (Decode(), _Recut(threshold), last)
        options = dataclasses.replace(recipe.options, n_segments=n_segments)
        cells = math.prod(recipe.coarse_shape)
        if (
            recipe.scale > recipe.coarse_scale and (n_segments or 0) > cells
        ):  # too fine for the tree
            options = dataclasses.replace(options, scale=recipe.scale)
            return Job.planned(SEGMENTING, prepared.source, options).execute()
        planner = Planner(stages, recipe.header, options, fixed=recipe)
        return Job(prepared, *planner.for_this_machine()).execute()


@dataclass(frozen=True)
class _Recut(Stage):
    threshold: float
    name = "merge"

    def cost(self, recipe: Recipe) -> Cost:
        return merge_cost(recipe, merging=True)

    def work(self, recipe: Recipe, job: Job) -> None:
        job.segments = recipe.options.n_segments or job.prepared.layers.segments_at(self.threshold)


class DrawHeights(Refine):
    """Refines every leaf, and leaves as `labels` the height at which each boundary goes.

    That map is what the user asked for, so like any picture it is outside the budget.
    """

    def work(self, recipe: Recipe, job: Job) -> None:
        layers = job.prepared.layers
        leaves = layers.leaves(recipe.refiner(recipe.workers))
        labels = np.empty(job.picture.pixels.shape, label_dtype(leaves.n_segments))
        labelling.fill(recipe.refiner(recipe.workers), job.picture, leaves.labels, labels)
        labels = recipe.header.uncropped(labels)
        things = layers.things.heights if layers.things else np.empty(0)
        job.labels = boundary_map(layers.hierarchy.tree(), labels, things, recipe.workers)
