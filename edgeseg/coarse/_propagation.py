"""Multi-level label propagation on a graph whose vertices are numbered in order of traversal."""

import math
from collections.abc import Iterator

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import I32, Array, F64x2, I32x2
from edgeseg.structures.components import number_sets
from edgeseg.structures.union_find import find, unite

SIGMA = 0.5  # of the Gaussian similarity


def propagate(descriptors: Array, edges: Array, threshold: float) -> Iterator[Array]:
    """Yield each vertex's group at every level, from one group a vertex until nothing joins.

    Groups are connected, and numbered in the order of their first vertices.
    """
    # exp(−d² / 2σ²) ≥ threshold, solved for d².
    reach = -2 * SIGMA**2 * math.log(threshold) if threshold > 0 else math.inf
    groups, edges = np.arange(len(descriptors), dtype=np.int32), edges.copy()
    next_link = np.empty(edges.size, np.int32)
    while True:
        yield groups
        count = len(descriptors)
        first_link, last_asker, parent = np.full((3, count), -1, np.int32)
        labels, votes = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
        _link_similar(descriptors, edges, reach, first_link, next_link)
        _vote(edges.reshape(-1), first_link, next_link, last_asker, votes, labels)
        remaining = _number_groups(edges, parent, labels)
        if remaining == count:
            return
        sums = np.zeros((remaining, descriptors.shape[1]))
        edges = edges[: _contract(labels, descriptors, sums, edges)]
        sums /= np.bincount(labels)[:, None]
        groups, descriptors = labels[groups], sums


@kernel
def _link_similar(
    descriptors: F64x2, edges: I32x2, reach: float, first_link: I32, next_link: I32
) -> None:
    """List each vertex's similar neighbours. A link is the neighbour's place in flat `edges`."""
    for edge in range(edges.shape[0]):
        first, second = descriptors[edges[edge, 0]], descriptors[edges[edge, 1]]
        squared_distance = 0.0
        for axis in range(first.size):
            squared_distance += (first[axis] - second[axis]) ** 2
        if squared_distance <= reach:
            for end in range(2):
                vertex, link = edges[edge, end], 2 * edge + 1 - end
                next_link[link], first_link[vertex] = first_link[vertex], link


@kernel
def _vote(
    ends: I32, first_link: I32, next_link: I32, last_asker: I32, votes: I32, labels: I32
) -> None:
    """Give each vertex in turn its similar neighbours' commonest label, the lowest in a tie."""
    for vertex in range(labels.size):
        link, most = first_link[vertex], 0
        while link >= 0:
            neighbour, link = ends[link], next_link[link]
            if last_asker[neighbour] != vertex:  # contraction leaves parallel edges
                last_asker[neighbour], label = vertex, labels[neighbour]
                votes[label] += 1
                if votes[label] > most or (votes[label] == most and label < labels[vertex]):
                    labels[vertex], most = label, votes[label]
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
def _contract(groups: I32, descriptors: F64x2, sums: F64x2, edges: I32x2) -> int:
    """Sum each group's descriptors, keep the edges between groups, and return how many."""
    for vertex in range(groups.size):
        for axis in range(sums.shape[1]):
            sums[groups[vertex], axis] += descriptors[vertex, axis]
    kept = 0
    for edge in range(edges.shape[0]):
        first, second = groups[edges[edge, 0]], groups[edges[edge, 1]]
        edges[kept, 0], edges[kept, 1] = first, second
        kept += first != second
    return kept
