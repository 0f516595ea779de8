"""Multi-level label propagation on a graph whose vertices are numbered in order of traversal."""

import math
from collections.abc import Iterator

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, Array, F64x2, I32x2
from edgeseg.structures.components import number_sets
from edgeseg.structures.union_find import find, unite

SIGMA = 0.5  # of the Gaussian similarity


def propagate(descriptors: Array, edges: Array, threshold: float) -> Iterator[Array]:
    """Yield each vertex's group at every level, from one group a vertex until nothing joins.

    Groups are connected, and numbered in the order of their first vertices. A group's descriptor
    is the mean over its vertices of the first level.
    """
    # exp(−d² / 2σ²) ≥ threshold, solved for d².
    reach = -2 * SIGMA**2 * math.log(threshold) if threshold > 0 else math.inf
    groups = np.arange(len(descriptors), dtype=np.int32)
    next_link = np.empty(edges.size, np.int32)
    means = descriptors
    while True:
        yield groups
        count = len(means)
        first_link, last_asker, parent = np.full((3, count), -1, np.int32)
        labels, votes = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
        _link_similar(means, edges, reach, first_link, next_link)
        _vote(means, edges.reshape(-1), first_link, next_link, last_asker, votes, labels)
        remaining = _number_groups(edges, parent, labels)
        if remaining == count:
            return
        groups, edges = labels[groups], labels.take(edges)
        edges = edges.compress(edges[:, 0] != edges[:, 1], axis=0)
        means = np.zeros((remaining, descriptors.shape[1]))
        _sum_by_group(groups, descriptors, means)
        means /= np.bincount(groups)[:, None]


@helper
def _squared_distance(descriptors: F64x2, first: int, second: int) -> float:
    total = 0.0
    for axis in range(descriptors.shape[1]):
        total += (descriptors[first, axis] - descriptors[second, axis]) ** 2
    return total


@kernel
def _link_similar(
    descriptors: F64x2, edges: I32x2, reach: float, first_link: I32, next_link: I32
) -> None:
    """List each vertex's similar neighbours. A link is the neighbour's place in flat `edges`."""
    for edge in range(edges.shape[0]):
        if _squared_distance(descriptors, edges[edge, 0], edges[edge, 1]) <= reach:
            for end in range(2):
                vertex, link = edges[edge, end], 2 * edge + 1 - end
                next_link[link], first_link[vertex] = first_link[vertex], link


@kernel
def _vote(
    descriptors: F64x2,
    ends: I32,
    first_link: I32,
    next_link: I32,
    last_asker: I32,
    votes: I32,
    labels: I32,
) -> None:
    """Give each vertex in turn the commonest label among its similar neighbours.

    A tie goes to the label that began at the most similar vertex, and then to the lowest.
    """
    for vertex in range(labels.size):
        link, best = first_link[vertex], (0, 0.0, 0)
        while link >= 0:
            neighbour, link = ends[link], next_link[link]
            if last_asker[neighbour] != vertex:  # contraction leaves parallel edges
                last_asker[neighbour], label = vertex, labels[neighbour]
                votes[label] += 1
                claim = (-votes[label], _squared_distance(descriptors, vertex, label), label)
                if claim < best:
                    labels[vertex], best = label, claim
        link = first_link[vertex]
        while link >= 0:
            votes[labels[ends[link]]], link = 0, next_link[link]


@kernel
def _number_groups(edges: I32x2, parent: I32, labels: I32) -> int:
    """Renumber `labels` by connected group, and return the number of groups."""
    for edge in range(edges.shape[0]):
        if labels[edges[edge, 0]] == labels[edges[edge, 1]]:
            first, second = find(parent, edges[edge, 0]), find(parent, edges[edge, 1])
            if first != second:
                unite(parent, first, second)
    return number_sets(parent, labels)


@kernel
def _sum_by_group(groups: I32, descriptors: F64x2, sums: F64x2) -> None:
    for vertex in range(groups.size):
        for axis in range(sums.shape[1]):
            sums[groups[vertex], axis] += descriptors[vertex, axis]
