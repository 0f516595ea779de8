"""Scores of a label map against reference segmentations.

`references` is one label map or a sequence of them, of the labels' shape. Any label values do.
"""

from edgeseg.metrics.regions import RegionScores, covering, pri, region_scores, vi
from edgeseg.metrics.totals import pool

__all__ = ["RegionScores", "covering", "pool", "pri", "region_scores", "vi"]
