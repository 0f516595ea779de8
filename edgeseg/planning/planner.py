"""Picks λ, and what else to give up, so that a call fits its memory and time budgets."""

import bisect
import dataclasses
import math
from collections.abc import Callable

from edgeseg.errors import BudgetError
from edgeseg.native.threads import MAX_THREADS
from edgeseg.planning import machine
from edgeseg.planning.estimate import Choice, estimate, working_shape
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan, StagePlan
from edgeseg.planning.units import format_bytes, format_seconds
from edgeseg.source.header import Header

# A target counts as met only with time to spare, most of all for a picture's unknown boundaries.
_TIME_MARGIN, _REFINE_MARGIN = 1.25, 1.7
_LAST_RESORT_PIXELS = 1024
_SIZE_STEP = 0.95  # working sizes are tried in steps of this ratio
_PIXELS_A_SEGMENT = 4
_ALPHA_ADVICE = (
    " The file has transparency, which is planned for its worst case until it is decoded: save it "
    "without alpha, or pass an array or a PIL image after its load()."
)


def make_plan(header: Header, options: Options, will_run: bool = True) -> Plan:
    """The best plan that fits, or `BudgetError`. It reads no pixels."""
    budget = options.max_memory or options.profile.call_budget
    planner = _Planner(header, options)
    free = machine.free_bytes()
    choice = planner.choose(limit := min(budget or free, free))
    if will_run and choice and planner.memory(choice) + machine.RUNTIME_BYTES > free:
        machine.load_runtime()  # or the first call would count on memory that this takes
        free = machine.free_bytes()
        choice = planner.choose(limit := min(budget or free, free))
    if choice is None:
        needed = planner.least_memory()
        height, width = header.shape
        if limit == budget:
            cause = f"the budget is {format_bytes(limit)}"
            remedy = f'pass max_memory="{format_bytes(needed).replace(" ", "")}"'
        else:
            cause, remedy = f"this machine has {format_bytes(limit)} free", "free some memory"
        advice = _ALPHA_ADVICE if header.unseen_alpha else ""
        raise BudgetError(
            f"a {width}×{height} image needs at least {format_bytes(needed)} ({needed} bytes), "
            f"but {cause}: {remedy}, or use a smaller image.{advice}",
            needed,
        )
    return dataclasses.replace(planner.describe(choice), max_memory=budget)


class _Planner:
    def __init__(self, header: Header, options: Options) -> None:
        self.header, self.options = header, options
        profile, method = options.profile, options.method
        self.max_time = options.max_time or profile.max_time
        segments = options.n_segments or 0
        tuned = profile.working_pixels if profile.method in (None, method.name) else None
        useful = max(tuned or method.useful_pixels, _PIXELS_A_SEGMENT * segments)
        least = min(max(method.least_pixels or method.useful_pixels // 4, segments), useful)
        last_resort = min(max(_LAST_RESORT_PIXELS, segments), least)
        self.best, self.least, self.last_resort = map(self._scale, (useful, least, last_resort))

    def choose(self, limit: int) -> Choice | None:
        """Memory is saved by a smaller λ, then lean buffers, then a reduced decode.

        Only when all that fails does λ go below the size where the method still does well.
        """
        for smallest in (self.least, self.last_resort):
            for decoding in self.header.decodings:
                for lean in (False, True):
                    choice = Choice(self.best, decoding, lean)
                    if fitting := self._largest(
                        choice, smallest, lambda c: self.memory(c) <= limit
                    ):
                        # Rounding can make a slightly smaller working image cost more.
                        quick = self._in_time(fitting)
                        return self._with_threads(
                            quick if self.memory(quick) <= limit else fitting, limit
                        )
        return None

    def least_memory(self) -> int:
        """The smallest budget for which `choose` finds something."""
        return min(
            self.memory(Choice(self.last_resort, way, True)) for way in self.header.decodings
        )

    def describe(self, choice: Choice) -> Plan:
        """The plan for a choice, with no memory budget filled in."""
        options, stages = self.options, estimate(self.header, self.options, choice)
        meets_time = self._meets_time(stages)
        return Plan(
            profile=options.profile.name,
            shape=self.header.shape,
            scale=choice.scale,
            working_shape=working_shape(self.header.shape, choice.scale),
            method=options.method.name,
            settings=repr(options.method),
            merge=options.merge,
            refine=options.refine,
            threads=choice.threads,
            lean_buffers=choice.lean,
            decode_shrink=choice.decoding.shrink,
            memory_bytes=stages[-1].memory_bytes,
            seconds=sum(stage.seconds for stage in stages),
            max_memory=None,
            max_time=self.max_time,
            meets_time=meets_time,
            estimated=options.profile.estimated,
            stages=stages,
            notes=tuple(self._notes(choice, stages, meets_time)),
            short_of_memory=(
                choice.lean or choice.decoding.shrink > 1 or self._lowered_for_memory(choice)
            ),
        )

    def _lowered_for_memory(self, choice: Choice) -> bool:
        if choice.scale >= self.best:
            return False
        return choice.scale < self._in_time(choice._replace(scale=self.best)).scale

    def _notes(self, choice: Choice, stages: tuple[StagePlan, ...], meets_time: bool) -> list[str]:
        notes = []
        if choice.scale < self.best:
            saved = "memory" if self._lowered_for_memory(choice) else "time"
            notes.append(f"λ was lowered from {self.best:.4g} to save {saved}")
        if choice.lean:
            notes.append("the work buffers are smaller, to save memory")
        if choice.decoding.shrink > 1:
            notes.append(
                f"the JPEG is decoded at 1/{choice.decoding.shrink} size to save memory; the "
                "labels are full size, with coarser boundaries"
            )
        if self.max_time and not meets_time:
            notes.append(f"the time target of {format_seconds(self.max_time)} cannot be promised")
        elif self.max_time and sum(stage.seconds for stage in stages) > self.max_time:
            notes.append("decoding comes on top of the profile's time target")
        notes += [
            f"the method's own {cost} cost is unknown and not counted: see edgeseg.Custom"
            for cost in self.options.method.unknown_costs()
        ]
        return notes

    def _scale(self, pixels: int) -> float:
        height, width = self.header.shape
        # The second bound is for slivers, whose short side cannot shrink below one pixel.
        fitting = min(math.sqrt(pixels / (height * width)), pixels / max(height, width), 1.0)
        while fitting < 1 and math.prod(working_shape((height, width), fitting)) < (
            self.options.n_segments or 0
        ):
            fitting = min(fitting / _SIZE_STEP, 1.0)
        return self.options.scale or fitting

    def memory(self, choice: Choice) -> int:
        """The most that the call would add to the process."""
        return estimate(self.header, self.options, choice)[-1].memory_bytes

    def _meets_time(self, stages: tuple[StagePlan, ...]) -> bool:
        # A profile's target leaves decoding out, so that a file and its array get the same λ.
        counted = stages if self.options.max_time else stages[1:]
        *others, refine = (stage.seconds for stage in counted)
        seconds = _TIME_MARGIN * sum(others) + _REFINE_MARGIN * refine
        return self.max_time is None or seconds <= self.max_time

    def _in_time(self, choice: Choice) -> Choice:
        def is_quick(candidate: Choice) -> bool:
            return self._meets_time(estimate(self.header, self.options, candidate))

        least = min(self.least, choice.scale)
        return self._largest(choice, least, is_quick) or choice._replace(scale=least)

    def _with_threads(self, choice: Choice, limit: int) -> Choice:
        """Threads come last, because λ, and so the labels, must not depend on their number."""
        most = min(self.options.profile.cores or machine.cores(), MAX_THREADS)
        candidates = (choice._replace(threads=threads) for threads in range(most, 1, -1))
        return next((c for c in candidates if self.memory(c) <= limit), choice)

    @staticmethod
    def _largest(choice: Choice, smallest: float, fits: Callable[[Choice], bool]) -> Choice | None:
        """`choice` at the largest λ, from its own down to `smallest`, that `fits`."""
        if fits(choice):
            return choice

        def lowered(steps: int) -> Choice:
            return choice._replace(scale=max(smallest, choice.scale * _SIZE_STEP ** (steps / 2)))

        count = math.ceil(2 * math.log(smallest / choice.scale, _SIZE_STEP)) + 2
        steps = bisect.bisect(range(count), False, key=lambda steps: fits(lowered(steps)))
        return lowered(steps) if steps < count else None
