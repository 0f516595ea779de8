"""Boundary scores: the F-measure of BSDS500, and the BF1 of the MGLP paper."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.errors import OptionError
from edgeseg.metrics.inputs import References, label_map, reference_maps
from edgeseg.metrics.matching import Points, count_near, match, points_of
from edgeseg.metrics.outlines import outline


class BoundaryScores(NamedTuple):
    """Counts of boundary pixels in one image or, after `pool`, in a data set."""

    correct: int
    drawn: int
    found: int
    wanted: int

    @property
    def precision(self) -> float:
        """The share of the labels' boundary that matches some reference; 1 if there is none."""
        return self.correct / self.drawn if self.drawn else 1.0

    @property
    def recall(self) -> float:
        """The share of the references' boundaries that is matched; 1 if they have none."""
        return self.found / self.wanted if self.wanted else 1.0

    @property
    def f(self) -> float:
        """The harmonic mean of precision and recall."""
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


class BoundaryMatcher:
    """One image's references, traced once to score many label maps.

    `tolerance` is how far apart matched pixels may be, as a share of the image's diagonal.
    """

    def __init__(self, references: References, tolerance: float = 0.0075) -> None:
        maps = reference_maps(references)
        self._shape = maps[0].shape
        self._radius = _checked_distance("tolerance", tolerance, 1) * math.hypot(*self._shape)
        self._references = [points_of(outline(each)).places for each in maps]

    def scores(self, labels: ArrayLike) -> BoundaryScores:
        """Match the labels' thinned boundary one-to-one with each reference's in turn."""
        drawn = points_of(outline(label_map(labels, shape=self._shape)))
        matched = np.array([match(wanted, drawn, self._radius) for wanted in self._references])
        return BoundaryScores(
            correct=int(matched.any(axis=0).sum()),
            drawn=len(drawn.places),
            found=int(matched.sum()),
            wanted=sum(map(len, self._references)),
        )


def boundary_scores(
    labels: ArrayLike, references: References, tolerance: float = 0.0075
) -> BoundaryScores:
    """Boundary precision, recall and F of one image, in a form that `pool` adds up."""
    return BoundaryMatcher(references, tolerance).scores(labels)


def boundary_f(labels: ArrayLike, references: References, tolerance: float = 0.0075) -> float:
    """The BSDS500 boundary F-measure, from 0 to 1. `tolerance` is a share of the diagonal."""
    return boundary_scores(labels, references, tolerance).f


def bf1(labels: ArrayLike, reference: ArrayLike, distance: float = 3) -> float:
    """Boundary F where a pixel matches if any on the other side is within `distance` pixels."""
    segments = label_map(labels)
    regions = label_map(reference, "a reference", segments.shape)
    return _bf1(points_of(outline(segments)), points_of(outline(regions)), distance)


def single_reference(references: References, distance: float = 3) -> int:
    """The index of the reference with the best BF1 against all their boundaries together.

    The MGLP paper scores each image against this one alone.
    """
    outlines = [outline(each) for each in reference_maps(references)]
    combined = points_of(np.any(outlines, axis=0))
    return int(np.argmax([_bf1(points_of(each), combined, distance) for each in outlines]))


def _bf1(drawn: Points, wanted: Points, distance: float) -> float:
    radius = min(_checked_distance("distance", distance), math.hypot(*drawn.before.shape))
    return BoundaryScores(
        correct=count_near(drawn.places, wanted, radius),
        drawn=len(drawn.places),
        found=count_near(wanted.places, drawn, radius),
        wanted=len(wanted.places),
    ).f


def _checked_distance(name: str, value: float, largest: float = math.inf) -> float:
    if not 0 <= value <= largest:
        raise OptionError(f"{name} is {value!r}: give a number from 0 to {largest}.")
    return value
