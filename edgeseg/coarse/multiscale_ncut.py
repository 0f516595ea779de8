"""The multiscale normalized cut (Cour, Bénézit and Shi, 2005)."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from edgeseg.coarse._affinity import PixelGraph, contour_graph, degrees, half_disc, most_offsets
from edgeseg.coarse._eigenvectors import Spectrum, smallest_eigenpairs
from edgeseg.coarse._normalized_cut import NormalizedCut
from edgeseg.coarse.method import Linkage
from edgeseg.cost import Cost, Shape
from edgeseg.native import kernel
from edgeseg.native.arrays import F32, I32, Array

_STEP = 3  # a node stands for 3×3 nodes of the layer below
_TOP_NODES = 600
_RADII = (2, 3, 4)  # in a layer's own nodes; higher layers keep the last
_GAIN = 9.0  # a link weighs as much as the nodes below that it stands for
_FLOOR = 1e-4


@dataclass(frozen=True)
class MultiscaleNCut(NormalizedCut):
    """Cuts a pyramid of graphs at once: short links between pixels, long ones between blocks.

    Each block is held to the mean of its 3×3 children, so all layers are cut in the same places.
    The settings are those of `NCut`, without its radius.
    """

    name: ClassVar[str] = "multiscale-ncut"
    useful_pixels: ClassVar[int] = 25_000
    least_pixels: ClassVar[int] = 9_000
    linkage: ClassVar[Linkage] = Linkage(
        cut=2.6, histogram=0.85, histogram_floor=0.004, size=0.6, contact=0.5
    )

    def spectrum(self, contours: Array, colours: Array, zoom: float, count: int) -> Spectrum:
        layers = pyramid(contours, colours)
        return smallest_eigenpairs(layers, count, CrossScaleConstraint(layers))

    def cost(self, shape: Shape) -> Cost:
        sizes = [math.prod(each) for each in _layer_shapes(shape)]
        links = sum(size * most_offsets(_radius(level)) for level, size in enumerate(sizes))
        return self._cost(sizes[0], sum(sizes), links + 8 * sum(sizes), 1.4e-6 * sizes[0])


def pyramid(contours: Array, colours: Array) -> list[PixelGraph]:
    """The graph of each layer, from the pixels up."""
    layers = []
    for level in range(len(_layer_shapes(contours.shape))):
        offsets, gain = half_disc(_radius(level), _radius(level)), _GAIN**level
        layer = contour_graph(contours, offsets, _FLOOR, colours, _STEP**level)
        layers.append(layer._replace(weights=layer.weights * gain, spread=layer.spread * gain))
    return layers


class CrossScaleConstraint:
    """Moves a vector to the nearest one, in D's norm, where each node is its children's mean.

    This is the paper's projector. Blocks don't overlap, so the constraints form a forest, and one
    pass up and one down solve them exactly with no factorisation.
    """

    def __init__(self, layers: list[PixelGraph]) -> None:
        degree = degrees(layers).astype(np.float64)
        stiffness = degree.copy()  # of a node together with everything below it
        self.own_share = np.ones(degree.size, np.float32)
        parents, up, down, start = [], [], [], 0
        for below, above in pairwise(layers):
            rows, columns = np.indices(below.shape).reshape(2, -1) // _STEP
            parent, end = rows * above.shape[1] + columns, start + rows.size
            give = 1 / stiffness[start:end]
            children, total_give = np.bincount(parent), np.bincount(parent, give)
            blocks = slice(end, end + children.size)
            stiffness[blocks] += children**2 / total_give
            self.own_share[blocks] = degree[blocks] / stiffness[blocks]
            parents += [end + parent]
            up += [1 / children[parent]]
            down += [give * (children / total_give)[parent]]
            start = end
        self.parents = np.concatenate([[], *parents]).astype(np.int32)
        self.up, self.down = (np.concatenate([[], *each]).astype(np.float32) for each in (up, down))
        self.means = np.empty(degree.size, np.float32)
        self.pixels = math.prod(layers[0].shape)

    def __call__(self, vector: Array) -> None:
        _project(self.parents, self.pixels, self.own_share, self.up, self.down, self.means, vector)


def _layer_shapes(shape: Shape) -> list[Shape]:
    shapes = [shape]
    while math.prod(shapes[-1]) > _TOP_NODES:
        shapes.append((-(-shapes[-1][0] // _STEP), -(-shapes[-1][1] // _STEP)))
    return shapes


def _radius(level: int) -> int:
    return _RADII[min(level, len(_RADII) - 1)]


@kernel
def _project(
    parents: I32, pixels: int, own_share: F32, up: F32, down: F32, means: F32, vector: F32
) -> None:
    """Up: each block settles between its value and its children's mean. Down: they follow it."""
    for node in range(pixels, vector.size):
        means[node] = 0
    for node in range(vector.size):
        if node >= pixels:
            vector[node] = means[node] + own_share[node] * (vector[node] - means[node])
        if node < parents.size:
            means[np.uint32(parents[node])] += up[node] * vector[node]
    for node in range(parents.size - 1, -1, -1):
        parent = np.uint32(parents[node])
        vector[node] += down[node] * (vector[parent] - means[parent])
