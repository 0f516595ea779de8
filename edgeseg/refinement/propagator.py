"""The Kruskal propagator: Algorithm 1 of the downsampling paper, without its virtual nodes.

The paper ties every certain pixel to a virtual node that stands for its label. Here the label
sits in the root's entry of the union-find instead, which gives the same forest.
"""

from edgeseg.native import helper
from edgeseg.native.arrays import I32
from edgeseg.native.casts import signed, unsigned
from edgeseg.structures.union_find import find

UNLABELLED = -1


@helper
def seed(label: int) -> int:
    """The union-find entry of a certain node."""
    return UNLABELLED - label


@helper
def label_of(parent: I32, node: int) -> int:
    """The label that has reached a node, or 0."""
    return UNLABELLED - parent[find(parent, node)]


@helper
def join(parent: I32, first: int, second: int) -> None:
    """Take the next lightest edge, unless both of its ends already have a label."""
    one, other = find(parent, first), find(parent, second)
    own, others = parent[unsigned(one)], parent[unsigned(other)]
    # A free root goes under a labelled one, or else the later under the earlier. The choices are
    # masks because a store that changes nothing is cheaper than a branch that can't be predicted.
    free = other + ((one - other) & ((((others - own) << 32) + other - one) >> 63))
    entry = max(own, others)
    is_taken = -signed((entry == UNLABELLED) & (one != other))
    parent[unsigned(free)] = entry + ((one + other - free - entry) & is_taken)
