"""`Stream`: the pipeline for a camera."""

import dataclasses
import math
import sys
import threading

import numpy as np

from edgeseg.coarse.registry import MethodLike
from edgeseg.merge.hierarchy import Hierarchy
from edgeseg.native.arrays import Array, label_dtype
from edgeseg.output.pictures import resized
from edgeseg.output.segmentation import Segmentation
from edgeseg.pipeline import Stopwatch, coarse_stages, refined_cut, refiner_of
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.planner import make_plan
from edgeseg.planning.profile import ProfileLike
from edgeseg.refinement.cascade import Workspace
from edgeseg.refinement.refiner import Mode
from edgeseg.source import ImageLike, MaskLike, read_mask, source_of
from edgeseg.source.header import Header, Picture
from edgeseg.source.yuv import check_width
from edgeseg.stream import tracker
from edgeseg.stream.ids import rename


class Stream:
    """Segments frame after frame with one plan, and keeps each segment's id while it stays in view.

        stream = edgeseg.Stream(profile="pi-4", channels="BGR")
        result = stream.run(frame)

    Labels are ids from 1 up, with gaps. A result never refers to the frame, so the camera may
    reuse that buffer as soon as `run` returns. Options are those of `edgeseg.run`, and:

    Args:
        mask: the mask for every frame that doesn't come with its own.
        width: the picture's width, for YUV frames whose rows are padded.
        reuse_labels: False gives each result labels of its own. True saves that allocation, and
            the next frame may then overwrite them.

    Attributes:
        plan: the plan for the latest frame, or None before the first.
    """

    def __init__(
        self,
        profile: ProfileLike = "host",
        *,
        method: MethodLike | None = None,
        n_segments: int | None = None,
        scale: float | None = None,
        max_memory: int | str | None = None,
        max_time: float | str | None = None,
        merge: bool = True,
        refine: Mode = "cascade",
        mask: MaskLike | None = None,
        channels: str = "RGB",
        width: int | None = None,
        reuse_labels: bool = False,
    ) -> None:
        self._options = Options.checked(
            profile, method, n_segments, scale, max_memory, max_time, merge, refine
        )
        check_width(width, channels)
        self._budget = self._options.max_memory or self._options.profile.call_budget
        self._mask, _ = read_mask(mask, self._budget)
        self._channels, self._width = channels, width
        self._reuse_labels = reuse_labels
        self._tracker = tracker.Tracker()
        self._one_at_a_time = threading.Lock()
        self.plan: Plan | None = None
        self._header: Header | None = None
        self._workspaces: list[Workspace] = []
        self._labels: Array | None = None

    def run(self, frame: ImageLike, mask: MaskLike | None = None) -> Segmentation:
        """Segment the next frame. One of another size or type is planned afresh."""
        inside = self._mask if mask is None else mask
        source = source_of(frame, inside, self._channels, self._width, self._budget)
        stopwatch = Stopwatch()
        with self._one_at_a_time:
            plan = self._plan_for(source.header)
            with stopwatch.stage("decode"):
                picture = source.open(plan.decode_shrink)
            if picture.pixels.shape != plan.shape:
                plan = plan.transposed()
            hierarchy, segments = coarse_stages(
                picture, plan, self._options, stopwatch, self._tracker.bias_for
            )
            with stopwatch.stage("refine"):
                renumbers = picture.mask or plan.refine == "paper"
                refine = self._refine_then_identify if renumbers else self._identify_then_refine
                labels, count = refine(picture, hierarchy, plan, segments)
        return Segmentation(labels, count, plan, stopwatch.timings, None, self._channels)

    __call__ = run

    def reset(self) -> None:
        """Forget the last frame: the next is segmented as `edgeseg.run` would, with new ids."""
        with self._one_at_a_time:
            self._tracker.forget()

    def _plan_for(self, header: Header) -> Plan:
        if self.plan is None or header != self._header:
            self._header, self._workspaces, self._labels = None, [], None
            self.plan = make_plan(self._with_buffers(header), self._options)
            self._header = header
        return self.plan

    def _with_buffers(self, header: Header) -> Header:
        """The header, with what a stream holds through every stage added to its cost."""
        roomy = make_plan(header, dataclasses.replace(self._options, max_memory=sys.maxsize))
        held = refiner_of(roomy).cost(header, roomy.working_shape, 1).memory_bytes
        cells = math.prod(roomy.working_shape)
        regions = min(self._options.method.max_regions(roomy.working_shape, roomy.merge), cells)
        held += tracker.BYTES_A_CELL * cells + tracker.BYTES_A_REGION * regions
        return header.keeping(held)

    def _identify_then_refine(
        self, picture: Picture, hierarchy: Hierarchy, plan: Plan, segments: int
    ) -> tuple[Array, int]:
        coarse, count = hierarchy.cut(segments)
        ids = self._tracker.identify(coarse, count)
        dtype, labels = label_dtype(ids.max()), self._labels
        if labels is None or labels.dtype != dtype or labels.shape != plan.shape:
            labels = np.empty(plan.shape, dtype)
        self._labels = labels if self._reuse_labels else None
        refiner = refiner_of(plan)
        self._workspaces = self._workspaces or refiner.workspaces(plan.shape)
        refiner.fill(picture, ids.take(coarse), labels, self._workspaces)
        return labels, count

    def _refine_then_identify(
        self, picture: Picture, hierarchy: Hierarchy, plan: Plan, segments: int
    ) -> tuple[Array, int]:
        """For when refinement can split a segment in two, or lose one."""
        exact = bool(self._options.n_segments)
        labels, count = refined_cut(picture, hierarchy, plan, segments, exact)
        ids = self._tracker.identify(resized(labels, plan.working_shape).astype(np.int32), count)
        labels = labels.astype(np.promote_types(labels.dtype, label_dtype(ids.max())), copy=False)
        rename(labels, ids)
        return labels, count
