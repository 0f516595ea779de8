"""Hysteresis for the merge stage: a frame keeps the last one's segments unless it has good reason.

Many joins cost about as much as the cut allows, so noise alone would flip them in every frame.
"""

import numpy as np

from edgeseg.coarse.method import Regions, WorkingImage
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, F32x2, I32x2
from edgeseg.stream.recall import Recall
from edgeseg.structures.colour import gradient

_INSIDE = 0.5  # scales the cost of a join inside an old segment
_ACROSS = 2.0  # and of one across an old boundary
# A segment with a smaller share of the picture is held less, or every speck would come to stay.
_HELD_FULLY = 0.02


def steadied(regions: Regions, image: WorkingImage, recalled: Recall, floor: float) -> Regions:
    """The regions with their boundaries reweighed, together with the linkage's `floor`."""
    strength = regions.strength
    strength = gradient(image.lab) if strength is None else strength.copy()
    factors = np.empty(strength.shape[1], np.float32)
    _reweigh(regions.labels, recalled.segments, recalled.shares, floor, factors, strength)
    return regions._replace(strength=strength)


@helper
def _factor(regions: I32x2, old: I32x2, y: int, x: int, shares: F32) -> float:
    """A cell's strength counts for all its sides, so it rises only if none is inside a segment."""
    height, width = old.shape
    own, smallest, crosses, is_inner = old[y, x], shares[old[y, x]], False, False
    for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        near = min(max(y + down, 0), height - 1), min(max(x + across, 0), width - 1)
        if old[near] == 0:
            return 1.0
        smallest = min(smallest, shares[old[near]])
        crosses |= old[near] != own
        is_inner |= (old[near] == own) & (regions[near] != regions[y, x])
    if not crosses:
        return _INSIDE if own else 1.0
    return 1.0 if is_inner or not own else 1 + (_ACROSS - 1) * min(smallest / _HELD_FULLY, 1.0)


@kernel
def _reweigh(
    regions: I32x2, old: I32x2, shares: F32, floor: float, factors: F32, strength: F32x2
) -> None:
    offset, inner = np.float32(floor), factors[1:]
    for y in range(len(old)):
        row, above, below = old[y], old[max(y - 1, 0)], old[min(y + 1, len(old) - 1)]
        own, right, up, down = row[1:], row[2:], above[1:], below[1:]
        for x in range(right.size):  # most cells are well inside a segment, and this vectorises
            differs = (
                (own[x] ^ row[x]) | (own[x] ^ right[x]) | (own[x] ^ up[x]) | (own[x] ^ down[x])
            )
            inner[x] = np.float32(_INSIDE) if (differs == 0) & (own[x] > 0) else np.float32(0)
        factors[0] = factors[-1] = 0
        for x in range(row.size):
            if factors[x] == 0:
                factors[x] = _factor(regions, old, y, x, shares)
        target = strength[y]
        for x in range(row.size):
            target[x] = (target[x] + offset) * factors[x] - offset
