"""What a stage tells the planner about itself."""

from typing import NamedTuple

Shape = tuple[int, int]


class Cost(NamedTuple):
    """The price of one stage.

    `memory_bytes` bounds the stage's peak workspace for any content; it is freed when the stage
    ends. `kept_bytes` is what stays allocated for later stages. `seconds` is typical for a photo
    on one core of the reference machine, whose speed factor is 1.
    """

    memory_bytes: int
    seconds: float
    kept_bytes: int = 0


def side_by_side(*costs: Cost) -> Cost:
    """Of work that may all run at once, or all on one core."""
    return Cost(*map(sum, zip(*costs, strict=True)))


def in_turn(*costs: Cost) -> Cost:
    """Of work whose parts free their workspace before the next begins."""
    return side_by_side(*costs)._replace(memory_bytes=max(cost.memory_bytes for cost in costs))
