"""Where a stream's stages differ from those of a single picture."""

import math
from dataclasses import dataclass

import numpy as np

from edgeseg.cost import Cost
from edgeseg.detail.things import most_things
from edgeseg.merge.agglomerate import Bias
from edgeseg.merge.hierarchy import Hierarchy
from edgeseg.native.arrays import Array, label_dtype
from edgeseg.pipeline import SEGMENTING, Decode, Job, Merge, Refine, most_regions
from edgeseg.planning.recipe import Recipe, Stage
from edgeseg.refinement.refiner import Refiner
from edgeseg.source.header import Header
from edgeseg.stream import movers
from edgeseg.stream.ids import rename
from edgeseg.stream.tracker import BYTES_A_CELL, BYTES_A_REGION, Tracker


def stream_stages(tracker: Tracker, reuse_labels: bool) -> tuple[Stage, ...]:
    """The usual stages, with those of the same names replaced."""
    own = _Arrive(keep=False), _SteadyMerge(tracker), _Identify(tracker, reuse_labels)
    return tuple(({stage.name: stage for stage in (*SEGMENTING, *own)}).values())


class _Arrive(Decode):
    """A frame arrives while the tracker and the refiner's buffers are held."""

    def cost(self, recipe: Recipe) -> Cost:
        cost, working = super().cost(recipe), recipe.coarse_shape
        held = recipe.refiner(recipe.threads).cost(recipe.header.area, working).memory_bytes
        regions = most_regions(recipe)
        if recipe.options.keeps_things:
            held += (
                recipe.refiner(recipe.threads)
                .cost(Header(recipe.working_shape), working)
                .memory_bytes
            )
            regions += most_things(recipe.working_shape) // 2
        held += BYTES_A_CELL * math.prod(working) + BYTES_A_REGION * regions + movers.MEMORY_BYTES
        return cost._replace(kept_bytes=cost.kept_bytes + held)


@dataclass
class _SteadyMerge(Merge):
    tracker: Tracker

    def bias(self, tree: Hierarchy) -> Bias | None:
        return self.tracker.bias_for(tree.rgb, tree.leaves)


@dataclass
class _Identify(Refine):
    """Refines to ids that last, in buffers that last."""

    tracker: Tracker
    reuse_labels: bool
    _refiner: Refiner | None = None
    _labels: Array | None = None
    holds_data = True

    def work(self, recipe: Recipe, job: Job) -> None:
        self._refiner = refiner = self._refiner or recipe.refiner(recipe.workers)
        if job.picture.mask or refiner.loses_segments or recipe.options.min_size:
            return self._refine_then_identify(recipe, job)
        coarse, job.count = job.prepared.layers.cut(
            job.segments, refiner, bool(recipe.options.n_segments)
        )
        ids = self.tracker.identify(coarse, job.count, job.things)
        shape, dtype, labels = recipe.header.shape, label_dtype(ids.max()), self._labels
        if labels is None or labels.dtype != dtype or labels.shape != shape:
            labels = np.empty(shape, dtype)
        self._labels, job.labels = labels if self.reuse_labels else None, labels
        return refiner.fill(job.picture, ids.take(coarse), labels)

    def _refine_then_identify(self, recipe: Recipe, job: Job) -> None:
        """For when refinement can split a segment in two, or lose one."""
        super().work(recipe, job)
        ids = self.tracker.identify(job.labels[recipe.header.box or ...], job.count, job.things)
        dtype = np.promote_types(job.labels.dtype, label_dtype(ids.max()))
        job.labels = job.labels.astype(dtype, copy=False)
        rename(job.labels, ids)
