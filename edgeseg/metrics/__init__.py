"""Scores of a label map against reference segmentations.

`references` is one label map or a sequence of them, of the labels' shape. Any label values do.
"""

from edgeseg.metrics.boundaries import (
    BoundaryMatcher,
    BoundaryScores,
    bf1,
    boundary_f,
    boundary_scores,
    single_reference,
)
from edgeseg.metrics.regions import (
    RegionScores,
    covering,
    object_f,
    pri,
    region_scores,
    segments_found,
    vi,
)
from edgeseg.metrics.totals import Mean, Optimum, optimum, pool

__all__ = [
    "BoundaryMatcher",
    "BoundaryScores",
    "Mean",
    "Optimum",
    "RegionScores",
    "bf1",
    "boundary_f",
    "boundary_scores",
    "covering",
    "object_f",
    "optimum",
    "pool",
    "pri",
    "region_scores",
    "segments_found",
    "single_reference",
    "vi",
]
