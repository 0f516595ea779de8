"""Seeds: pixels that differ from a calm ring round them, but for where a line may pass through it.

A thing of up to six pixels across has one. A larger thing has one in a picture halved often enough.
"""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import U8, Array, I32x2, U8x2
from edgeseg.native.casts import signed, unsigned

REACH = BLOCK = 4
# Half of the ring, as steps down and across. The other half lies opposite.
RING = ((0, 4), (2, 4), (3, 3), (4, 2), (4, 0), (4, -2), (3, -3), (2, -4))
_MOST_SPREAD = 32  # of a calm ring
_ONE, _TWO = unsigned(1), unsigned(2)
Range = tuple[int, int]


class Seeds(NamedTuple):
    """How far each seed lies beyond its ring, in the channel where that is furthest."""

    strength: U8x2  # 0 for other pixels
    best: I32x2  # for each block: its strongest seed's strength × 16 + its place in the block


def find_seeds(rgb: Array, least: int) -> Seeds:
    """Those of more than the `least` strength, in uint8 (h, w, 3). Units are roughly Lab's."""
    height, width, _ = rgb.shape
    blocks = -(-height // BLOCK), -(-width // BLOCK)
    seeds = Seeds(np.zeros((height, width), np.uint8), np.zeros(blocks, np.int32))
    padded = np.empty((height, 3 * (width + 2 * REACH)), np.uint8)
    flags = np.zeros(3 * width // 8 * 8 + 8, np.uint8)
    _mark_seeds(rgb.reshape(height, -1), least, padded, flags, seeds)
    return seeds


def halved(rgb: Array) -> Array:
    """The mean of each 2×2 block. An odd last row or column is left out."""
    half = np.empty((len(rgb) // 2, rgb.shape[1] // 2, 3), np.uint8)
    _halve(rgb.reshape(len(rgb), -1), half.reshape(len(half), -1))
    return half


@helper
def mirrored(at: int, size: int) -> int:
    """An index that may lie a little outside a picture, folded back into it."""
    return max(min(abs(at), 2 * size - 2 - at), 0)


@helper
def _pad(row: U8, padded: U8) -> None:
    """Copy a row as lightness, redness and yellowness, mirrored at both ends."""
    middle, width = padded[3 * REACH :], row.size // 3
    for x in range(width):
        at = unsigned(3 * x)
        red, green, blue = row[at], row[at + _ONE], row[at + _TWO]
        middle[at] = np.uint16(8 * red + 15 * green + 3 * blue) >> 6
        middle[at + _ONE] = np.uint16(256 + red - green) >> 1
        middle[at + _TWO] = np.uint16(512 + red + green - 2 * blue) >> 2
    for step in range(1, REACH + 1):
        for x in (-step, width - 1 + step):
            for channel in range(3):
                padded[3 * (x + REACH) + channel] = middle[3 * mirrored(x, width) + channel]


@helper
def _pair(padded: U8x2, y: int, step: tuple[int, int]) -> tuple[U8, U8]:
    """The bytes of a row's neighbours at one step, and at the opposite step."""
    before, after = mirrored(y - step[0], len(padded)), mirrored(y + step[0], len(padded))
    return padded[before, 3 * (REACH - step[1]) :], padded[after, 3 * (REACH + step[1]) :]


@helper
def _range(pair: tuple[U8, U8], at: int) -> Range:
    return min(pair[0][at], pair[1][at]), max(pair[0][at], pair[1][at])


@helper
def _beyond(value: int, a: Range, b: Range, c: Range, d: Range, e: Range) -> np.uint8:
    """How far a value stands out from five calm ranges, or 0. In 8 bits, for the vector units."""
    low, high = min(a[0], b[0], c[0], d[0], e[0]), max(a[1], b[1], c[1], d[1], e[1])
    beyond = max(np.uint8(max(value, high) - high), np.uint8(low - min(value, low)))
    spread = np.uint8(high - low)
    return (
        beyond
        if (beyond > np.uint8(spread >> 1)) & (spread < np.uint8(_MOST_SPREAD))
        else np.uint8(0)
    )


@helper
def place_of(best: I32x2, row: int, column: int) -> tuple[int, int]:
    """Where a block's strongest seed is."""
    return BLOCK * row + (best[row, column] >> 2 & 3), BLOCK * column + (best[row, column] & 3)


@kernel
def _mark_seeds(rows: U8x2, least: int, padded: U8x2, flags: U8, seeds: Seeds) -> None:
    """Each channel is tested by itself, so a row is one run of bytes."""
    words = flags.view(np.uint64)
    for y in range(len(rows)):
        _pad(rows[y], padded[y])
    for y in range(len(rows)):
        own = padded[y, 3 * REACH : -3 * REACH]
        ring = (
            (_pair(padded, y, RING[0]), _pair(padded, y, RING[1])),
            (_pair(padded, y, RING[2]), _pair(padded, y, RING[3])),
            (_pair(padded, y, RING[4]), _pair(padded, y, RING[5])),
            (_pair(padded, y, RING[6]), _pair(padded, y, RING[7])),
        )
        for at in range(own.size):
            a, b = _range(ring[0][0], at), _range(ring[0][1], at)
            c, d = _range(ring[1][0], at), _range(ring[1][1], at)
            e, f = _range(ring[2][0], at), _range(ring[2][1], at)
            g, h = _range(ring[3][0], at), _range(ring[3][1], at)
            upright = max(_beyond(own[at], g, h, a, b, c), _beyond(own[at], c, d, e, f, g))
            slanted = max(_beyond(own[at], a, b, c, d, e), _beyond(own[at], e, f, g, h, a))
            beyond = max(upright, slanted)
            flags[at] = beyond if beyond > np.uint8(least) else np.uint8(0)
        strength, best = seeds.strength[y], seeds.best[y // BLOCK]
        for word in range(words.size):
            for at in range(8 * word, min(8 * word + 8, own.size) if words[word] else 0):
                x, value = np.uint32(at) // np.uint32(3), flags[unsigned(at)]
                strength[x] = max(strength[x], value)
                best[x >> 2] = max(best[x >> 2], signed(value) << 4 | (y & 3) << 2 | x & 3)


@kernel
def _halve(rows: U8x2, half: U8x2) -> None:
    for y in range(len(half)):
        upper, lower, target = rows[2 * y], rows[2 * y + 1], half[y]
        for x in range(target.size // 3):
            for channel in range(3):
                left, right = unsigned(6 * x + channel), unsigned(6 * x + channel + 3)
                total = signed(upper[left] + upper[right] + lower[left] + lower[right])
                target[unsigned(3 * x + channel)] = (total + 2) >> 2
