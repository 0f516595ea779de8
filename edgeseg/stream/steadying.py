"""Hysteresis for the merge stage: a frame keeps the last one's segments unless it has good reason.

Many joins cost about as much as the cut allows, so noise alone would flip them in every frame.
"""

import numpy as np

from edgeseg.coarse.method import Regions, WorkingImage
from edgeseg.merge.hierarchy import GRADIENT_WEIGHTS
from edgeseg.native import kernel
from edgeseg.native.arrays import Array, F32x2, I32x2
from edgeseg.structures.colour import gradient

HOLD = 3.0  # a join across an old boundary costs this many times more, and one inside that less


def steadied(regions: Regions, image: WorkingImage, recalled: Array, floor: float) -> Regions:
    """The regions with their boundaries reweighed by `recalled`, each cell's old segment or 0.

    `floor` is what the linkage adds to a strength, and is reweighed with it.
    """
    strength = regions.strength
    strength = gradient(image.lab, GRADIENT_WEIGHTS) if strength is None else strength.copy()
    _reweigh(np.pad(recalled, 1, "edge"), floor, HOLD, strength)
    return regions._replace(strength=strength)


@kernel
def _reweigh(padded: I32x2, floor: float, hold: float, strength: F32x2) -> None:
    offset, more, less = np.float32(floor), np.float32(hold), np.float32(1 / hold)
    for y in range(len(strength)):
        row, own = strength[y], padded[y + 1, 1:]
        above, below = padded[y, 1:], padded[y + 2, 1:]
        left, right = padded[y + 1], padded[y + 1, 2:]
        for x in range(row.size):
            lowest = min(own[x], above[x], below[x], left[x], right[x])
            highest = max(own[x], above[x], below[x], left[x], right[x])
            factor = np.float32(1) if lowest == 0 else (less if lowest == highest else more)
            row[x] = (row[x] + offset) * factor - offset
