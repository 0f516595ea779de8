"""Refinement as the downsampling paper has it: one step, one graph, luminance weights."""

import math

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native import kernel
from edgeseg.native.arrays import I32, U16, Array, LabelMap, U8x2
from edgeseg.native.casts import signed
from edgeseg.refinement.nearest import enlarge
from edgeseg.refinement.propagator import UNLABELLED, join, label_of, seed
from edgeseg.refinement.refiner import Refiner
from edgeseg.source.header import Header, Picture
from edgeseg.source.pixels import nearest_indices, strip_pixels, strips
from edgeseg.structures.counting_sort import Sorting, counting_sort

_GAUSSIAN_WIDTH = 0.265  # the paper's c: the anti-aliasing filter's σ, in coarse pixels
_TRANSITION_SIGMAS = 2  # its k
# Equation 7, rounded up to whole coarse pixels: ±2, which contains equation 5's tighter interval.
HALF_WIDTH = math.ceil(_TRANSITION_SIGMAS * _GAUSSIAN_WIDTH + 1)
_FORWARD = ((0, 1), (1, -1), (1, 0), (1, 1))  # with their opposites, the eight neighbours
_NO_EDGE = 0xFFFF


class Paper(Refiner):
    """Algorithm 1. A segment that is thinner than the band may vanish."""

    name, loses_segments = "paper", True

    def cost(self, header: Header, coarse: Shape) -> Cost:
        """The band may cover the whole picture."""
        pixels = header.shape[0] * header.shape[1]
        memory = 30 * pixels + 24 * strip_pixels(header.shape) + header.reading_bytes
        return Cost(memory + 12 * coarse[0] * coarse[1] + 32 * sum(header.shape), 22e-9 * pixels)

    def uncertain(self, coarse: Array, shape: Shape) -> Array:
        """The coarse pixels that have another label within ±2, diagonals included."""
        padded = np.pad(coarse, HALF_WIDTH, mode="edge")
        uncertain = np.zeros(coarse.shape, bool)
        for down, across in np.ndindex(2 * HALF_WIDTH + 1, 2 * HALF_WIDTH + 1):
            uncertain |= padded[down:, across:][: coarse.shape[0], : coarse.shape[1]] != coarse
        return uncertain

    def fill(self, picture: Picture, coarse: Array, labels: Array) -> None:
        enlarge(coarse, labels)
        cells = self.uncertain(coarse, labels.shape)
        if cells.all() or coarse.shape == labels.shape:
            return  # no label is certain enough to spread, or none is in doubt
        rows, columns = map(nearest_indices, coarse.shape, labels.shape, strict=True)
        uncertain = cells.take(columns, axis=1).take(rows, axis=0)
        luminance = np.empty(labels.shape, np.uint8)
        for strip in strips(picture.pixels.shape):
            luminance[strip] = _luminance(picture.pixels.read(strip))
            if picture.mask:
                luminance[strip] *= picture.mask.read(strip)
        propagate(luminance, uncertain, labels)


def propagate(luminance: Array, uncertain: Array, labels: Array) -> None:
    """Algorithm 1, in place on `labels`. Edges of equal weight are taken in raster order."""
    weights, parent = np.full(4 * labels.size, _NO_EDGE, np.uint16), np.empty(labels.size, np.int32)
    sorting = Sorting.empty(256, weights.size)
    _propagate(luminance, uncertain.view(np.uint8), weights, sorting, parent, labels)


def _luminance(rgb: Array) -> Array:
    """BT.601, rounded."""
    total = np.full(rgb.shape[:2], 500, np.uint32)
    for channel, weight in enumerate((299, 587, 114)):
        total += np.multiply(rgb[..., channel], weight, dtype=np.uint32)
    return total // 1000


@kernel
def _propagate(
    luminance: U8x2, uncertain: U8x2, weights: U16, sorting: Sorting, parent: I32, labels: LabelMap
) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            pixel = y * width + x
            parent[pixel] = UNLABELLED if uncertain[y, x] else seed(labels[y, x])
            for direction in range(4):
                other_y, other_x = y + _FORWARD[direction][0], x + _FORWARD[direction][1]
                in_range = other_y < height and 0 <= other_x < width
                if in_range and (uncertain[y, x] or uncertain[other_y, other_x]):
                    difference = signed(luminance[y, x]) - signed(luminance[other_y, other_x])
                    weights[4 * pixel + direction] = abs(difference)
    for rank in range(counting_sort(weights, sorting)):
        edge = signed(sorting.order[rank])
        pixel, (down, across) = edge >> 2, _FORWARD[edge & 3]
        join(parent, pixel, pixel + down * width + across)
    for y in range(height):
        for x in range(width):
            if uncertain[y, x]:
                labels[y, x] = label_of(parent, y * width + x)
