"""The boundaries of a label map as lines one pixel wide, drawn as BSDS500 draws its own."""

import functools

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import I64, U8, Array, I32x2, U8x2


def outline(labels: Array) -> Array:
    """A boolean image of the thinned boundaries of a map from `label_map`."""
    height, width = labels.shape
    padded = np.zeros((height + 2, width + 2), bool)
    _mark_mixed_blocks(labels, padded.view(np.uint8))
    around = np.array([1, 1, 0, -1, -1, -1, 0, 1]) + (width + 2) * np.array(
        [0, -1, -1, -1, 0, 1, 1, 1]
    )
    _thin(padded.view(np.uint8).reshape(-1), np.flatnonzero(padded), around, _removable())
    return padded[1:-1, 1:-1].copy()


@functools.cache
def _removable() -> Array:
    """Guo and Hall's rule for the two half-passes, by neighbours set anticlockwise from east."""
    bits = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    sides, corners, next_sides = bits[::2], bits[1::2], np.roll(bits[::2], -1, axis=0)
    crossings = (~sides & (corners | next_sides)).sum(axis=0)
    thickness = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    spare = (crossings == 1) & (thickness >= 2) & (thickness <= 3)
    sheltered = [bits[k] & (bits[k + 1] | bits[k + 2] | ~bits[k - 1]) for k in (0, 4)]
    return (spare & ~np.array(sheltered)).astype(np.uint8)


@kernel
def _mark_mixed_blocks(labels: I32x2, padded: U8x2) -> None:
    """Mark the top left pixel of each 2×2 block that holds two labels."""
    height, width = labels.shape
    for y in range(height):
        row, below, marks = labels[y], labels[min(y + 1, height - 1)], padded[y + 1, 1:]
        right, below_right = row[1:], below[1:]
        for x in range(width - 1):
            marks[x] = (row[x] != right[x]) | (row[x] != below[x]) | (row[x] != below_right[x])
        marks[width - 1] = row[width - 1] != below[width - 1]


@kernel
def _thin(marks: U8, pixels: I64, around: I64, removable: U8x2) -> None:
    count, half, idle_passes = pixels.size, 0, 0
    while idle_passes < 2:
        # A half-pass decides on all pixels before it removes any: the second bit holds the verdict.
        for pixel in pixels[:count]:
            pattern = 0
            for bit in range(8):
                pattern |= (marks[pixel + around[bit]] & 1) << bit
            marks[pixel] |= removable[half, pattern] << 1
        kept = 0
        for pixel in pixels[:count]:
            marks[pixel] = marks[pixel] == 1
            pixels[kept] = pixel
            kept += marks[pixel]
        idle_passes = idle_passes + 1 if kept == count else 0
        count, half = kept, 1 - half
