"""The downsampling paper's Figures 4 and 6: accuracy, time and memory against λ."""

import functools

from .bench import Bench, Price, price
from .framework import DATASETS, SCALES, SETTINGS, accuracy, cases_of

PRICED_IMAGES = 3
MEASURES = {"bsds500": "Covering", "weizmann": "object F"}
# The points that the paper's text quotes: λ, and the price there and at λ = 1.
QUOTED = [
    ("bsds500", "ncut", 0.25, "1.1 s, 45 MB", "37.1 s, 780 MB"),
    ("bsds500", "multiscale-ncut", 0.4, "1.2 s, 28 MB", "10.3 s, 185 MB"),
    ("bsds500", "gpb", 0.4, "14 s, 850 MB", "74 s, 6400 MB"),
    ("bsds500", "gpb", 0.25, "6.4 s, 250 MB", "74 s, 6400 MB"),
    ("weizmann", "ncut", 0.4, "2.5 s, 85 MB", "25.6 s, 600 MB"),
    ("weizmann", "multiscale-ncut", 0.2, "0.16 s, 5 MB", "5 s, 120 MB"),
    ("weizmann", "gpb", 0.4, "10 s, 700 MB", "48 s, 4300 MB"),
]


def run(bench: Bench) -> None:
    """Plot all three, list the accuracy, and set the quoted prices beside ours."""
    rows = []

    @functools.cache
    def priced(dataset: str, method: str, scale: float) -> Price:
        images = [case.image for case in cases_of(bench, dataset)[:PRICED_IMAGES]]
        return price(images, method=method, scale=scale, merge=False, refine="paper")

    scales = list(SCALES.values())
    with bench.figure("scales", len(DATASETS), 3, sharex=True) as axes:
        for (dataset, title), row in zip(DATASETS.items(), axes, strict=True):
            for method in SETTINGS:
                scores = [accuracy(bench, dataset, method, scale).ods for scale in scales]
                costs = zip(*(priced(dataset, method, scale) for scale in scales), strict=True)
                for axis, values in zip(row, (scores, *costs), strict=True):
                    axis.semilogx(scales, values, ".-", label=method)
                rows.append([f"{title}, {MEASURES[dataset]}", method, *scores])
            row[0].set(ylabel=f"{title}: {MEASURES[dataset]}")
            row[1].set(ylabel="CPU seconds", yscale="log")
            row[2].set(ylabel="MiB added", yscale="log")
        for axis in axes[-1]:
            axis.set(
                xlabel="λ", xticks=[1 / 8, 1 / 4, 1 / 2, 1], xticklabels=["1/8", "1/4", "1/2", "1"]
            )
            axis.set_xticks([], minor=True)
    bench.table("scales", ["ODS", "Method", *(f"λ = {name}" for name in SCALES)], rows)
    bench.table(
        "prices",
        ["Data", "Method", "λ", "At λ", "paper", "At λ = 1", "paper"],
        [
            [
                DATASETS[data],
                method,
                f"{scale}",
                priced(data, method, scale),
                small,
                priced(data, method, 1.0),
                full,
            ]
            for data, method, scale, small, full in QUOTED
        ],
    )
