"""Further calls on a picture that is already segmented, each planned like the first."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Cost
from edgeseg.native.arrays import label_dtype
from edgeseg.pipeline import Decode, Job, Refine, merge_cost
from edgeseg.planning.planner import make_plan
from edgeseg.planning.recipe import Recipe, Stage
from edgeseg.prepared import Prepared
from edgeseg.refinement import labelling


class Cut(NamedTuple):
    """What a result holds of the call that made it."""

    prepared: Prepared
    recipe: Recipe
    segments: int  # the cut of the merge tree that was refined

    def again(self, last: Refine, n_segments: int | None, threshold: float = 0) -> Job:
        """Another cut, at the same λ and decoding and within the same budget."""
        recipe, stages = self.recipe, (Decode(), _Recut(threshold), last)
        header = recipe.header._replace(decodings=(recipe.decoding,))
        options = dataclasses.replace(recipe.options, scale=recipe.scale, n_segments=n_segments)
        planned, plan = make_plan(stages, header, options)
        if recipe.lean:  # the buffers' size decides where the cascade's seams lie
            planned, plan = (
                planned._replace(lean=True),
                dataclasses.replace(plan, lean_buffers=True),
            )
        return Job(self.prepared, planned, plan).execute()


@dataclass(frozen=True)
class _Recut(Stage):
    threshold: float
    name = "merge"

    def cost(self, recipe: Recipe) -> Cost:
        return merge_cost(recipe, merging=True)

    def work(self, recipe: Recipe, job: Job) -> None:
        tree = job.prepared.hierarchy.tree
        job.segments = recipe.options.n_segments or tree().segments_at(self.threshold)


class DrawHeights(Refine):
    """Refines every leaf, and leaves as `labels` the height at which each boundary goes.

    That map is what the user asked for, so like any picture it is outside the budget.
    """

    def work(self, recipe: Recipe, job: Job) -> None:
        hierarchy = job.prepared.hierarchy
        leaves = hierarchy.cut(hierarchy.leaves.n_regions)
        labels = np.empty(job.picture.pixels.shape, label_dtype(leaves.n_segments))
        labelling.fill(recipe.refiner(recipe.workers), job.picture, leaves.labels, labels)
        labels = recipe.header.uncropped(labels)
        job.labels = hierarchy.tree().boundary_map(labels)
