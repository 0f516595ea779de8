"""Hysteresis for the merge stage: a frame keeps the last one's segments unless it has good reason.

Many joins cost about as much as the cut allows, so noise alone would flip them in every frame.
"""

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import F32, I32, Array, I32x2
from edgeseg.stream.recall import Recall
from edgeseg.structures.region_graph import region_graph

_INSIDE = 0.7  # scales the cost of a join inside an old segment
_ACROSS = 3.0  # and of one across an old boundary
# A segment with a smaller share of the picture is held less, or every speck would come to stay.
_HELD_FULLY = 0.02
A_MOVER = 2  # stands in for the share of a segment that moves by itself
_MOVING = 7.0  # how much more a join costs across a border that has moved all along


def join_factors(recalled: Recall, moved: Array, pairs: Array) -> Array:
    """What to multiply the cost of joining each pair of regions by, in `region_graph`'s order.

    A border that moves by itself is a thing's, however small that is.
    """
    factors = np.empty(len(pairs), np.float32)
    _fill_factors(pairs, recalled.segments, recalled.shares, factors)
    if moved.any():
        borders = region_graph(recalled.regions, recalled.segments.size, moved)
        factors *= 1 + _MOVING * borders.strength / borders.length
    return factors


@kernel
def _fill_factors(pairs: I32x2, old: I32, shares: F32, factors: F32) -> None:
    for pair in range(len(pairs)):
        one, other = old[pairs[pair, 0]], old[pairs[pair, 1]]
        if one == 0 or other == 0:
            factors[pair] = 1
        elif one == other:
            factors[pair] = _INSIDE
        elif max(shares[one], shares[other]) == A_MOVER:
            factors[pair] = 1 + _MOVING
        else:
            held = min(min(shares[one], shares[other]) / _HELD_FULLY, 1.0)
            factors[pair] = 1 + (_ACROSS - 1) * held
