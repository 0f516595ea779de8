"""A binary min-heap of int64 entries, each a priority and an item packed by `entry`.

Equal priorities leave in the order of their items, so results are deterministic. The caller keeps
the heap's size, and sizes the array for the most entries that it can hold at once.
"""

import numpy as np

from edgeseg.native import helper
from edgeseg.native.arrays import I64
from edgeseg.native.casts import signed


@helper
def entry(priority: float, item: int) -> int:
    """Pack a priority of at least 0 and an item below 2³². Such floats order as their bits do."""
    return (signed(np.float32(priority).view(np.int32)) << 32) | item


@helper
def item_of(packed: int) -> int:
    """The item of an entry."""
    return packed & 0xFFFFFFFF


@helper
def push(heap: I64, size: int, packed: int) -> int:
    """Add an entry and return the new size."""
    hole = size
    while hole > 0 and heap[(hole - 1) >> 1] > packed:
        heap[hole] = heap[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap[hole] = packed
    return size + 1


@helper
def pop(heap: I64, size: int) -> int:
    """Remove the smallest entry, which is `heap[0]`, and return the new size."""
    size -= 1
    hole, child = 0, 1
    # Sinking the hole to a leaf takes no unpredictable branch; the last entry then rises from it.
    while child < size:
        child += heap[child + 1] < heap[child]
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    if hole < size:
        push(heap, hole, heap[size])
    return size
