"""Runs every candidate profile on every image, and measures each run."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from edgeseg import metrics
from edgeseg.api import plan, run
from edgeseg.errors import BudgetError, ImageError
from edgeseg.evaluation.datasets import fitting
from edgeseg.memory.measure import measure
from edgeseg.native.arrays import Array
from edgeseg.planning.plan import Plan
from edgeseg.planning.profile import Profile
from edgeseg.tuning.examples import Example
from edgeseg.tuning.timing import Timing, timed

_SCORED_PIXELS = 2_000_000  # a regular sample of so many pixels holds the smallest things
_REPEATS = 2


class Run(NamedTuple):
    """One candidate on one image."""

    example: Example
    plan: Plan
    timing: Timing
    measured_bytes: int
    quality: float
    found: float


def sweep(
    examples: list[Example], candidates: list[Profile], tick: Callable[[], object]
) -> tuple[dict[Profile, list[Run]], list[str]]:
    """The runs of each candidate that fits every usable image, and notes on what was left out."""
    plans: dict[int, dict[Profile, Plan]] = {}  # by an example's number
    errors: dict[int, Exception] = {}
    for (number, example), candidate in itertools.product(enumerate(examples), candidates):
        try:
            made = plan(example.image, candidate)
            plans.setdefault(number, {})[candidate] = made
        except (ImageError, BudgetError) as error:
            errors.setdefault(number, error)
    errors = {number: error for number, error in errors.items() if number not in plans}
    usable = [c for c in candidates if all(c in each for each in plans.values())]
    notes = [
        f"{method} does not fit the memory budget"
        for method in dict.fromkeys(c.method for c in candidates if c not in usable)
    ]
    # Small images, or a tight budget, give several candidates the same plans: keep the smallest.
    distinct = {
        (c.method, *(each[c].working_shape for each in plans.values())): c for c in usable
    }.values()
    runs: dict[Profile, list[Run]] = {candidate: [] for candidate in distinct}
    for number, example in enumerate(examples):
        try:
            if number in plans:
                for candidate, one in _runs_on(example, list(runs)).items():
                    runs[candidate].append(one)
        except ImageError as error:
            errors[number] = error
        tick()
    if len(errors) == len(examples):
        raise errors[0]
    return runs, notes + [f"left out {examples[n].name!r}: {e}" for n, e in errors.items()]


def _runs_on(example: Example, candidates: list[Profile]) -> dict[Profile, Run]:
    """Without ground truth, a method's reference is the result of its own first candidate."""
    runs, truth = {}, None
    finest: dict[str, Array] = {}
    for candidate in candidates:
        with measure() as used:
            result = run(example.image, candidate)
        labels, made = _sampled(result.labels), result.plan
        del result
        if example.references and not truth:
            whole = fitting(example.references(), made.shape, example.name)
            truth = list(map(_sampled, whole))
        references = truth or [finest.setdefault(made.method, labels)]
        scores = metrics.covering(labels, references), metrics.segments_found(labels, references)
        timing = timed(example.image, candidate, _REPEATS)
        runs[candidate] = Run(example, made, timing, used.rss_bytes, *scores)
    return runs


def _sampled(labels: Array) -> Array:
    step = math.ceil(math.sqrt(labels.size / _SCORED_PIXELS))
    return labels[::step, ::step].copy()
