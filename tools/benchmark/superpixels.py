"""`edgeseg.superpixels` beside fast-slic and scikit-image's SLIC.

ASA is the achievable segmentation accuracy on BSDS500 val, as a mean over its annotators.
"""

import argparse
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat
from skimage.segmentation import slic

import edgeseg
from edgeseg.native.arrays import Array
from tools.benchmark.objects import milliseconds

COUNTS = (200, 600)


def fast_slic(photo: Array, n: int) -> Array:
    from fast_slic.avx2 import SlicAvx2

    return SlicAvx2(n, compactness=10).iterate(np.array(photo))


CONTENDERS = {
    "edgeseg": lambda photo, n: edgeseg.superpixels(photo, n, "glass").labels,
    "fast-slic": fast_slic,
    "scikit-image": slic,
}


def accuracy(labels: Array, truth: Array) -> float:
    kinds = int(truth.max()) + 1
    pairs = labels.astype(int).ravel() * kinds + truth.ravel()
    overlaps = np.bincount(pairs, minlength=(int(labels.max()) + 1) * kinds)
    return overlaps.reshape(-1, kinds).max(axis=1).sum() / labels.size


def scores(contender, data: Path, n: int) -> tuple[float, float, float]:
    """ASA, the mean count, and the largest size over the mean, in the worst picture."""
    rows, root = [], data / "bsds500" / "data"
    for path in sorted((root / "images" / "val").glob("*.jpg")):
        truths = loadmat(root / "groundTruth" / "val" / f"{path.stem}.mat")["groundTruth"][0]
        labels = contender(np.asarray(Image.open(path)), n)
        sizes = np.unique(labels, return_counts=True)[1]
        mean = np.mean([accuracy(labels, truth[0, 0][0]) for truth in truths])
        rows.append((mean, sizes.size, sizes.max() / sizes.mean()))
    return *np.mean(rows, axis=0)[:2], np.max(rows, axis=0)[2]


def report(options: argparse.Namespace) -> None:
    data = options.data
    photos = [np.asarray(Image.open(path)) for path in sorted((data / "photos").glob("12*.jpg"))]
    print("| | ASA at 200 | ASA at 600 | Largest over mean | 12 MP, 1,000 |\n" + "|---" * 5 + "|")
    for name, contender in CONTENDERS.items():
        if name == "fast-slic" and not find_spec("fast_slic"):
            continue
        found = [scores(contender, data, n) for n in COUNTS]
        cells = [f"{asa:.3f} ({count:.0f})" for asa, count, _ in found]
        timed, repeats = (photos[:1], 1) if name == "scikit-image" else (photos, 5)
        times = [milliseconds(lambda: contender(each, 1000), repeats) for each in timed]  # noqa: B023
        largest = max(each[2] for each in found)
        print(
            f"| {name} | {' | '.join(cells)} | {largest:.1f} | {np.mean(times):.0f} ms |",
            flush=True,
        )
    for photo in photos:
        result = edgeseg.run(photo, "glass", n_segments=50)
        run = milliseconds(lambda: edgeseg.run(photo, "glass"))  # noqa: B023
        print(f"Polygons of 50: {milliseconds(result.polygons) / run:.2f}× run's {run:.1f} ms")
