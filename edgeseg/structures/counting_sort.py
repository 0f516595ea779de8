"""A stable sort of small integer keys in linear time."""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper
from edgeseg.native.arrays import U16, U32


class Sorting(NamedTuple):
    """The buffers of a sort."""

    counts: U32  # one for each key value
    order: U32  # one for each key

    @classmethod
    def empty(cls, levels: int, keys: int) -> Sorting:
        return cls(np.empty(levels, np.uint32), np.empty(keys, np.uint32))


@helper
def counting_sort(keys: U16, sorting: Sorting) -> int:
    """Fill `order` with the positions of `keys`, smallest key first, and return how many.

    Keys past the last level are left out.
    """
    (counts, order), levels = sorting, sorting.counts.size
    for key in range(levels):
        counts[key] = 0
    for position in range(keys.size):
        if keys[position] < levels:
            counts[keys[position]] += 1
    total = 0
    for key in range(levels):
        count = counts[key]
        counts[key] = total
        total += count
    for position in range(keys.size):
        key = keys[position]
        if key < levels:
            order[counts[key]] = position
            counts[key] += 1
    return total
