"""Tells an 8-bit mask whose greys are shares of one object from one whose greys are labels."""

from collections.abc import Callable

import numpy as np

from edgeseg.cost import Shape
from edgeseg.native.arrays import Array
from edgeseg.source.pixels import strips

HALF = 127  # a soft mask is inside above this
_NEAR_AN_END = 32
_MANY_GREYS = 64
_ENOUGH = 200_000  # pixels with a grey among them, after which the answer stands


def is_soft(read: Callable[[slice], Array], shape: Shape) -> bool:
    """For uint8 rows. Labels cover areas, but the greys of a soft mask lie along its outline.

    Probabilities that were smoothed or enlarged have areas of every grey, and most lie at the ends.
    """
    counts, greys, level = np.zeros(256, np.int64), 0, 0
    for rows in strips(shape):
        block = read(rows)
        if (block + np.uint8(1)).max() <= 2:  # only 255, 0 and 1, as in most of any sharp mask
            counts[[0, 255]] += (
                block.size - (lit := np.count_nonzero(block)),
                lit * (block.max() > 1),
            )
        elif counts[2:255].sum() < _ENOUGH:
            counts += np.bincount(block.ravel(), minlength=256)
            own = block[:-1, :-1]
            is_grey = (own != 0) & (own != block.max())
            greys += int(np.count_nonzero(is_grey))
            level += int(
                np.count_nonzero(is_grey & (own == block[1:, :-1]) & (own == block[:-1, 1:]))
            )
        else:
            counts[[0, 255]] += np.count_nonzero(block == 0), np.count_nonzero(block == 255)
    used = np.flatnonzero(counts)
    if used.size < 4 or used[-1] <= HALF or not counts[_NEAR_AN_END : used[-1]].any():
        return False
    ends = counts[:_NEAR_AN_END].sum(), counts[-_NEAR_AN_END:].sum()
    is_mostly_ends = min(ends) > 0 and 2 * sum(ends) > counts.sum()
    is_ramp = used.size > _MANY_GREYS and is_mostly_ends and counts[1:255].max() * 4 < counts.sum()
    return bool(3 * level < greys or is_ramp)
