"""Every score of one label map against one image's references."""

import numpy as np

from edgeseg import metrics
from edgeseg.native.arrays import Array

# Sums that `metrics.pool` adds up, by the family of measures that they serve.
Sums = dict[str, tuple]

# A measure's family, the property of its sums that gives it, and its title in the table.
MEASURES = {
    "covering": ("regions", "covering", "Covering"),
    "pri": ("regions", "pri", "PRI"),
    "vi": ("regions", "vi", "VI (lower is better)"),
    "boundary_f": ("boundaries", "f", "Boundary F"),
    "object_f": ("object", "mean", "Single-object F"),
    "single_covering": ("single_regions", "covering", "One reference: Covering"),
    "single_pri": ("single_regions", "pri", "One reference: PRI"),
    "single_bf1": ("single_bf1", "mean", "One reference: BF1"),
}


class Scorer:
    """One image's references, prepared once for all the label maps of a sweep."""

    def __init__(self, references: list[Array]) -> None:
        self._references = references
        self._matcher = metrics.BoundaryMatcher(references)
        self._single = references[metrics.single_reference(references)]
        self._is_mask = len(references) == 1 and _is_object_mask(references[0])
        self._last: tuple[Array, Sums] | None = None

    def swept(self, labels: Array) -> Sums:
        """The scores that have an ODS and an OIS."""
        if self._last is None or not np.array_equal(labels, self._last[0]):
            sums: Sums = {
                "regions": metrics.region_scores(labels, self._references),
                "boundaries": self._matcher.scores(labels),
            }
            if self._is_mask:
                sums["object"] = metrics.Mean(metrics.object_f(labels, self._single))
            self._last = labels, sums
        return self._last[1]

    def complete(self, labels: Array) -> Sums:
        """Those, and the scores of the MGLP paper's single-reference protocol."""
        return self.swept(labels) | {
            "single_regions": metrics.region_scores(labels, self._single),
            "single_bf1": metrics.Mean(metrics.bf1(labels, self._single)),
        }


def pooled_measures(images: list[Sums]) -> dict[str, float]:
    """Each measure that all the images have, over those images."""
    return {
        measure: getattr(metrics.pool(sums[family] for sums in images), attribute)
        for measure, (family, attribute, _) in MEASURES.items()
        if all(family in sums for sums in images)
    }


def swept_measures(images: list[list[Sums]]) -> dict[str, metrics.Optimum]:
    """The same at their best, from each image's sums at each setting."""
    return {
        measure: metrics.optimum([[sums[family] for sums in sweep] for sweep in images], attribute)
        for measure, (family, attribute, _) in MEASURES.items()
        if all(sweep and family in sweep[0] for sweep in images)
    }


def _is_object_mask(reference: Array) -> bool:
    """Whether it holds one value, with nothing but 0 around it."""
    marked = reference[reference != 0]
    return marked.size > 0 and bool((marked == marked[0]).all())
