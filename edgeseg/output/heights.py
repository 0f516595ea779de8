"""The soft boundary map: the merge tree's height wherever two leaves touch."""

from typing import NamedTuple

import numpy as np

from edgeseg.merge.tree import Tree
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I32, I64, U8, Array, F32x2, I32x2, LabelMap
from edgeseg.native.casts import signed
from edgeseg.native.threads import share
from edgeseg.source.pixels import strips

_PIXELS_AT_ONCE = 1 << 20
_RECENT_PAIRS = 1 << 12


class _Heights(NamedTuple):
    joins: I32x2
    joined_at: I32  # for each leaf, the join that takes its group into another
    of_joins: F32  # and after them 1, for leaves that never join
    of_things: F32  # for each label, or 0 if it is no thing


class _Recent(NamedTuple):
    """Pairs of labels and their heights. A pair comes up in row after row, and the tree is deep."""

    pairs: I64
    heights: F32


def boundary_map(tree: Tree, leaves: Array, things: Array, threads: int = 1) -> Array:
    """For labels that are leaf + 1: the height at which each pixel joins its neighbours.

    The neighbours are the pixels to the right and below. Label 0 has no boundaries. Labels past
    the leaves stand for `things`, each with a height of its own.
    """
    joined_at = np.full(tree.leaves, len(tree.joins), np.int32)
    joined_at[tree.joins[:, 0]] = np.arange(len(tree.joins))
    of_things = np.concatenate([np.zeros(tree.leaves + 1), things], dtype=np.float32)
    heights = _Heights(tree.joins, joined_at, np.append(tree.heights, np.float32(1)), of_things)
    soft = np.zeros(leaves.shape, np.float32)

    def draw(_worker: int, rows: slice) -> None:
        recent = _Recent(np.zeros(_RECENT_PAIRS, np.int64), np.empty(_RECENT_PAIRS, np.float32))
        flags = np.zeros(8 * (leaves.shape[1] // 8 + 1), np.uint8)
        _draw(leaves[rows.start :], heights, recent, flags, soft[rows])

    share(draw, list(strips(leaves.shape, _PIXELS_AT_ONCE)), threads)
    return soft


@helper
def _height(heights: _Heights, one: int, other: int) -> float:
    """At which two labels come together."""
    joins, joined_at, of_joins, of_things = heights
    if of_things[one] or of_things[other]:
        return max(of_things[one], of_things[other])
    first, second, join = one - 1, other - 1, 0
    while first != second and join < len(joins):
        if joined_at[second] < joined_at[first]:
            first, second = second, first
        join = joined_at[first]
        first = joins[join, 1] if join < len(joins) else first
    return of_joins[join]


@helper
def _recalled(heights: _Heights, recent: _Recent, one: int, other: int) -> float:
    if one == other or min(one, other) == 0:
        return 0.0
    pair, slot = one << 32 | other, (one * 61 + other) & (_RECENT_PAIRS - 1)
    if recent.pairs[slot] != pair:
        recent.pairs[slot], recent.heights[slot] = pair, _height(heights, one, other)
    return recent.heights[slot]


@kernel
def _draw(leaves: LabelMap, heights: _Heights, recent: _Recent, flags: U8, soft: F32x2) -> None:
    """Flags the pixels of a row that lie on a boundary, then skips the others a word at a time."""
    words, last = flags.view(np.uint64), leaves.shape[1] - 1
    for y in range(len(soft)):
        row, right, below = leaves[y], leaves[y, 1:], leaves[min(y + 1, len(leaves) - 1)]
        for x in range(last):
            flags[x] = (row[x] != right[x]) | (row[x] != below[x])
        flags[last] = row[last] != below[last]
        for word in range(words.size):
            for x in range(8 * word, 8 * word + 8 * (words[word] != 0)):
                if flags[x]:
                    own = signed(row[x])
                    across = _recalled(heights, recent, own, signed(row[min(x + 1, last)]))
                    soft[y, x] = max(across, _recalled(heights, recent, own, signed(below[x])))
