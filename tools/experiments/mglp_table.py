"""The MGLP paper's Table I: MGLP and five baselines on BSDS val, against one reference an image."""

import time
from collections.abc import Iterable

import numpy as np

import edgeseg
from edgeseg import metrics
from edgeseg.coarse.registry import MethodLike
from edgeseg.evaluation.datasets import Sample
from edgeseg.native.arrays import Array

from . import baselines
from .bench import Bench

# Each method, and the paper's Covering, BF1, PRI and seconds.
ROWS = {
    "EGBIS-P": (baselines.egbis_p, None),
    "EGBIS-SP": (baselines.egbis_sp, (0.4746, 0.4735, 0.7982, 0.0004)),
    "LPCI-SP": (baselines.lpci_sp, (0.3754, 0.4665, 0.7858, 0.0103)),
    "LV-SP": (baselines.lv_sp, (0.4625, 0.4993, 0.7956, 0.0646)),
    "SUTP-FG": (baselines.sutp_fg, (0.4973, 0.4868, 0.7547, 16.0452)),
    "MGLP-CON": (edgeseg.MGLP(traversal="CON"), (0.5173, 0.4965, 0.7993, 0.0096)),
    "MGLP-SPI": (edgeseg.MGLP(traversal="SPI"), (0.5263, 0.5023, 0.8063, 0.0096)),
}


def with_single_references(samples: Iterable[Sample]) -> list[tuple[Array, Array]]:
    """Each image, and the one reference that the paper's protocol picks."""
    drawn = [(sample.image(), sample.references()) for sample in samples]
    return [(image, maps[metrics.single_reference(maps)]) for image, maps in drawn]


def mean_scores(method: MethodLike, cases: list[tuple[Array, Array]]) -> Array:
    """The mean Covering, BF1, PRI and CPU seconds of the method alone, at full size."""
    options = {"method": method, "scale": 1, "merge": False, "refine": "nearest"}
    edgeseg.run(cases[0][0], **options)  # loads the kernels
    rows = []
    for image, reference in cases:
        start = time.process_time()
        labels = edgeseg.run(image, **options).labels
        seconds = time.process_time() - start
        regions = metrics.region_scores(labels, reference)
        rows.append((regions.covering, metrics.bf1(labels, reference), regions.pri, seconds))
    return np.mean(rows, axis=0)


def run(bench: Bench) -> None:
    """Write the table."""
    cases = with_single_references(bench.samples("bsds500", "val", times=5))
    rows = []
    for name, (method, papers) in ROWS.items():
        quoted = ["–"] * 4 if papers is None else [*papers[:3], f"{papers[3]:g}"]
        pairs = zip(mean_scores(method, cases), quoted, strict=True)
        rows.append([name, *(cell for pair in pairs for cell in pair)])
    measures = ("Covering", "BF1", "PRI", "Seconds")
    bench.table("mglp-table", ["Method", *(c for m in measures for c in (m, "paper"))], rows)
