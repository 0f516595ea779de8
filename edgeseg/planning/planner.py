"""Ranks the recipes for a call, and picks the best that fits its memory and time budgets."""

import bisect
import dataclasses
import math
from collections.abc import Callable

from edgeseg.errors import BudgetError
from edgeseg.native.threads import MAX_THREADS
from edgeseg.planning import machine
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.recipe import Recipe, Stage, scaled_shape
from edgeseg.planning.units import format_bytes, format_seconds
from edgeseg.source.header import Header

_LAST_RESORT_PIXELS = 1024
_SIZE_STEP = 0.95  # working sizes are tried in steps of this ratio
_PIXELS_A_SEGMENT = 4
_UNSEEN_ALPHA = (
    "the transparency is unknown until it is decoded: if it is too intricate for the budget, "
    "BudgetError comes then"
)


def make_plan(
    stages: tuple[Stage, ...], header: Header, options: Options, will_run: bool = True
) -> tuple[Recipe, Plan]:
    """The best recipe that fits and its report, or `BudgetError`. It reads no pixels."""
    planner, free = Planner(stages, header, options), machine.free_bytes()
    recipe, plan = planner.within(min(options.budget or free, free))
    if will_run and plan.memory_bytes + machine.RUNTIME_BYTES > free:
        machine.load_runtime()  # or the first call would count on memory that this takes
        free = machine.free_bytes()
        return planner.within(min(options.budget or free, free))
    return recipe, plan


class Planner:
    """The recipes for some stages on one picture."""

    def __init__(self, stages: tuple[Stage, ...], header: Header, options: Options) -> None:
        self.header, self.options = header, options
        profile, method = options.profile, options.method
        # Under a mask, it takes more working pixels to have enough of them inside it.
        self.segments = math.ceil((options.n_segments or 0) / header.area.mask_share)
        tuned = profile.working_pixels if profile.method in (None, method.name) else None
        useful = max(tuned or method.useful_pixels, _PIXELS_A_SEGMENT * self.segments)
        least = min(max(method.least_pixels or method.useful_pixels // 4, self.segments), useful)
        last_resort = min(max(_LAST_RESORT_PIXELS, self.segments), least)
        best, self.least, self.last_resort = map(self._scale, (useful, least, last_resort))
        self.best = Recipe(stages, header, options, best, header.decodings[0])

    def within(self, limit: int) -> tuple[Recipe, Plan]:
        """The best recipe that adds at most `limit` bytes, and its report."""
        recipe, header = self._choose(limit), self.header
        if header.unseen_alpha and (recipe is None or self._is_short_of_memory(recipe)):
            # Real transparency is seldom the checkerboard that the header must allow for.
            opaque = Planner(self.best.stages, header.under(None), self.options)
            recipe, plan = opaque.within(limit)
            notes = (*plan.notes, _UNSEEN_ALPHA)
            plan = dataclasses.replace(plan, memory_bytes=limit, notes=notes)
            return recipe._replace(header=header), plan
        if recipe is None:
            raise self._refusal(limit)
        return recipe, self._report(recipe)

    def _choose(self, limit: int) -> Recipe | None:
        """Memory is saved by a smaller λ, then lean buffers, then a reduced decode.

        Only when all that fails does λ go below the size where the method still does well.
        """

        def fits(recipe: Recipe) -> bool:
            return recipe.memory_bytes() <= limit

        for smallest in (self.least, self.last_resort):
            for decoding in self.header.decodings:
                for lean in (False, True):
                    wanted = self.best._replace(decoding=decoding, lean=lean)
                    if fitting := _largest(wanted, smallest, fits):
                        # Rounding can make a slightly smaller working image cost more.
                        quick = self._in_time(fitting)
                        return _with_threads(quick if fits(quick) else fitting, fits)
        return None

    def _refusal(self, limit: int) -> BudgetError:
        leanest = self.best._replace(scale=self.last_resort, lean=True)
        needed = min(leanest._replace(decoding=way).memory_bytes() for way in self.header.decodings)
        height, width = self.header.shape
        if limit == self.options.budget:
            cause = f"the budget is {format_bytes(limit)}"
            remedy = f'pass max_memory="{format_bytes(needed).replace(" ", "")}"'
        else:
            cause, remedy = f"this machine has {format_bytes(limit)} free", "free some memory"
        return BudgetError(
            f"a {width}×{height} image needs at least {format_bytes(needed)} ({needed} bytes), "
            f"but {cause}: {remedy}, or use a smaller image.",
            needed,
        )

    def _report(self, recipe: Recipe) -> Plan:
        options, stages = self.options, recipe.estimate()
        plan = Plan(
            profile=options.profile.name,
            shape=self.header.shape,
            scale=recipe.scale,
            working_shape=recipe.working_shape,
            method=options.method.name,
            settings=repr(options.method),
            merge=options.merge,
            refine=options.refiner.name,
            threads=recipe.threads,
            lean_buffers=recipe.lean,
            decode_shrink=recipe.decoding.shrink,
            memory_bytes=stages[-1].memory_bytes,
            seconds=sum(stage.seconds for stage in stages),
            max_memory=options.budget,
            max_time=options.time_target,
            meets_time=recipe.meets_time(),
            estimated=options.profile.estimated,
            stages=stages,
            notes=(),
            short_of_memory=self._is_short_of_memory(recipe),
        )
        return dataclasses.replace(plan, notes=tuple(self._notes(recipe, plan)))

    def _is_short_of_memory(self, recipe: Recipe) -> bool:
        return recipe.lean or recipe.decoding.shrink > 1 or self._lowered_for_memory(recipe)

    def _lowered_for_memory(self, recipe: Recipe) -> bool:
        best = recipe._replace(scale=self.best.scale)
        return recipe.scale < best.scale and recipe.scale < self._in_time(best).scale

    def _notes(self, recipe: Recipe, plan: Plan) -> list[str]:
        notes = []
        if recipe.scale < self.best.scale:
            saved = "memory" if self._lowered_for_memory(recipe) else "time"
            notes.append(f"λ was lowered from {self.best.scale:.4g} to save {saved}")
        if recipe.lean:
            notes.append("the work buffers are smaller, to save memory")
        if plan.decode_shrink > 1:
            notes.append(
                f"the JPEG is decoded at 1/{plan.decode_shrink} size to save memory; the "
                "labels are full size, with coarser boundaries"
            )
        if plan.max_time and not plan.meets_time:
            notes.append(f"the time target of {format_seconds(plan.max_time)} cannot be promised")
        elif plan.max_time and plan.seconds > plan.max_time:
            notes.append("decoding comes on top of the profile's time target")
        return notes + [
            f"the method's own {cost} cost is unknown and not counted: see edgeseg.Custom"
            for cost in self.options.method.unknown_costs()
        ]

    def _scale(self, pixels: int) -> float:
        height, width = shape = self.header.area.shape
        # The second bound is for slivers, whose short side cannot shrink below one pixel.
        fitting = min(math.sqrt(pixels / (height * width)), pixels / max(height, width), 1.0)
        while fitting < 1 and math.prod(scaled_shape(shape, fitting)) < self.segments:
            fitting = min(fitting / _SIZE_STEP, 1.0)
        return self.options.scale or fitting

    def _in_time(self, recipe: Recipe) -> Recipe:
        least = min(self.least, recipe.scale)
        return _largest(recipe, least, Recipe.meets_time) or recipe._replace(scale=least)


def _with_threads(recipe: Recipe, fits: Callable[[Recipe], bool]) -> Recipe:
    """Threads come last, because λ, and so the labels, must not depend on their number."""
    most = min(recipe.options.profile.cores or machine.cores(), MAX_THREADS)
    return next(filter(fits, (recipe._replace(threads=n) for n in range(most, 1, -1))), recipe)


def _largest(recipe: Recipe, smallest: float, fits: Callable[[Recipe], bool]) -> Recipe | None:
    """`recipe` at the largest λ, from its own down to `smallest`, that `fits`."""
    if fits(recipe):
        return recipe

    def lowered(steps: int) -> Recipe:
        return recipe._replace(scale=max(smallest, recipe.scale * _SIZE_STEP ** (steps / 2)))

    count = math.ceil(2 * math.log(smallest / recipe.scale, _SIZE_STEP)) + 2
    steps = bisect.bisect(range(count), False, key=lambda steps: fits(lowered(steps)))
    return lowered(steps) if steps < count else None
