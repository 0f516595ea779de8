"""Disjoint sets in one int32 array.

An entry is its node's parent. A root's entry is negative, and is the caller's to use: minus the
size of the set for `unite`, a label for the propagator. Start with every entry at -1.
"""

from edgeseg.native import helper
from edgeseg.native.arrays import I32
from edgeseg.native.casts import unsigned


@helper
def _above(parent: I32, node: int) -> int:
    """A node's parent, or the node itself if it is a root, without a branch."""
    entry = parent[unsigned(node)]
    return entry + ((node - entry) & (entry >> 31))


@helper
def find(parent: I32, node: int) -> int:
    """The root of `node`. Most paths are short; a longer one is made shorter on the way."""
    grandparent = _above(parent, _above(parent, node))
    while parent[unsigned(grandparent)] >= 0:
        further = _above(parent, _above(parent, grandparent))
        parent[unsigned(node)] = further
        node, grandparent = grandparent, further
    return grandparent


@helper
def unite(parent: I32, first: int, second: int) -> int:
    """Join two distinct roots, adding their sizes, and return the root that remains."""
    first_is_larger = parent[first] <= parent[second]
    larger = first if first_is_larger else second
    smaller = first + second - larger
    parent[larger] += parent[smaller]
    parent[smaller] = larger
    return larger
