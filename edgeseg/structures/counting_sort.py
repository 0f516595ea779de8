"""A stable sort of small integer keys in linear time."""

from edgeseg.native import helper
from edgeseg.native.arrays import U16, U32


@helper
def counting_sort(keys: U16, counts: U32, order: U32) -> int:
    """Fill `order` with the positions of `keys`, smallest key first, and return how many.

    `counts` is scratch with one entry for each key value. Larger keys are left out.
    """
    levels = counts.size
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
