"""Builds the merge tree by joining the cheapest pair of neighbours, again and again.

A join changes the price of every edge around it. Repricing them all would be quadratic for a
background with many neighbours, so an edge is repriced only when it comes to the top of the heap.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgeseg.coarse.method import Linkage
from edgeseg.merge.appearance import FEATURES, Pricing, Small, describe, price
from edgeseg.merge.scale import at_tuned_scale
from edgeseg.merge.tree import Tree
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, I64, Array, F32x2
from edgeseg.structures import region_graph as graphs
from edgeseg.structures.heap import entry, item_of, pop, push

_TOLERANCE = 1.02  # an edge whose price rose by less than this keeps its turn
_NONE = -1
Bias = Callable[[Array], Array]  # from (n, 2) neighbouring regions to a factor on each one's price


class _Lists(NamedTuple):
    """Edge e has the ends 2e and 2e + 1, and each region has a linked list of its ends.

    An edge that is gone has length 0, and leaves the lists when they are walked.
    """

    owner: I32  # each end's region
    first_end: I32
    next_end: I32
    degree: I32


class _Queue(NamedTuple):
    queued_at: F32  # each edge's price when it last took its place
    heap: I64


def memory_bytes(regions: int, pixels: int) -> int:
    """The workspace of `agglomerate`."""
    edges = graphs.max_edges(regions, pixels)
    return graphs.memory_bytes(regions, pixels) + (4 * FEATURES + 32) * regions + 28 * edges


def agglomerate(
    lab: Array,
    labels: Array,
    count: int,
    strength: Array | None,
    linkage: Linkage,
    bias: Bias | None = None,
    small: Small = Small(),  # noqa: B008
) -> Tree:
    """The tree over int32 `labels` in 0..count-1, where -1 belongs to no region."""
    reach, cut = 1, linkage.cut
    if strength is None:
        strength, reach, factor = at_tuned_scale(lab)
        lab, cut = strength, cut * factor
    graph = graphs.region_graph(labels, count, strength, reach)
    if bias:
        floors = np.float32(linkage.boundary_floor) * graph.length
        graph.strength[:] = (graph.strength + floors) * bias(graph.ends) - floors
    edges = len(graph.ends)
    first_ends, next_ends = np.full(count, _NONE, np.int32), np.empty(2 * edges, np.int32)
    lists = _Lists(graph.ends.reshape(-1), first_ends, next_ends, np.zeros(count, np.int32))
    queue = _Queue(np.empty(edges, np.float32), np.empty(2 * edges, np.int64))
    features = describe(lab, labels, count, reach, linkage.dissolve_slivers)
    tree = Tree(count, np.empty((count, 2), np.int32), np.empty(count, np.float32))
    pricing = Pricing(linkage, labels.size, Small(float(small.pixels), small.cut * cut))
    made = _join_all(features, graph, lists, queue, pricing, tree)
    rising = np.maximum.accumulate(tree.heights[:made])
    return Tree(count, tree.joins[:made], rising / (rising + np.float32(cut)))


@helper
def _attach(end: int, region: int, lists: _Lists) -> None:
    lists.owner[end] = region
    lists.next_end[end], lists.first_end[region] = lists.first_end[region], end
    lists.degree[region] += 1


@helper
def _edge_between(region: int, other: int, length: I32, lists: _Lists) -> int:
    owner, first_end, next_end, _ = lists
    previous, end = _NONE, first_end[region]
    while end != _NONE:
        if length[end >> 1] > 0:
            if owner[end ^ 1] == other:
                return end >> 1
            previous = end
        elif previous == _NONE:
            first_end[region] = next_end[end]
        else:
            next_end[previous] = next_end[end]
        end = next_end[end]
    return _NONE


@kernel
def _join_all(
    features: F32x2,
    graph: graphs.RegionGraph,
    lists: _Lists,
    queue: _Queue,
    pricing: Pricing,
    tree: Tree,
) -> int:
    """Fill in the tree's joins, with their prices as heights, and return their number."""
    (_, length, strength), (owner, first_end, next_end, degree) = graph, lists
    (queued_at, heap), (_, joins, prices) = queue, tree
    for end in range(owner.size):
        _attach(end, owner[end], lists)
    queued = made = 0
    for edge in range(length.size):
        one, other = features[owner[2 * edge]], features[owner[2 * edge + 1]]
        queued_at[edge] = price(one, other, length[edge], strength[edge], pricing)
        queued = push(heap, queued, entry(queued_at[edge], edge))

    while queued:
        top = heap[0]
        queued, edge = pop(heap, queued), item_of(top)
        if length[edge] == 0 or top != entry(queued_at[edge], edge):
            continue
        gone, kept = owner[2 * edge], owner[2 * edge + 1]
        cost = price(features[gone], features[kept], length[edge], strength[edge], pricing)
        if cost > _TOLERANCE * queued_at[edge] + 1e-30:
            queued_at[edge] = cost
            queued = push(heap, queued, entry(cost, edge))
            continue

        if degree[gone] > degree[kept]:
            gone, kept = kept, gone
        joins[made, 0], joins[made, 1], prices[made] = gone, kept, cost
        made += 1
        length[edge] = 0
        degree[kept] -= 1
        for feature in range(FEATURES):
            features[kept, feature] += features[gone, feature]

        following = first_end[gone]
        while following != _NONE:
            end, following = following, next_end[following]
            edge, neighbour = end >> 1, owner[end ^ 1]
            if length[edge] == 0:
                continue
            near, far = (neighbour, kept) if degree[neighbour] < degree[kept] else (kept, neighbour)
            twin = _edge_between(near, far, length, lists)
            if twin == _NONE:
                _attach(end, kept, lists)
                continue
            length[twin] += length[edge]
            strength[twin] += strength[edge]
            length[edge] = 0
            degree[neighbour] -= 1
            if queued_at[edge] < queued_at[twin]:  # the joint edge takes the earlier turn
                queued_at[twin] = queued_at[edge]
                queued = push(heap, queued, entry(queued_at[twin], twin))
    return made
