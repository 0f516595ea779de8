"""The result of `edgeseg.select`."""

import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from edgeseg.enlarging import CheckUpright, Sharpen
from edgeseg.errors import BudgetError, ImageError, OptionError
from edgeseg.native.arrays import Array
from edgeseg.output.defaults import PREVIEW_SIDE, TOLERANCE, YELLOW
from edgeseg.pipeline import Job
from edgeseg.planning import machine
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.planner import Planner
from edgeseg.planning.units import format_bytes
from edgeseg.saving import replacing
from edgeseg.selection.following import Trail
from edgeseg.selection.frames import Frame, Sketch
from edgeseg.selection.prompts import Prompts, checked_points
from edgeseg.selection.stages import FOLLOWING, SELECTING, SelectJob, tap_planner
from edgeseg.source import ImageLike, read_rough, source_of
from edgeseg.source.header import Header, Source
from edgeseg.source.pillow import UPRIGHT
from edgeseg.source.pixels import strips
from edgeseg.source.rough import RoughMask
lazy from edgeseg.output import masks, outlines, pictures
lazy from edgeseg.selection.cutout import Cutout, ground_for
lazy from edgeseg.selection.overlay import selection_overlay

_GUESS_PIXELS = 400_000
_SOFT_MARGIN = 0.04  # of an object's longer side: how far hair and blur may reach past its mask
_LEAST_MARGIN = 16
_ENCODING_BYTES = 4, 24  # for each pixel of a JPEG, and of a WebP


@dataclass(frozen=True, eq=False)
class Selection:
    """One object in a picture. `np.asarray` gives its mask.

    It refers to an array's pixels, and holds a file's, so that further taps decode nothing.
    """

    mask: Array  # (H, W) bool
    plan: Plan
    timings: dict[str, float]  # seconds for each stage
    _job: SelectJob = field(repr=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.mask, dtype) if copy else np.asarray(self.mask, dtype)

    def __repr__(self) -> str:
        return f"<Selection: box {self.box} of {self._whole.right}×{self._whole.bottom}>"

    def _repr_png_(self) -> bytes:
        return pictures.preview_bytes(self.overlay(max_side=PREVIEW_SIDE))

    @functools.cached_property
    def box(self) -> tuple[int, int, int, int] | None:
        """(left, top, right, bottom) round the mask, or None if that is empty."""
        extent = Sketch(self.mask, self._whole).extent()
        return extent and (extent.left, extent.top, extent.right, extent.bottom)

    def add(self, x: ArrayLike, y: float | None = None) -> Selection:
        """A new selection, with a tap on the object at (x, y), or with a list of such points."""
        return self._tapped(x if y is None else (x, y), is_inside=True)

    def remove(self, x: ArrayLike, y: float | None = None) -> Selection:
        """A new selection, with a tap on what is not the object, or with a list of such points."""
        return self._tapped(x if y is None else (x, y), is_inside=False)

    @property
    def lost(self) -> bool:
        """Whether `follow` missed the object. The mask is then empty, and it goes on looking."""
        return self._job.finding is None

    def follow(self, frame: ImageLike) -> Selection:
        """The same object in the next frame, which comes in the same size and form as the first.

        The last frame's pixels are not read, so a camera may have reused their buffer.
        """
        last, trail = self._job, self._job.trail
        options, (channels, width) = last.recipe.options, last.form
        source = source_of(frame, None, channels, width, options.budget)
        if source.header.shape != self.mask.shape:
            sizes = ("{1}×{0}".format(*shape) for shape in (source.header.shape, self.mask.shape))
            raise ImageError(
                "the frame is {}, but the selection's was {}: select anew.".format(*sizes)
            )
        if last.finding and last.finding.estimate.extent():
            trail = Trail.of(
                last.finding, trail, bool(last.prompts.inside.size + last.prompts.outside.size)
            )
        source.header = source.header.under(None)
        job = SelectJob.planned(FOLLOWING, source, options)
        job.trail, job.form = trail, last.form
        return _selected(job, Prompts())

    def alpha(self) -> Array:
        """(H, W) uint8: the mask with soft edges, for hair, fur and blur."""
        alpha, (values, frame) = np.zeros(self.mask.shape, np.uint8), self._soft()
        alpha[frame.slices] = values
        return alpha

    def polygons(self, tolerance: float = TOLERANCE) -> list[outlines.Polygon]:
        """The mask's polygons, as `Segmentation.polygons` gives them for one label."""
        box = Frame(*self.box or (0, 0, 1, 1)).grown(1, 1, self._whole)
        labels = self.mask[box.slices].astype(np.uint16)
        return outlines.polygons_of(labels, tolerance, (box.left, box.top)).get(1, [])

    def cutout(
        self, *, crop: bool = False, background: pictures.Colour | None = None
    ) -> Image.Image:
        """The object as RGBA, with none of the old background's colour in its soft edge.

        `crop` keeps only the box round it. With a `background`, which is a colour or "blur", the
        result is RGB.
        """
        cutout = self._cutout(crop, background)
        return cutout.image(self._threads(cutout, self._job.first_bytes))

    def save_cutout(
        self, path: masks.PathLike, *, crop: bool = False, background: pictures.Colour | None = None
    ) -> None:
        """Write `cutout` to a file. A PNG is written strip by strip, and needs no whole picture."""
        kinds = masks.PICTURES if background is not None else masks.CLEAR_PICTURES
        suffix = masks.check_target(path, kinds, self._job.prepared.source.path)
        cutout, needed = self._cutout(crop, background), self._job.first_bytes
        if suffix != ".png":
            needed += _ENCODING_BYTES[suffix == ".webp"] * cutout.frame.area
            if needed > (self.plan.max_memory or needed):
                raise BudgetError(
                    f"a {suffix} of that size needs {format_bytes(needed)}, "
                    "which is past the budget: write a .png, or crop it.",
                    needed,
                )
            masks.write_picture(path, cutout.image(self._threads(cutout, needed)))
            return
        with replacing(path) as file:
            cutout.write_png(file, self._threads(cutout, needed))

    def overlay(
        self,
        *,
        colour: pictures.Colour = YELLOW,
        thickness: int | None = None,
        max_side: int | None = None,
    ) -> Image.Image:
        """The picture with the object outlined, the rest dimmed, and the prompts drawn in."""
        mask = pictures.reduced(self.mask, max_side)
        return selection_overlay(
            mask, self._job.picture.pixels, self._job.prompts, colour, thickness
        )

    @property
    def _whole(self) -> Frame:
        return Frame.whole(self.mask.shape)

    def _tapped(self, points: object, is_inside: bool) -> Selection:
        last = self._job
        prompts = last.prompts.tapped(checked_points(points, self._whole), is_inside)
        if not (last.finding or prompts.inside.size):
            return self
        planner = tap_planner(last.recipe._replace(stages=()))
        job = SelectJob(last.prepared, *planner.for_this_machine(), finding=last.finding)
        job.picture, job.trail, job.form = last.picture, last.trail, last.form
        job.earlier_bytes = last.first_bytes
        return _selected(job, prompts)

    def _soft(self) -> Sketch:
        """The alpha in a frame round the object, which is so worked at its own scale."""
        last, box = self._job, Frame(*self.box or (0, 0, 1, 1))
        margin = max(_SOFT_MARGIN * max(box.shape), _LEAST_MARGIN)
        frame = box.grown(margin, margin, self._whole)
        header = Header(frame.shape, reading_bytes=last.recipe.header.reading_bytes)
        stage = Sharpen(RoughMask(self.mask[frame.slices], frame.shape), as_alpha=True)
        options = dataclasses.replace(last.recipe.options, scale=1)
        job = Job(last.prepared, *Planner((stage,), header, options).for_this_machine())
        job.picture = last.picture._replace(mask=None).cropped(frame.slices)
        alpha = job.execute().labels
        visible, opacity = last.picture.mask, last.picture.opacity
        for rows in strips(self.mask[frame.slices[0]].shape) if visible or opacity else ():
            own, columns = slice(frame.top + rows.start, frame.top + rows.stop), frame.slices[1]
            if visible:
                alpha[rows] *= visible.read(own, columns)
            if opacity:
                np.minimum(alpha[rows], opacity(own)[:, columns], out=alpha[rows])
        return Sketch(alpha, frame)

    def _cutout(self, crop: bool, background: pictures.Colour | None) -> Cutout:
        picture, alpha = self._job.picture, self._soft()
        frame = alpha.extent() if crop else self._whole
        if not frame:
            raise OptionError("nothing is selected, so there is nothing to crop to: add a tap.")
        return Cutout(picture, alpha, frame, ground_for(background, picture, alpha))

    def _threads(self, cutout: Cutout, planned_bytes: int) -> int:
        """The plan has room for one. The others take what it leaves of the budget."""
        recipe, free = self._job.recipe, machine.free_bytes()
        room = min(self.plan.max_memory - planned_bytes, free) if self.plan.max_memory else free
        each = cutout.thread_bytes + recipe.header.reading_bytes
        return min(1 + max(room, 0) // each, recipe.workers)


def first_selection(
    source: Source, options: Options, given: tuple[object, ...], form: tuple[str, int | None]
) -> Selection:
    """Check the `given` points, exclusions, box and guess, plan, and run every stage."""
    (points, exclude, box, guess), whole = given, Frame.whole(source.header.shape)
    prompts, held_bytes = Prompts.checked(points, exclude, box, whole), 0
    checks: list[CheckUpright] = []
    if guess is not None:
        rough, held_bytes = read_rough(guess, whole.shape, False, options.budget)
        sketch = Sketch(rough.chances(_GUESS_PIXELS), whole)
        prompts = prompts._replace(guess=sketch if sketch.extent() else None)
        checks += [CheckUpright(rough)] * (source.turn not in (None, UPRIGHT))
        held_bytes += 2 * sketch.values.nbytes
    if not (prompts.inside.size or prompts.box or prompts.guess):
        cause = "there is no prompt" if guess is None else "the guess is empty"
        raise OptionError(f"{cause} to select by: give a point on the object, or a box round it.")
    source.header = source.header.under(None).keeping(held_bytes)
    job = SelectJob.planned((SELECTING[0], *checks, *SELECTING[1:]), source, options)
    job.form = form
    return _selected(job, prompts)


def _selected(job: SelectJob, prompts: Prompts) -> Selection:
    job.prompts = prompts
    job.execute()
    return Selection(job.labels, job.own_plan, job.timings, job)
