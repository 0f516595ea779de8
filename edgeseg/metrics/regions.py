"""Region scores as in the BSDS500 benchmark (Arbeláez, Maire, Fowlkes and Malik, 2011)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.metrics.inputs import References, label_map, reference_maps
from edgeseg.native.arrays import Array


class RegionScores(NamedTuple):
    """The sums behind the region scores of one image or, after `pool`, of a data set.

    Covering pools area over all references and images. PRI and VI are means over images.
    """

    covered_area: float
    reference_area: int
    pri_sum: float
    vi_sum: float
    images: int

    @property
    def covering(self) -> float:
        """Each reference region's best intersection over union, weighted by area. Best at 1."""
        return self.covered_area / self.reference_area

    @property
    def pri(self) -> float:
        """The share of pixel pairs on which labels and references agree. Best at 1."""
        return self.pri_sum / self.images

    @property
    def vi(self) -> float:
        """The variation of information in bits. Best at 0."""
        return self.vi_sum / self.images


def region_scores(labels: ArrayLike, references: References) -> RegionScores:
    """Covering, PRI and VI of one image together, in a form that `pool` adds up."""
    segments = label_map(labels)
    tables = [_overlaps(segments, each) for each in reference_maps(references, segments.shape)]
    return RegionScores(
        covered_area=sum(map(_covered_area, tables)),
        reference_area=segments.size * len(tables),
        pri_sum=sum(map(_rand_index, tables)) / len(tables),
        vi_sum=sum(map(_variation_of_information, tables)) / len(tables),
        images=1,
    )


def covering(labels: ArrayLike, references: References) -> float:
    """How well the segments cover the references' regions, from 0 to 1."""
    return region_scores(labels, references).covering


def pri(labels: ArrayLike, references: References) -> float:
    """The probabilistic Rand index, from 0 to 1."""
    return region_scores(labels, references).pri


def vi(labels: ArrayLike, references: References) -> float:
    """The mean variation of information from the references, in bits. Lower is better."""
    return region_scores(labels, references).vi


def object_f(labels: ArrayLike, mask: ArrayLike) -> float:
    """The F-measure of the one segment that best fits the non-zero pixels of `mask`; 0 if none.

    It is the score of Weizmann's single-object set (Alpert, Galun, Basri and Brandt, 2007).
    """
    segments = label_map(labels)
    table = _overlaps(segments, label_map(np.asarray(mask) != 0, "a mask", segments.shape))
    scores = 2 * table.shared / (table.segment_area + table.region_area)
    return float(scores.max(where=table.region == 1, initial=0))


def segments_found(labels: ArrayLike, references: References) -> float:
    """The share of the references' regions that a segment matches, with an IoU over a half."""
    segments = label_map(labels)
    shares = []
    for table in (_overlaps(segments, each) for each in reference_maps(references, segments.shape)):
        matches = 3 * table.shared > table.segment_area + table.region_area
        shares.append(np.count_nonzero(matches) / np.unique(table.region).size)
    return float(np.mean(shares))


class _Overlaps(NamedTuple):
    """One entry for each segment and reference region that meet, sorted by region."""

    region: Array  # the reference's label
    shared: Array  # pixels in both
    segment_area: Array
    region_area: Array


def _overlaps(labels: Array, reference: Array) -> _Overlaps:
    """The contingency table of two maps from `label_map`, without its zeros."""
    labels, reference = labels.reshape(-1), reference.reshape(-1)
    # Only the last pixel of each stretch over which neither label changes is sorted.
    changes = (labels[1:] != labels[:-1]) | (reference[1:] != reference[:-1])
    ends = np.append(np.flatnonzero(changes), labels.size - 1)
    pairs = reference[ends].astype(np.int64) << 32 | labels[ends]
    distinct, entry_of_run = np.unique(pairs, return_inverse=True)
    shared = np.bincount(entry_of_run, np.diff(ends, prepend=-1))
    region, segment = np.divmod(distinct, 1 << 32)
    return _Overlaps(
        region, shared, np.bincount(segment, shared)[segment], np.bincount(region, shared)[region]
    )


def _covered_area(table: _Overlaps) -> float:
    union = table.segment_area + table.region_area - table.shared
    first_entries = np.flatnonzero(np.diff(table.region, prepend=-1))
    return float(np.maximum.reduceat(table.region_area * table.shared / union, first_entries).sum())


def _rand_index(table: _Overlaps) -> float:
    pixels = table.shared.sum()
    # A pixel disagrees with those that share its segment or its region, but not both.
    disagreements = table.shared * (table.segment_area + table.region_area - 2 * table.shared)
    return float(1 - disagreements.sum() / max(pixels * (pixels - 1), 1))


def _variation_of_information(table: _Overlaps) -> float:
    bits = np.log2(table.segment_area * table.region_area / table.shared**2)
    return float(np.average(bits, weights=table.shared))
