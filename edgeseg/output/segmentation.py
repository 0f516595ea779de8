"""The result of `edgeseg.run`."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from edgeseg.errors import EdgesegError, OptionError
from edgeseg.native.arrays import Array, label_dtype
from edgeseg.pipeline import CoarseWork, Stopwatch, refined_cut, refiner_of
from edgeseg.planning.options import checked_count
from edgeseg.planning.plan import Plan


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Labels for every pixel, with the plan that made them. `np.asarray` gives the labels.

    A result refers to its input rather than copying it. Methods that need the picture read the
    array, or decode the file, again.
    """

    labels: Array  # (H, W) uint16, or uint32 past 65,535 segments; 0 is outside the mask
    n_segments: int
    plan: Plan
    timings: dict[str, float]  # seconds for each stage
    _work: CoarseWork | None = field(default=None, repr=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.labels, dtype, copy=copy)

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<Segmentation: {self.n_segments} segments, {width}×{height}, {self.plan.method}>"

    def cut(
        self, n_segments: int | None = None, *, threshold: float | None = None
    ) -> "Segmentation":
        """Another cut of the same merge tree, refined again, without redoing the coarse work.

        Give `n_segments`, which the working image's pixel count bounds, or a `threshold` in 0..1
        on the scale of `boundaries`, where 0.5 is the default cut.
        """
        source, hierarchy, _ = self._coarse_work("cut")
        if threshold is None:
            segments = checked_count(n_segments)
        elif n_segments is None and isinstance(threshold, Real) and 0 <= threshold <= 1:
            segments = hierarchy.tree().segments_at(threshold)
        else:
            raise OptionError("cut takes either n_segments or a threshold from 0 to 1.")
        stopwatch = Stopwatch()
        with stopwatch.stage("decode"):
            picture = source.open(self.plan.decode_shrink)
        with stopwatch.stage("refine"):
            labels, count = refined_cut(picture, hierarchy, self.plan, segments, threshold is None)
        work = CoarseWork(source, hierarchy, segments)
        return Segmentation(labels, count, self.plan, stopwatch.timings, work)

    def boundaries(self) -> Array:
        """A soft boundary map: (H, W) float32 in 0..1, the merge tree's height at each boundary.

        A pixel stands for the boundary to its right and below it. Values above 0.5 survive the
        default cut.
        """
        source, hierarchy, _ = self._coarse_work("boundaries")
        leaves = hierarchy.cut(hierarchy.leaves.n_regions)
        labels = np.empty(self.labels.shape, label_dtype(leaves.n_segments))
        refiner_of(self.plan).fill(source.open(self.plan.decode_shrink), leaves.labels, labels)
        return hierarchy.tree().boundary_map(labels)

    def _coarse_work(self, method: str) -> CoarseWork:
        if self._work is None:
            raise EdgesegError(
                f"{method}() needs the image and its merge tree, which this result doesn't hold: "
                "call it on a result of edgeseg.run."
            )
        return self._work
