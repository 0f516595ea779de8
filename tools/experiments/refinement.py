"""The downsampling paper's Tables I to V: its refinement, the cascade and nearest neighbour."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from edgeseg import metrics
from edgeseg.native.arrays import Array
from edgeseg.refinement.paper import propagate

from .bench import Bench
from .framework import SCALES, SETTINGS, Case, cases_of

MODES = ("nearest", "paper", "narrow", "cascade")
COMPARED = ("1/12", "1/8", "1/4", "1/2")


def _in_narrow_band(case: Case, method: str, scale: float) -> list[Array]:
    """Algorithm 1 in the band of equation 5, which is about half as wide as ±2 coarse pixels."""
    window = 2 * math.ceil(2 * 0.265 / scale + 0.5 / scale + 0.5) + 1
    luminance = np.array(Image.fromarray(case.image).convert("L"))
    maps = case.refined(method, scale, "nearest")
    for labels in maps:
        uncertain = ndimage.minimum_filter(labels, window) != ndimage.maximum_filter(labels, window)
        if not uncertain.all():
            propagate(luminance, uncertain, labels)
    return maps


def _scores(cases: list[Case], method: str, scale: float, mode: str) -> list[float]:
    """Covering, PRI, VI and boundary F, each at its ODS."""
    regions, boundaries = [], []
    for case in cases:
        if mode == "narrow":
            maps = _in_narrow_band(case, method, scale)
        else:
            maps = case.refined(method, scale, mode)
        regions.append([metrics.region_scores(labels, case.references) for labels in maps])
        boundaries.append([case.matcher.scores(labels) for labels in maps])
    by_region = [metrics.optimum(regions, measure).ods for measure in ("covering", "pri", "vi")]
    return [*by_region, metrics.optimum(boundaries, "f").ods]


def run(bench: Bench) -> None:
    """Refine the same coarse maps four ways, on BSDS val."""
    cases, rows = cases_of(bench, "bsds500"), []
    with bench.figure("refinement", 1, len(SETTINGS), sharey=True) as (axes,):
        for method, axis in zip(SETTINGS, axes, strict=True):
            scores = [[_scores(cases, method, SCALES[s], mode) for mode in MODES] for s in COMPARED]
            full_size = _scores(cases, method, 1.0, "nearest")
            axis.plot(COMPARED, [[each[-1] for each in row] for row in scores], ".-", label=MODES)
            axis.axhline(full_size[-1], color="grey", linestyle="--", label="λ = 1")
            axis.set(title=method, xlabel="λ")
            for scale, row in zip([*COMPARED, "1"], [*scores, [full_size]], strict=True):
                cells = [" / ".join(f"{x:.3f}" for x in each) for each in zip(*row, strict=True)]
                rows.append([method, scale, *cells])
        axes[0].set(ylabel="Boundary F")
    bench.table("refinement", ["Method", "λ", "Covering", "PRI", "VI", "Boundary F"], rows)
