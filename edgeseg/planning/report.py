"""The `Plan` that tells users of a chosen recipe, and of what was given up for it."""

import math
from collections.abc import Iterator

from edgeseg.detail.things import smallest_found
from edgeseg.planning.plan import Plan
from edgeseg.planning.recipe import Recipe
from edgeseg.planning.units import format_seconds


def report(recipe: Recipe, roomy: Recipe, useful: float) -> Plan:
    """`roomy` is the choice with no limit on memory, and `useful` the method's usual λ."""
    options, stages = recipe.options, recipe.estimate()
    is_lesser = recipe._replace(threads=roomy.threads) != roomy
    return Plan(
        profile=options.profile.name,
        shape=recipe.header.shape,
        scale=recipe.scale,
        working_shape=recipe.working_shape,
        method=options.method.name,
        settings=repr(options.method),
        merge=options.merge,
        refine=recipe.refiner(1).name,
        threads=recipe.threads,
        lean_buffers=recipe.lean,
        decode_shrink=recipe.decoding.shrink,
        memory_bytes=stages[-1].memory_bytes,
        seconds=sum(stage.seconds for stage in stages),
        max_memory=options.budget,
        max_time=options.time_target,
        meets_time=recipe.seconds() <= (options.time_target or math.inf),
        estimated=options.profile.estimated,
        stages=stages,
        notes=tuple(_notes(recipe, roomy, useful)),
        short_of_memory=is_lesser or recipe.lean or recipe.decoding.shrink > 1,
        weights=recipe.weights or options.method.needs_weights,
        smallest_thing=smallest_found(recipe.scale) if options.keeps_things else None,
    )


def _notes(recipe: Recipe, roomy: Recipe, useful: float) -> Iterator[str]:
    options, target = recipe.options, recipe.options.time_target
    if recipe.scale < roomy.scale:
        yield f"λ was lowered from {roomy.scale:.4g} to save memory"
    elif recipe.scale < useful and not options.scale:
        yield f"λ was lowered from {useful:.4g} to save time"
    if options.may_learn and not recipe.weights:
        yield f"the learned boundaries are left out to save {'memory' if roomy.weights else 'time'}"
    if recipe.lean:
        yield "the work buffers are smaller, to save memory"
    if recipe.decoding.shrink > 1:
        yield (
            f"the JPEG is decoded at 1/{recipe.decoding.shrink} size to save memory; the labels "
            "are full size, with coarser boundaries"
        )
    if target and recipe.seconds() > target:
        yield f"the time target of {format_seconds(target)} cannot be promised"
    elif target and sum(stage.seconds for stage in recipe.estimate()) > target:
        yield "decoding comes on top of the profile's time target"
    for cost in options.method.unknown_costs():
        yield f"the method's own {cost} cost is unknown and not counted: see edgeseg.Custom"
