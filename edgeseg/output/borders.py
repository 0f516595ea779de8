"""Where labels change, and so which segments touch."""

from collections.abc import Iterator

import numpy as np

from edgeseg.native.arrays import Array

_PIXELS_AT_ONCE = 1 << 17  # the comparison's result stays in the CPU's cache


def changes(labels: Array, step: int) -> Iterator[Array]:
    """In batches, the flat indices of the pixels that differ from the one `step` before them."""
    flat = labels.reshape(-1)
    for start in range(step, flat.size, _PIXELS_AT_ONCE):
        later = flat[start : start + _PIXELS_AT_ONCE]
        yield start + np.flatnonzero(later != flat[start - step :][: later.size])


def touching_pairs(labels: Array) -> Array:
    """(pairs, 2) int64, sorted: the labels that share a pixel side, the lower first, 0 apart."""
    flat, width = labels.reshape(-1), labels.shape[1]
    base = int(labels.max()) + 1
    found = [np.empty(0, np.int64)]
    for step in {1, width}:
        for at in changes(labels, step):
            if step != width:
                at = at[at % width > 0]
            one, other = flat[at], flat[at - step]
            keys = np.minimum(one, other).astype(np.int64) * base + np.maximum(one, other)
            found.append(_distinct(keys[keys >= base]))
    return np.column_stack(np.divmod(_distinct(np.concatenate(found)), base))


def _distinct(keys: Array) -> Array:
    """`np.unique`, which takes several times longer to hash than this does to sort."""
    keys.sort()
    return keys[np.diff(keys, prepend=-1) > 0]
