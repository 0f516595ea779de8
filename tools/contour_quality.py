"""Print the quality figures of `method="contour"`.

python tools/contour_quality.py [DATA]
"""

import argparse
import functools
from pathlib import Path

import numpy as np
from PIL import Image

import edgeseg
from edgeseg import metrics
from edgeseg.evaluation.datasets import load_dataset
from edgeseg.native.arrays import Array

OPTIONS = {"profile": "glass", "method": "contour"}
THRESHOLDS = [step / 50 for step in range(10, 35)]
ENLARGEMENT = 5
NOISE = 15  # grey levels


def covering_when_enlarged(bsds: Path) -> float:
    """Segment each picture after a bicubic enlargement, and score the labels at its own size."""
    scores = []
    for sample in load_dataset(bsds).samples:
        picture = Image.fromarray(sample.image())
        size = ENLARGEMENT * picture.width, ENLARGEMENT * picture.height
        labels = edgeseg.run(picture.resize(size, Image.Resampling.BICUBIC), **OPTIONS).labels
        centres = slice(ENLARGEMENT // 2, None, ENLARGEMENT)
        scores.append(metrics.region_scores(labels[centres, centres], sample.references()))
    return metrics.pool(scores).covering


def with_noise(random: np.random.Generator, rgb: Array) -> Array:
    """Independent Gaussian noise on each value."""
    return np.clip(np.rint(rgb + random.normal(0, NOISE, rgb.shape)), 0, 255).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    evaluate = functools.partial(edgeseg.evaluate, progress=True, **OPTIONS)
    bsds = data / "bsds500"
    clean = evaluate(bsds, sweep=THRESHOLDS).scores
    noise = functools.partial(with_noise, np.random.default_rng(0))
    noisy = evaluate(bsds, sweep=(), transform=noise).scores
    objects = evaluate(data / "weizmann", sweep=THRESHOLDS).scores["object_f"]
    titles = {"covering": "Covering", "pri": "PRI", "vi": "VI", "boundary_f": "boundary F"}
    rows = [
        (f"BSDS500 val {title}, ODS (threshold {clean[name].ods_setting})", clean[name].ods)
        for name, title in titles.items()
    ]
    rows += [
        (f"Covering at the default cut, enlarged {ENLARGEMENT}×", covering_when_enlarged(bsds)),
        (f"The same at its own size, with noise of σ = {NOISE}", noisy["covering"].value),
        (f"Weizmann single-object F, ODS (threshold {objects.ods_setting})", objects.ods),
        ("The same at the default cut", objects.value),
    ]
    print("| Measure | Result |\n|---|---|")
    for title, figure in rows:
        print(f"| {title} | {figure:.3f} |")


if __name__ == "__main__":
    main()
