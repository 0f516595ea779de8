"""The score of Weizmann's single-object set (Alpert, Galun, Basri and Brandt, 2007)."""

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.metrics.inputs import check_shape, label_map
from edgeseg.metrics.overlaps import overlaps


def object_f(labels: ArrayLike, mask: ArrayLike) -> float:
    """The F-measure of the one segment that best fits the non-zero pixels of `mask`; 0 if none."""
    segments, truth = label_map(labels), label_map(np.asarray(mask) != 0, "a mask")
    check_shape(truth.shape, segments.shape)
    table = overlaps(segments, truth)
    scores = 2 * table.shared / (table.segment_area + table.region_area)
    return float(scores.max(where=table.region == 1, initial=0))
