"""Graphs that join each pixel to those in a disc round it, weighted by intervening contours."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Shape
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I64, Array, F32x2

_CHUNK = 2048  # nodes whose sums stay in the first-level cache while the diagonals go by


class PixelGraph(NamedTuple):
    """A symmetric matrix stored by diagonals: `weights[k, i]` joins nodes i and i + `shifts[k]`."""

    shape: Shape
    shifts: Array  # int64, all positive
    weights: Array  # (shifts, nodes) float32; 0 where the link would leave the picture
    spread: float  # the sum over links of weight × squared length in pixels


def add_product(layers: Sequence[PixelGraph], vector: Array, total: Array) -> None:
    """Add W times float32 `vector` to `total`. W has one block for each layer, in order."""
    start = 0
    for layer in layers:
        end = start + layer.weights.shape[1]
        _add_product(layer.shifts, layer.weights, vector[start:end], total[start:end])
        start = end


def degrees(layers: Sequence[PixelGraph]) -> Array:
    """The sum of each node's weights."""
    total = np.zeros(sum(layer.weights.shape[1] for layer in layers), np.float32)
    add_product(layers, np.ones_like(total), total)
    return total


def half_disc(radius: float, rings: int) -> Array:
    """The (dy, dx) within `radius` that follow (0, 0) in raster order; always the nearest four.

    A disc of more than `rings` pixels is sampled, so that work per pixel doesn't grow with λ.
    """
    spacing = max(radius / rings, 1)
    lattice = np.mgrid[-rings : rings + 1, -rings : rings + 1].reshape(2, -1).T
    inside = lattice[np.hypot(*lattice.T) * spacing <= radius + 1e-6]
    offsets = {(round(dy * spacing), round(dx * spacing)) for dy, dx in inside.tolist()}
    offsets |= {(0, 1), (1, -1), (1, 0), (1, 1)}
    return np.array(sorted(offset for offset in offsets if offset > (0, 0)))


def most_offsets(rings: int) -> int:
    """The most offsets that `half_disc` returns, whatever the radius."""
    return len(half_disc(rings, rings)) + 4


def contour_graph(
    contours: Array, offsets: Array, floor: float, colours: Array | None = None, spacing: int = 1
) -> PixelGraph:
    """Link the centres of `spacing`-pixel squares that lie `offsets` apart.

    A weight is exp(−the strongest contour on the line − the squared distance of the squares' mean
    `colours`) + `floor`. The floor keeps the graph in one piece, and stops specks that are ringed
    by contours from taking all the eigenvectors.
    """
    block_height, block_width = (min(spacing, side) for side in contours.shape)
    padding = [(0, -contours.shape[0] % block_height), (0, -contours.shape[1] % block_width)]
    padded = np.pad(contours, padding, "edge")
    height, width = padded.shape[0] // block_height, padded.shape[1] // block_width
    if colours is not None:
        colours = np.pad(colours, [(0, 0), *padding], "edge")
        colours = colours.reshape(-1, height, block_height, width, block_width).mean((2, 4))
    offsets = offsets[(offsets[:, 0] < height) & (abs(offsets[:, 1]) < width)]
    weights = np.zeros((len(offsets), height, width), np.float32)
    for plane, (dy, dx) in zip(weights, offsets.tolist(), strict=True):
        rows, columns, left = height - dy, width - abs(dx), max(-dx, 0)
        starts = np.s_[..., :rows, left : left + columns]
        distance = np.zeros((rows, columns), np.float32)
        steps = spacing * max(dy, abs(dx))
        for step in range(steps + 1):
            y = block_height // 2 + math.floor(spacing * dy * step / steps + 0.5)
            x = block_width // 2 + math.floor(spacing * dx * step / steps + 0.5) + spacing * left
            np.maximum(distance, padded[y::spacing, x::spacing][:rows, :columns], out=distance)
        if colours is not None:
            ends = colours[:, dy:, left + dx : left + dx + columns]
            distance += np.square(colours[starts] - ends).sum(0)
        plane[starts] = np.exp(-np.minimum(distance, 40)) + floor  # denormal floats are slow
    shifts = (offsets[:, 0] * width + offsets[:, 1]).astype(np.int64)
    spread = spacing**2 * (weights.sum((1, 2)) * np.square(offsets).sum(1)).sum()
    return PixelGraph((height, width), shifts, weights.reshape(-1, height * width), float(spread))


@helper
def _add_products(total: F32, weights: F32, vector: F32) -> None:
    for node in range(weights.size):
        total[node] += weights[node] * vector[node]


@kernel
def _add_product(shifts: I64, weights: F32x2, vector: F32, total: F32) -> None:
    for start in range(0, vector.size, _CHUNK):
        for diagonal in range(shifts.size):
            beyond = start + shifts[diagonal]
            links = weights[diagonal, start:][: max(min(_CHUNK, vector.size - beyond), 0)]
            _add_products(total[start:], links, vector[beyond:])
            _add_products(total[beyond:], links, vector[start:])
