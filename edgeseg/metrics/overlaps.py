"""The contingency table of two label maps, without its zeros."""

from typing import NamedTuple

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import I32, I64, Array


class Overlaps(NamedTuple):
    """One entry for each segment and reference region that meet, sorted by region."""

    region: Array  # the reference's label
    shared: Array  # pixels in both
    segment_area: Array
    region_area: Array


def overlaps(labels: Array, reference: Array) -> Overlaps:
    """The table of two maps from `label_map`."""
    pairs, lengths = np.empty(labels.size, np.int64), np.empty(labels.size, np.int32)
    runs = _collect_runs(labels.reshape(-1), reference.reshape(-1), pairs, lengths)
    distinct, entry_of_run = np.unique(pairs[:runs], return_inverse=True)
    shared = np.bincount(entry_of_run, lengths[:runs])
    region, segment = np.divmod(distinct, 1 << 32)
    return Overlaps(
        region, shared, np.bincount(segment, shared)[segment], np.bincount(region, shared)[region]
    )


@kernel
def _collect_runs(labels: I32, reference: I32, pairs: I64, lengths: I32) -> int:
    """Record each stretch of pixels over which neither label changes, and return how many."""
    runs = start = 0
    for end in range(1, labels.size + 1):
        if end == labels.size or labels[end] != labels[start] or reference[end] != reference[start]:
            pairs[runs] = (np.int64(reference[start]) << 32) | labels[start]
            lengths[runs] = end - start
            runs, start = runs + 1, end
    return runs
