"""The picture as an edge network sees it: a colour for each cell of some square tiles."""

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import I32, Array, I32x2, U32x2
from edgeseg.source.header import Picture
from edgeseg.source.pixels import WIDEST_SPREAD


def tile_colours(picture: Picture, corners: Array, cell: int, side: int) -> Array:
    """(tiles, side², 4): each cell's mean, from at most eight pixels. `corners` are in cells."""
    split = 2 if cell > 2 else 1
    pitch = cell // split
    ys, xs = np.empty((2, len(corners) * (side * split) ** 2), np.int32)
    _lay_points(corners * cell, pitch, side * split, *picture.pixels.shape, ys, xs)
    colours = np.empty((ys.size, 4), np.uint8)
    picture.sample(ys, xs, min(pitch // 2, WIDEST_SPREAD), colours)
    if split == 1:
        return colours.reshape(len(corners), -1, 4)
    means = np.empty((len(corners) * side, side), np.uint32)
    _average_fours(colours.view(np.uint32).reshape(-1, 2 * side), means)
    return means.view(np.uint8).reshape(len(corners), -1, 4)


@kernel
def _lay_points(
    corners: I32x2, pitch: int, side: int, height: int, width: int, ys: I32, xs: I32
) -> None:
    """A square of points from each corner on, each a quarter of the way into its part."""
    for tile in range(len(corners)):
        top, left = corners[tile, 0] + (pitch >> 2), corners[tile, 1] + (pitch >> 2)
        for y in range(side):
            start = (tile * side + y) * side
            own_ys, own_xs = ys[start:], xs[start:]
            for x in range(side):
                own_ys[x] = min(max(top + y * pitch, 0), height - 1)
                own_xs[x] = min(max(left + x * pitch, 0), width - 1)


@kernel
def _average_fours(colours: U32x2, means: U32x2) -> None:
    """Of 2×2 packed colours, with two channels in each sum."""
    for y in range(len(means)):
        upper, lower = colours[2 * y], colours[2 * y + 1]
        for x in range(means.shape[1]):
            even = odd = 0x00020002
            for colour in (upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1]):
                even, odd = even + (colour & 0x00FF00FF), odd + (colour >> 8 & 0x00FF00FF)
            means[y, x] = (even >> 2 & 0x00FF00FF) | (odd >> 2 & 0x00FF00FF) << 8
