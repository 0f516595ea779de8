"""How far each basin lies from some others: across boundaries, and up the merge tree."""

from typing import NamedTuple

import numpy as np

from edgeseg.merge.tree import Tree
from edgeseg.native import kernel
from edgeseg.native.arrays import F32, I32, I64, Array, F32x2
from edgeseg.structures.heap import entry, item_of, pop, push
from edgeseg.structures.region_graph import RegionGraph

FAR = 3.0


class Roads(NamedTuple):
    """Node n has the roads first[n]..first[n + 1]."""

    first: I32
    ends: I32
    tolls: F32x2  # a row for each way to measure

    @classmethod
    def of(cls, graph: RegionGraph, majors: Array, colours: Array) -> Roads:
        """A toll is for any boundary, for a strong and major one, or for a change of colour."""
        strength, major = graph.strength / graph.length, majors / graph.length
        step = np.linalg.norm(colours[graph.ends[:, 0]] - colours[graph.ends[:, 1]], axis=1)
        tolls = [strength**2 + 2e-3, 2 * (strength * major) ** 2 + 1e-4, step / 250 + 1e-3]
        starts = graph.ends.ravel()
        order = starts.argsort(kind="stable")
        first = starts[order].searchsorted(np.arange(len(colours) + 1)).astype(np.int32)
        return cls(first, starts[order ^ 1], np.array(tolls, np.float32).take(order >> 1, axis=1))

    def distances(self, seeds: Array) -> Array:
        """(ways, nodes): the root of the least sum of tolls from any seed, up to `FAR`."""
        found = np.full((len(self.tolls), self.first.size - 1), FAR**2, np.float32)
        found[:, seeds] = 0
        _travel(self, np.empty(self.ends.size + self.first.size, np.int64), found)
        return np.sqrt(found)


def meetings(tree: Tree, areas: Array, seeds: Array) -> Array:
    """(2, leaves): the height of each leaf's first join with a seed, and the root of its area."""
    if not seeds.size:
        return np.ones((2, tree.leaves), np.float32)
    seeded, met = np.zeros(tree.leaves, np.int32), np.zeros((2, tree.leaves), np.float32)
    seeded[seeds] = 1
    _meet(tree, areas.copy(), seeded, np.empty((len(tree.joins), 2), np.float32), met)
    return met


@kernel
def _travel(roads: Roads, heap: I64, distances: F32x2) -> None:
    """Dijkstra's algorithm, from the nodes at distance 0."""
    for way in range(len(distances)):
        found, tolls, queued = distances[way], roads.tolls[way], 0
        for node in range(found.size):
            if found[node] == 0:
                queued = push(heap, queued, entry(0, node))
        while queued:
            top = heap[0]
            queued, node = pop(heap, queued), item_of(top)
            if top == entry(found[node], node):
                for road in range(roads.first[node], roads.first[node + 1]):
                    end, distance = roads.ends[road], found[node] + tolls[road]
                    if distance < found[end]:
                        found[end], queued = distance, push(heap, queued, entry(distance, end))


@kernel
def _meet(tree: Tree, areas: F32, seeded: I32, newcomers: F32x2, met: F32x2) -> None:
    """Up the tree, note each side that meets a seed. Down again, tell its leaves."""
    for join in range(len(tree.joins)):
        gone, kept = tree.joins[join, 0], tree.joins[join, 1]
        areas[kept] += areas[gone]
        newcomers[join, 0] = np.sqrt(areas[kept]) * (seeded[kept] > seeded[gone])
        newcomers[join, 1] = np.sqrt(areas[kept]) * (seeded[gone] > seeded[kept])
        seeded[kept] |= seeded[gone]
    for join in range(len(tree.joins) - 1, -1, -1):
        gone, kept = tree.joins[join, 0], tree.joins[join, 1]
        met[0, gone], met[1, gone] = met[0, kept], met[1, kept]
        for side in range(2):
            if newcomers[join, side]:
                leaf = tree.joins[join, side]
                met[0, leaf], met[1, leaf] = tree.heights[join], newcomers[join, side]
