"""The downsampling paper's four methods, each alone and at a few settings.

Coarse maps are kept, so that experiments which are run together segment each image once.
"""

import functools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import edgeseg
from edgeseg import metrics
from edgeseg.coarse.method import Linkage, Method
from edgeseg.evaluation.datasets import Sample
from edgeseg.native.arrays import Array
from edgeseg.source.pixels import nearest_indices

from .bench import Bench

SCALES = {"1/12": 1 / 12, "1/8": 1 / 8, "1/4": 1 / 4, "0.4": 0.4, "1/2": 1 / 2, "1": 1.0}
DATASETS = {"bsds500": "BSDS500", "weizmann": "Weizmann"}
SETTINGS: dict[str, list[Method]] = {
    "felzenszwalb": [edgeseg.Felzenszwalb(k=k) for k in (250, 500, 1000, 2000)],
    "ncut": [edgeseg.NCut(partitions=count) for count in (3, 5, 8)],
    "multiscale-ncut": [edgeseg.MultiscaleNCut(partitions=count) for count in (3, 5, 8)],
    "gpb": [edgeseg.GPb(threshold=threshold) for threshold in (0.4, 0.55, 0.7, 0.9)],
}


@dataclass(frozen=True)
class _UltrametricGPb(edgeseg.GPb):
    """Keeps the paper's tree, so that one run gives every threshold: t is at height t / (t + 1)."""

    linkage: ClassVar[Linkage] = Linkage(cut=1.0)


def coarse_maps(image: Array, method: str, scale: float) -> list[Array]:
    """The working-size labels at each of the method's settings."""
    options = {"scale": scale, "refine": "nearest"}
    if method == "gpb":
        tree = edgeseg.run(image, method=_UltrametricGPb(), **options)
        results = [tree.cut(threshold=s.threshold / (s.threshold + 1)) for s in SETTINGS[method]]
    else:
        results = [edgeseg.run(image, method=s, merge=False, **options) for s in SETTINGS[method]]
    centres = np.ix_(
        *map(nearest_indices, image.shape[:2], results[0].plan.working_shape, strict=True)
    )
    return [result.labels[centres] for result in results]


class Case:
    """One image of a data set, with its references."""

    def __init__(self, sample: Sample) -> None:
        self.image, self.references = sample.image(), sample.references()
        self.matcher = metrics.BoundaryMatcher(self.references)
        self.coarse = functools.cache(functools.partial(coarse_maps, self.image))

    def refined(self, method: str, scale: float, mode: str = "paper") -> list[Array]:
        """The full-size labels at each of the method's settings."""
        return [edgeseg.refine(self.image, each, mode=mode) for each in self.coarse(method, scale)]


@functools.cache
def cases_of(bench: Bench, dataset: str) -> list[Case]:
    """The images that stand for a data set: val, in the case of BSDS500."""
    return [Case(sample) for sample in bench.samples(dataset)]


@functools.cache
def accuracy(bench: Bench, dataset: str, method: str, scale: float) -> metrics.Optimum:
    """Covering on BSDS500, or single-object F on Weizmann, with the paper's refinement."""

    def score(case: Case, labels: Array) -> metrics.Mean:
        if dataset == "weizmann":
            return metrics.Mean(metrics.object_f(labels, case.references[0]))
        regions = metrics.region_scores(labels, case.references)
        return metrics.Mean(regions.covered_area, regions.reference_area)

    cases = cases_of(bench, dataset)
    sums = [[score(case, labels) for labels in case.refined(method, scale)] for case in cases]
    return metrics.optimum(sums, "mean")
