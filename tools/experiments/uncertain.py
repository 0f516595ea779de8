"""The downsampling paper's Figure 10: the share of pixels that its refinement reopens."""

import numpy as np

from edgeseg.refinement.paper import Paper

from .bench import Bench
from .framework import DATASETS, SCALES, SETTINGS, accuracy, cases_of


def _percentage(bench: Bench, dataset: str, method: str, scale: float) -> float:
    best = accuracy(bench, dataset, method, scale).setting
    maps = [case.coarse(method, scale)[best] for case in cases_of(bench, dataset)]
    return 100 * np.mean([Paper().uncertain(coarse, coarse.shape).mean() for coarse in maps])


def run(bench: Bench) -> None:
    """Plot the share at each method's ODS setting."""
    scales = {name: scale for name, scale in SCALES.items() if scale < 1}
    with bench.figure("uncertain", 1, len(DATASETS), sharey=True) as (axes,):
        for (dataset, title), axis in zip(DATASETS.items(), axes, strict=True):
            for method in SETTINGS:
                shares = [_percentage(bench, dataset, method, scale) for scale in scales.values()]
                axis.plot(list(scales), shares, ".-", label=method)
            axis.set(title=title, xlabel="λ")
        axes[0].set(ylabel="Uncertain pixels, %", ylim=0)
