"""The stages of a selection, and what they cost."""

import dataclasses
import functools
import math
from dataclasses import dataclass, field

import numpy as np

from edgeseg import downsample
from edgeseg.coarse.contour import Contour
from edgeseg.cost import Cost, in_turn
from edgeseg.networks import boundaries, objects
from edgeseg.pipeline import Decode, Job
from edgeseg.planning.plan import Plan
from edgeseg.planning.planner import Planner
from edgeseg.planning.recipe import Recipe, Stage
from edgeseg.refinement.descent import OUTLINE_SIDES, Descent
from edgeseg.selection import following
from edgeseg.selection.following import Trail
from edgeseg.selection.frames import Frame
from edgeseg.selection.outline import descent_for, full_mask
from edgeseg.selection.prompts import Prompts
from edgeseg.selection.search import Finding, search
from edgeseg.selection.view import PIXELS, view_bytes
from edgeseg.source.mask import Mask

_LOOK_SECONDS = 2.4e-7  # for each pixel of a view: typically a glance, and then a closer look
_OUTLINE_BYTES = 48  # for each of them
_FOLLOWING_VIEW, _FOLLOWING_EDGES = 0.62, 1 / 16  # a frame of a video gets these shares


@dataclass(frozen=True)
class Select(Contour):
    """Tells the planner a view's size. What λ has beyond that goes to the object's edges."""

    name = "select"
    useful_pixels, least_pixels = PIXELS, PIXELS // 2


@dataclass(eq=False)
class SelectJob(Job):
    """Its labels are the mask."""

    prompts: Prompts = field(init=False)
    finding: Finding | None = None
    trail: Trail | None = None  # from the frames before this one
    form: tuple[str, int | None] = "RGB", None  # the `channels` and `width` of arrays
    earlier_bytes: int = 0  # planned by the call that decoded the picture, if that was another

    @property
    def first_bytes(self) -> int:
        """A bound on all that the selection holds, with a file's pixels."""
        return self.earlier_bytes or self.plan.memory_bytes

    @property
    def own_plan(self) -> Plan:
        """Without what only a segmentation has."""
        return dataclasses.replace(self.plan, merge=False, smallest_thing=None)


def view_pixels(recipe: Recipe) -> int:
    """A picture that is smaller than a view is enlarged, so that doesn't make its views smaller."""
    cells = math.prod(recipe.coarse_shape)
    return PIXELS if recipe.coarse_scale == 1 or cells > 0.97 * PIXELS else cells


class Look(Stage):
    """Finds the object among the basins of a view."""

    name = "look"

    def cost(self, recipe: Recipe) -> Cost:
        header, pixels = recipe.header._replace(mask_runs=0), view_pixels(recipe)
        memory, seconds, _ = downsample.cost(header, [recipe.coarse_shape], recipe.threads)
        workspace, held = view_bytes(pixels)
        weights = boundaries.WEIGHT_BYTES + objects.WEIGHT_BYTES
        memory += 30 * pixels + Mask.memory_bytes(header.shape) * header.has_alpha
        seconds = 0.7 * seconds + _LOOK_SECONDS * pixels
        return Cost(max(memory, workspace) + held, seconds, held + weights)

    def work(self, recipe: Recipe, job: SelectJob) -> None:
        pixels = view_pixels(recipe)
        job.finding = search(job.picture, job.prompts, job.finding, pixels, recipe.workers)


class Track(Look):
    """Finds a remembered object in a new frame. If it is not there, this leaves no finding."""

    def cost(self, recipe: Recipe) -> Cost:
        memory, seconds, kept = super().cost(recipe)
        return Cost(memory, seconds, kept + following.MEMORY_BYTES)

    def work(self, recipe: Recipe, job: SelectJob) -> None:
        if not (trail := job.trail):
            return
        guess, pace = trail.moved(job.picture, recipe.workers)
        pixels = round(_FOLLOWING_VIEW * view_pixels(recipe))
        prompts = Prompts(guess=guess, colours=trail.colours)
        finding = search(job.picture, prompts, None, pixels, recipe.workers, 1)
        if trail.recognises(finding):
            job.prompts, job.finding, job.trail = prompts, finding, trail._replace(pace=pace)
        else:
            job.trail = trail._replace(missed=trail.missed + 1)


@dataclass(frozen=True)
class Outline(Stage):
    """Takes the object to full size. The edge networks read `detail` of the working size."""

    detail: float = 1.0

    name = "refine"

    def cost(self, recipe: Recipe) -> Cost:
        """A smaller frame is read more finely, so each size of frame is allowed for."""
        header, costs = recipe.header, []
        for shift in range(6):
            frame = Frame.whole([max(side >> shift, 1) for side in header.shape])
            descent = self._descent(recipe, frame, recipe.threads)
            costs.append(
                descent.cost(header._replace(shape=frame.shape), OUTLINE_SIDES * frame.area**0.5)
            )
        own = (
            _OUTLINE_BYTES * view_pixels(recipe)
            + Mask.memory_bytes(header.shape) * header.has_alpha
        )
        # Beside the mask, there is room for the next tap's, or for the alpha.
        kept = 2 * math.prod(header.shape) + costs[0].kept_bytes
        return Cost(in_turn(*costs).memory_bytes + own, costs[0].seconds, kept)

    def work(self, recipe: Recipe, job: SelectJob) -> None:
        if not job.finding:
            job.labels = np.zeros(recipe.header.shape, bool)
            return
        descent = self._descent(
            recipe, job.finding.view.frame, recipe.workers, job.finding.view.basins.size
        )
        job.labels = full_mask(job.picture, job.prompts, job.finding, descent)

    def _descent(self, recipe: Recipe, frame: Frame, threads: int, cells: int = 0) -> Descent:
        edge_pixels = self.detail * math.prod(recipe.working_shape)
        return descent_for(frame, cells or view_pixels(recipe), edge_pixels, threads, recipe.lean)


SELECTING = (Decode(keep=False), Look(), Outline())
FOLLOWING = (Decode(keep=False), Track(), Outline(_FOLLOWING_EDGES))


@functools.lru_cache(8)
def tap_planner(first: Recipe) -> Planner:
    """For a further tap, which decodes nothing."""
    return Planner(SELECTING[1:], first.header, first.options, first)
