"""Ranks the recipes for a call, and picks the best that fits its memory and time budgets."""

import bisect
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import cast

from edgeseg.errors import BudgetError
from edgeseg.native.threads import MAX_THREADS
from edgeseg.planning import machine
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.recipe import Recipe, Stage
from edgeseg.planning.report import report
from edgeseg.planning.scales import Scales
from edgeseg.planning.units import format_bytes
from edgeseg.source.header import Decoding, Header

_INTERACTIVE = 0.05  # seconds on the reference machine
_TIRESOME = 2.0  # seconds on the device
_WORTH_LEARNED_EDGES = 1 / 4  # at a larger λ, a coarse cell leaves them little to decide
_ALPHA_ADVICE = " That allows for any transparency; with simple transparency, less will do."
_UNSEEN_ALPHA = (
    "the transparency is unknown until it is decoded: if it is too intricate for the budget, "
    "BudgetError comes then"
)


def make_plan(
    stages: tuple[Stage, ...], header: Header, options: Options, will_run: bool = True
) -> tuple[Recipe, Plan]:
    """The best recipe that fits and its report, or `BudgetError`. It reads no pixels."""
    is_plain = options.keeps_things and options.method.is_built_in
    if is_plain and not (header.box or any(stage.holds_data for stage in stages)):
        planner = _known_planner(stages, header, options, machine.cores())
    else:
        planner = Planner(stages, header, options)
    return planner.for_this_machine(will_run)


@functools.lru_cache(32)
def _known_planner(
    stages: tuple[Stage, ...], header: Header, options: Options, _cores: int
) -> Planner:
    """Ranking takes a tenth as long as segmenting a small picture, and most calls repeat."""
    return Planner(stages, header, options)


class Planner:
    """The recipes for some stages on one picture.

    They stand on ladders, one for each way to decode and to size the buffers. A ladder runs from
    the most detail down to the smallest λ, and each rung costs less than the one above it.
    """

    def __init__(
        self,
        stages: tuple[Stage, ...],
        header: Header,
        options: Options,
        fixed: Recipe | None = None,
    ) -> None:
        """With `fixed`, all that is left to choose is the number of threads."""
        self.stages, self.header, self.options, self.fixed = stages, header, options, fixed
        self.scales = Scales.of(header, options)

    def for_this_machine(self, will_run: bool = True) -> tuple[Recipe, Plan]:
        """`within` the budget, and what is free."""
        budget, free = self.options.budget, machine.free_bytes()
        recipe, plan = self.within(min(budget or free, free))
        if will_run and plan.memory_bytes + machine.RUNTIME_BYTES > free:
            machine.load_runtime()  # or the first call would count on memory that this takes
            free = machine.free_bytes()
            return self.within(min(budget or free, free))
        return recipe, plan

    def within(self, limit: int) -> tuple[Recipe, Plan]:
        """The best recipe that adds at most `limit` bytes, and its report."""
        if self._roomy_plan.memory_bytes <= limit:
            return self._roomy, self._roomy_plan
        recipe, header = self._choose(limit), self.header
        plan = report(recipe, self._roomy, self.scales.useful) if recipe else None
        if header.unseen_alpha and (not plan or plan.short_of_memory):
            # Real transparency is seldom the checkerboard that the header must allow for.
            opaque = Planner(self.stages, header.under(None), self.options)
            if opaque._choose(limit) is None:
                raise self._refusal(limit)
            recipe, plan = opaque.within(limit)
            plan = dataclasses.replace(plan, memory_bytes=limit, notes=(*plan.notes, _UNSEEN_ALPHA))
            return recipe._replace(header=header), plan
        if not (recipe and plan):
            raise self._refusal(limit)
        return recipe, plan

    def _ladder(self, decoding: Decoding, lean: bool, weights: bool, least: float) -> list[Recipe]:
        options, scales = self.options, self.scales
        if forced := options.scale:
            sizes = [(forced, min(forced, scales.useful) if options.keeps_things else forced)]
        else:  # detail goes before the weights do
            sizes = scales.rungs((weights == options.may_learn) / decoding.shrink, least)
        asked = self.stages, self.header, self.options
        return [Recipe(*asked, *size, weights, decoding, lean) for size in sizes]

    def _ladders(self) -> Iterator[list[Recipe]]:
        """Memory is saved by a smaller λ, lean buffers, no weights, and then a reduced decode.

        Only when all that fails does λ go below the size where the method still does well.
        """
        if self.fixed:
            yield [self.fixed._replace(stages=self.stages, options=self.options, threads=1)]
            return
        for least in (self.scales.least, self.scales.last_resort):
            for decoding in self.header.decodings:
                for weights in (True, False) if self.options.may_learn else (False,):
                    yield self._ladder(decoding, False, weights, least)
                    yield self._ladder(decoding, True, weights, least)

    def _choose(self, limit: float) -> Recipe | None:
        def fits(recipe: Recipe) -> bool:
            return recipe.memory_bytes() <= limit

        for ladder in self._ladders():
            if rungs := _from_first(ladder, fits):
                top = rungs[0]
                is_free = not self.fixed and (self.options.max_time or not self.options.scale)
                if top.weights and is_free:  # time is saved by a smaller λ, then no weights
                    plain = self._ladder(top.decoding, top.lean, False, ladder[-1].scale)
                    quick = self._in_time(rungs, _from_first(plain, fits))
                else:
                    quick = self._in_time(rungs)
                # Rounding can make a slightly smaller working image cost more.
                return _with_threads(self._with_edges(quick if fits(quick) else top, fits), fits)
        return None

    def _with_edges(self, recipe: Recipe, fits: Callable[[Recipe], bool]) -> Recipe:
        """Time that is left once all the detail is bought goes to the edge networks."""
        options, learned = self.options, recipe._replace(learned_edges=True)
        is_sized = (
            options.scale or options.profile.working_pixels
        )  # by someone who wants that speed
        has_all = recipe.scale >= self.scales.finest and not is_sized
        is_open = options.weights and not (options.refiner or self.fixed or recipe.lean)
        if not (is_open and has_all and recipe.coarse_scale <= _WORTH_LEARNED_EDGES):
            return recipe
        is_in_time = learned.seconds() <= (options.time_target or 0)
        return learned if is_in_time and fits(learned) else recipe

    def _in_time(self, *ladders: list[Recipe]) -> Recipe:
        """The first that meets the time target, but never much worse to no purpose."""
        options, rungs = self.options, ladders[0]
        is_sized = self.fixed or options.scale or options.profile.working_pixels
        # Without a target, detail is still bought only with time that nobody notices.
        patience = math.inf if is_sized else _INTERACTIVE * options.profile.speed_factor
        target = options.time_target or patience
        if rungs[0].seconds() <= target:
            return rungs[0]
        usual = next((each for each in rungs if each.scale <= self.scales.useful), rungs[-1])
        ladders = tuple(
            [each for each in ladder if each.scale >= self.scales.least] or ladder[:1]
            for ladder in ladders
            if ladder
        )
        quickest = min(ladder[-1].seconds() for ladder in ladders)
        if not options.max_time and usual.seconds() > target:
            # A profile's target is a wish. The usual quality stays unless it is plainly too slow.
            too_slow = target if quickest <= target else max(target, _TIRESOME)
            if not options.time_target or usual.seconds(margins=False) <= too_slow:
                return usual
        allowed = max(target, quickest)
        in_time = (_from_first(rungs, lambda each: each.seconds() <= allowed) for rungs in ladders)
        return next(filter(None, in_time))[0]

    def _refusal(self, limit: int) -> BudgetError:
        needed = min(ladder[-1].memory_bytes() for ladder in self._ladders())
        height, width = self.header.shape
        advice = _ALPHA_ADVICE if self.header.unseen_alpha else ""
        if limit == self.options.budget:
            cause = f"the budget is {format_bytes(limit)}"
            remedy = f'pass max_memory="{format_bytes(needed).replace(" ", "")}"'
        else:
            cause, remedy = f"this machine has {format_bytes(limit)} free", "free some memory"
        return BudgetError(
            f"a {width}×{height} image needs at least {format_bytes(needed)} ({needed} bytes), "
            f"but {cause}: {remedy}, or use a smaller image.{advice}",
            needed,
        )

    @functools.cached_property
    def _roomy(self) -> Recipe:
        """The choice with no limit on memory."""
        return cast(Recipe, self._choose(math.inf))

    @functools.cached_property
    def _roomy_plan(self) -> Plan:
        return report(self._roomy, self._roomy, self.scales.useful)


def _with_threads(recipe: Recipe, fits: Callable[[Recipe], bool]) -> Recipe:
    """Threads come last, because λ, and so the labels, must not depend on their number."""
    most = min(recipe.options.profile.cores or machine.cores(), MAX_THREADS)
    return next(filter(fits, (recipe._replace(threads=n) for n in range(most, 1, -1))), recipe)


def _from_first(ladder: list[Recipe], is_good: Callable[[Recipe], bool]) -> list[Recipe]:
    """The ladder from its first good rung down."""
    return ladder if is_good(ladder[0]) else ladder[bisect.bisect(ladder, False, key=is_good) :]
