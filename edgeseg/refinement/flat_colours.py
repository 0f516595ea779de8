"""In a drawing, a tile has a few exact colours. Where they nearly are the answer, they are."""

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, Array, F32x2, I32x2, U32x2

_FEW = 4  # colours in a tile of a drawing


def follow(colours: Array, leans: Array) -> None:
    """Correct (tiles, side, side) leans by their (tiles, side², 4) colours."""
    tally = np.empty((3, _FEW), np.int32)
    _follow(colours.view(np.uint32)[..., 0], tally, leans.reshape(len(leans), -1))


@kernel
def _follow(colours: U32x2, tally: I32x2, leans: F32x2) -> None:
    shades, insides, totals = tally[0], tally[1], tally[2]
    for tile in range(len(leans)):
        own, count, strays, inside = leans[tile], 0, 0, 0
        for cell in range(own.size):
            at = _place_of(colours[tile, cell], shades, count)
            if at == _FEW:
                strays = own.size
                break
            if at == count:
                shades[at], insides[at], totals[at] = colours[tile, cell] & 0xFFFFFF, 0, 0
                count += 1
            insides[at] += own[cell] > 0
            totals[at] += 1
        for at in range(count):
            strays += min(insides[at], totals[at] - insides[at])
            inside += 2 * insides[at] > totals[at]
        if 0 < inside < count and 8 * strays <= own.size:
            for cell in range(own.size):
                at = _place_of(colours[tile, cell], shades, count)
                own[cell] = 1 if 2 * insides[at] > totals[at] else -1


@helper
def _place_of(colour: int, shades: I32, count: int) -> int:
    at = 0
    while at < count and shades[at] != colour & 0xFFFFFF:
        at += 1
    return at
