"""Disjoint sets in one int32 array.

An entry is its node's parent. A root's entry is negative, and is the caller's to use: minus the
size of the set for `unite`, a label for the propagator. Start with every entry at -1.
"""

from edgeseg.native import helper
from edgeseg.native.arrays import I32


@helper
def find(parent: I32, node: int) -> int:
    """The root of `node`. Points each node on the way at its grandparent."""
    above = parent[node]
    while above >= 0:
        next_above = parent[above]
        if next_above >= 0:
            parent[node] = next_above
        node, above = above, next_above
    return node


@helper
def unite(parent: I32, first: int, second: int) -> int:
    """Join two distinct roots, adding their sizes, and return the root that remains."""
    first_is_larger = parent[first] <= parent[second]
    larger = first if first_is_larger else second
    smaller = first + second - larger
    parent[larger] += parent[smaller]
    parent[smaller] = larger
    return larger
