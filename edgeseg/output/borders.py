"""Which segments touch."""

import numpy as np

from edgeseg.native.arrays import Array
from edgeseg.refinement.runs import count_runs, find_runs


def touching_pairs(labels: Array) -> Array:
    """(pairs, 2) int64, sorted: the labels that share a pixel side, the lower first, 0 apart."""
    labels = np.require(labels, requirements=["C", "W"])
    runs = find_runs(labels, count_runs(labels))
    y, x = np.arange(len(labels)).repeat(np.diff(runs.first_of_row)), runs.start
    keys = []
    # Where two runs touch, one of them starts to the right of the other, or below or above it.
    for beside in (
        (y, (x - 1).clip(0)),
        ((y - 1).clip(0), x),
        ((y + 1).clip(0, len(labels) - 1), x),
    ):
        other = labels[beside]
        differs = (other != runs.label) & (other > 0)
        one, other = runs.label[differs].astype(np.int64), other[differs]
        keys.append(np.minimum(one, other) << 32 | np.maximum(one, other))
    found = np.sort(np.concatenate(keys))  # `np.unique` takes several times longer to hash them
    return np.column_stack(np.divmod(found[np.diff(found, prepend=-1) > 0], 1 << 32))
