"""The downsampling paper's Figure 8: boundary F under Gaussian and salt-and-pepper noise.

The signal-to-noise ratio is the picture's variance over the mean square of the noise.
"""

import numpy as np

import edgeseg
from edgeseg import metrics
from edgeseg.native.arrays import Array

from .bench import Bench
from .framework import SETTINGS, Case, cases_of

SCALE = 1 / 4
DECIBELS = (15, 10, 5, 0)


def gaussian(image: Array, decibels: float) -> Array:
    """Independent noise in each channel, clipped to 0..255."""
    noise = np.random.default_rng(0).normal(0, np.sqrt(_power(image, decibels)), image.shape)
    return np.rint(image + noise).clip(0, 255).astype(np.uint8)


def salt_and_pepper(image: Array, decibels: float) -> Array:
    """A share of the values turned to 0 or 255."""
    rng = np.random.default_rng(0)
    extremes = 255 * rng.integers(2, size=image.shape)
    share = _power(image, decibels) / np.mean((extremes - image) ** 2)
    return np.where(rng.random(image.shape) < share, extremes, image).astype(np.uint8)


def _power(image: Array, decibels: float) -> float:
    return image.var() / 10 ** (decibels / 10)


def _boundary_f(cases: list[Case], images: list[Array], method: str) -> float:
    options = {"method": method, "scale": SCALE, "merge": False, "refine": "paper"}
    return metrics.pool(
        case.matcher.scores(edgeseg.run(image, **options).labels)
        for case, image in zip(cases, images, strict=True)
    ).f


def run(bench: Bench) -> None:
    """Score each method at its default setting, on BSDS val."""
    cases, rows = cases_of(bench, "bsds500"), []
    clean, levels = [case.image for case in cases], ["clean", *(f"{db} dB" for db in DECIBELS)]
    without_noise = {method: _boundary_f(cases, clean, method) for method in SETTINGS}
    kinds = {"Gaussian": gaussian, "Salt and pepper": salt_and_pepper}
    with bench.figure("noise", 1, len(kinds), sharey=True) as (axes,):
        for (title, add_noise), axis in zip(kinds.items(), axes, strict=True):
            noisy = [[add_noise(image, db) for image in clean] for db in DECIBELS]
            for method, best in without_noise.items():
                scores = [best, *(_boundary_f(cases, images, method) for images in noisy)]
                axis.plot(levels, scores, ".-", label=method)
                rows.append([title, method, *scores])
            axis.set(title=title)
        axes[0].set(ylabel="Boundary F")
    bench.table("noise", ["Noise", "Method", *levels], rows)
