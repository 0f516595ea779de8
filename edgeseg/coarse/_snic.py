"""SNIC superpixels (Achanta and Süsstrunk, 2017): regions grow from a grid, nearest pixel first.

Distances are rounded to ranks about 4% apart, so that the queue is one stack for each rank and a
pixel costs constant time. A binary heap takes three times as long.
"""

from typing import Any, NamedTuple

import numpy as np

from edgeseg.cost import Shape
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, U8, Array, F32x2, I32x2

COMPACTNESS = 10  # the Lab distance that weighs as much as one superpixel side
_TAKEN, _SEED, _FARTHEST, _UNSEEN = 0, 1, 254, 255  # ranks


class _Queue(NamedTuple):
    """A stack of pixels for each rank."""

    tops: I32  # each rank's newest entry
    entries: I32x2  # a pixel, and the entry under it
    ranks: U8  # of each pixel's best offer


def seed_grid(shape: Shape, side: float) -> Shape:
    """The rows and columns of superpixels."""
    return max(1, round(shape[0] / side)), max(1, round(shape[1] / side))


def memory_bytes(shape: Shape, superpixels: int) -> int:
    """The workspace and result of `snic`."""
    return 17 * (shape[0] + 2) * (shape[1] + 2) + 16 * shape[0] * shape[1] + 64 * superpixels


def snic(lab: Array, side: float) -> Array:
    """Label (3, h, w) Lab with 4-connected superpixels, numbered in raster order of their seeds."""
    _, height, width = lab.shape
    rows, columns = seed_grid((height, width), side)
    seed_y = (2 * np.arange(rows) + 1) * height // (2 * rows)
    seed_x = (2 * np.arange(columns) + 1) * width // (2 * columns)
    seeds = ((seed_y[:, None] + 1) * (width + 2) + seed_x + 1).astype(np.int32).reshape(-1)
    # A frame of taken pixels spares the kernel its border checks.
    ranks = np.full((height + 2, width + 2), _TAKEN, np.uint8)
    ranks[1:-1, 1:-1] = _UNSEEN
    offers = np.empty((2 * height * width + seeds.size, 2), np.int32)  # one across each side
    queue = _Queue(np.full(_UNSEEN + 1, -1, np.int32), offers, ranks.reshape(-1))
    colours = np.zeros((3, *ranks.shape), np.float32)
    colours[:, 1:-1, 1:-1] = lab
    labels = np.empty(ranks.shape, np.int32)
    sums = np.zeros((seeds.size, 6), np.float32)
    _grow(colours.reshape(3, -1), width + 2, seeds, COMPACTNESS / side, sums, queue, labels.ravel())
    del offers, queue  # `memory_bytes` counts the copy in their place
    return labels[1:-1, 1:-1].copy()


@helper
def _rank(squared_distance: float) -> int:
    """Eight ranks to each doubling, read from the float's exponent and first three bits."""
    bits = np.float32(squared_distance + np.float32(1)).view(np.int32)
    return min((bits >> 20) - 127 * 8 + _SEED + 1, _FARTHEST)  # type: ignore[return-value]


@helper
def _push(tops: I32, entries: I32x2, slot: int, rank: int, pixel: int) -> None:
    entries[slot, 0], entries[slot, 1] = pixel, tops[rank]
    tops[rank] = slot


@helper
def _place(colours: F32x2, pixel: Any, y: Any, x: Any, step: Any) -> tuple[Any, ...]:
    """A pixel's five coordinates, in units of Lab distance."""
    return (
        colours[0, pixel],
        colours[1, pixel],
        colours[2, pixel],
        step * np.float32(y),
        step * np.float32(x),
    )


@helper
def _join(sums: F32, place: tuple[Any, ...]) -> tuple[Any, ...]:
    """Add a pixel to a superpixel's five sums and its count, and return the new centroid."""
    for axis in range(5):
        sums[axis] += place[axis]
    sums[5] += np.float32(1)
    share = np.float32(1) / sums[5]
    return sums[0] * share, sums[1] * share, sums[2] * share, sums[3] * share, sums[4] * share


@helper
def _squared_distance(place: tuple[Any, ...], centroid: tuple[Any, ...]) -> Any:
    total = np.float32(0)
    for axis in range(5):
        total += (place[axis] - centroid[axis]) ** 2
    return total


@kernel
def _grow(
    colours: F32x2, width: int, seeds: I32, pitch: float, sums: F32x2, queue: _Queue, labels: I32
) -> None:
    """A waiting pixel holds the rank and label of its best offer. Worse offers are not queued."""
    step, (tops, entries, ranks) = np.float32(pitch), queue
    for label in range(seeds.size):
        ranks[seeds[label]], labels[seeds[label]] = _SEED, label
        _push(tops, entries, label, _SEED, seeds[label])
    used, lowest = seeds.size, _SEED
    while lowest < _UNSEEN:
        top = tops[lowest]
        if top < 0:
            lowest += 1
            continue
        # Unsigned indices skip numba's handling of negative ones.
        pixel, tops[lowest] = np.uint32(entries[top, 0]), entries[top, 1]
        if ranks[pixel] == _TAKEN:
            continue
        ranks[pixel], label = _TAKEN, labels[pixel]
        y = np.uint32(pixel // np.uint32(width))
        x = pixel - y * width
        centroid = _join(sums[label], _place(colours, pixel, y, x, step))
        for dy, dx in ((0, -1), (-1, 0), (0, 1), (1, 0)):
            other = np.uint32(pixel + dy * width + dx)
            rank = _rank(_squared_distance(_place(colours, other, y + dy, x + dx, step), centroid))
            if rank < ranks[other]:
                ranks[other], labels[other] = rank, label
                _push(tops, entries, used, rank, int(other))
                used, lowest = used + 1, min(lowest, rank)
