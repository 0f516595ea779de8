"""Region scores as in the BSDS500 benchmark (Arbeláez, Maire, Fowlkes and Malik, 2011)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.metrics.inputs import References, check_shape, label_map, reference_maps
from edgeseg.metrics.overlaps import Overlaps, overlaps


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
    segments, maps = label_map(labels), reference_maps(references)
    check_shape(maps[0].shape, segments.shape)
    tables = [overlaps(segments, each) for each in maps]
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


def _covered_area(table: Overlaps) -> float:
    union = table.segment_area + table.region_area - table.shared
    first_entries = np.flatnonzero(np.diff(table.region, prepend=-1))
    return float(np.maximum.reduceat(table.region_area * table.shared / union, first_entries).sum())


def _rand_index(table: Overlaps) -> float:
    pixels = table.shared.sum()
    # A pixel disagrees with those that share its segment or its region, but not both.
    disagreements = table.shared * (table.segment_area + table.region_area - 2 * table.shared)
    return float(1 - disagreements.sum() / max(pixels * (pixels - 1), 1))


def _variation_of_information(table: Overlaps) -> float:
    bits = np.log2(table.segment_area * table.region_area / table.shared**2)
    return float(np.average(bits, weights=table.shared))
