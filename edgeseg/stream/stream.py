"""`Stream`: the pipeline for a camera."""

import math
import threading

from edgeseg.coarse.registry import MethodLike
from edgeseg.memory.resident import release_freed_heap
from edgeseg.output.segmentation import Segmentation
from edgeseg.pipeline import Job
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.planner import make_plan
from edgeseg.planning.profile import ProfileLike
from edgeseg.planning.recipe import Recipe
from edgeseg.prepared import Prepared, release_pixels
from edgeseg.refinement.refiner import Mode
from edgeseg.source import ImageLike, MaskLike, read_mask, source_of
from edgeseg.source.yuv import check_width
from edgeseg.stream.stages import stream_stages
from edgeseg.stream.tracker import Tracker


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
        refine: Mode | None = None,
        min_size: int | None = None,
        weights: bool = True,
        mask: MaskLike | None = None,
        channels: str = "RGB",
        width: int | None = None,
        reuse_labels: bool = False,
    ) -> None:
        self._options = Options.checked(
            profile,
            method,
            n_segments,
            scale,
            max_memory,
            max_time,
            merge,
            refine,
            min_size,
            weights,
        )
        check_width(width, channels)
        self._mask, _ = read_mask(mask, self._options.budget)
        self._channels, self._width, self._reuse_labels = channels, width, reuse_labels
        self._tracker, self._one_at_a_time = Tracker(), threading.Lock()
        self._recipe: Recipe | None = None
        self.plan: Plan | None = None

    def run(self, frame: ImageLike, mask: MaskLike | None = None) -> Segmentation:
        """Segment the next frame. One of another size or type is planned afresh."""
        inside = self._mask if mask is None else mask
        source = source_of(frame, inside, self._channels, self._width, self._options.budget)
        # Ids are matched on one grid, so only a mask that stays put may move it.
        header = source.header
        if mask is not None or self._mask is None:
            header = header._replace(box=None)
        with self._one_at_a_time:
            release_pixels()
            if not (self._recipe and self.plan and self._recipe.header == header):
                self._recipe = None  # which frees its buffers first
                stages = stream_stages(self._tracker, self._reuse_labels)
                self._recipe, self.plan = make_plan(stages, header, self._options)
            # The heap may keep the last frame's freed labels beside the next one's.
            if 2 * self.plan.memory_bytes > (self.plan.max_memory or math.inf):
                release_freed_heap()
            job = Job(Prepared(source), self._recipe, self.plan).execute()
        return Segmentation(job.labels, job.count, job.plan, job.timings, None, self._channels)

    __call__ = run

    def reset(self) -> None:
        """Forget the last frame: the next is segmented as `edgeseg.run` would, with new ids."""
        with self._one_at_a_time:
            self._tracker.forget()
