"""The MGLP paper's Figure 3: BF1 and time against the superpixel side S and the threshold T."""

import numpy as np

from edgeseg import MGLP

from .bench import Bench
from .mglp_table import mean_scores, with_single_references

SIDES = (4, 8, 12, 18, 24, 30, 40, 50)
THRESHOLDS = (0.05, 0.15, 0.25, 0.4, 0.6, 0.8)
TRAVERSALS = ("CON", "SPI")


def run(bench: Bench) -> None:
    """Plot the sweep on BSDS train, and list where it peaks."""
    cases = with_single_references(bench.samples("bsds500", "train"))
    rows = []
    with bench.figure("mglp-sweep", 2, 3, sharex=True, sharey="col") as axes:
        for traversal, row in zip(TRAVERSALS, axes, strict=True):
            scores = np.array(
                [[mean_scores(MGLP(s, t, traversal), cases) for s in SIDES] for t in THRESHOLDS]
            )
            covering, bf1, _, seconds = np.moveaxis(scores, -1, 0)
            panels = {"BF1": bf1, "Covering": covering, "CPU ms": 1000 * seconds}
            for axis, (measure, values) in zip(row, panels.items(), strict=True):
                axis.plot(SIDES, values.T, ".-", label=[f"T = {t}" for t in THRESHOLDS])
                axis.set(xlabel="S", ylabel=f"{traversal}: {measure}")
            for measure, values in (("BF1", bf1), ("Covering", covering)):
                t, s = np.unravel_index(values.argmax(), values.shape)
                at_papers = values[THRESHOLDS.index(0.25), SIDES.index(18)]
                rows.append(
                    [traversal, measure, values.max(), SIDES[s], f"{THRESHOLDS[t]}", at_papers]
                )
    bench.table(
        "mglp-sweep", ["Traversal", "Measure", "Best", "S", "T", "At S = 18, T = 0.25"], rows
    )
