"""How far `edgeseg.refine` puts a boundary from the truth, starting from an exact coarse mask.

Two grounds are joined through a smooth random mask. The error is the wrongly labelled area over
the true boundary's length: the mean distance in pixels.

    python tools/refinement_error.py [--data ../shared/data] [--shrink 8]
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps

import edgeseg

SIZE = (2528, 1856)
MODES = ("nearest", "paper", "cascade")


def random_mask(rng):
    field = Image.fromarray(rng.normal(size=(7, 9)).astype(np.float32))
    return np.asarray(field.resize(SIZE, Image.Resampling.BICUBIC)) > 0


def grounds(first, second, truth, rng):
    """The same mask on four kinds of picture."""
    sharp = Image.fromarray(truth).convert("L")
    yield "photo composites", Image.composite(first, second, sharp)
    # Studio-like: out of focus, a third of the contrast, and sensor noise.
    noise = rng.normal(0, 2, (*truth.shape, 3))
    defocused = Image.composite(first, second, sharp).filter(ImageFilter.GaussianBlur(6))
    yield "soft", (np.asarray(defocused) / 3 + 85 + noise).round().astype(np.uint8)
    yield "flat", np.full((*truth.shape, 3), 128, np.uint8)
    yield "flat with noise", (128 + 2.5 * noise).round().astype(np.uint8)


def boundary_length(truth):
    """Pixel sides overstate a curve's length by 4/π on average."""
    sides = np.count_nonzero(np.diff(truth, axis=0)) + np.count_nonzero(np.diff(truth, axis=1))
    return sides * np.pi / 4


def mean_errors(data, shrink=8, modes=MODES):
    """{ground: {mode: error}} over six pairs of photos."""
    rng = np.random.default_rng(0)
    paths = sorted((data / "photos").glob("*.jpg"))
    errors = {}
    for pair in zip(paths[:6], paths[6:], strict=True):
        truth = random_mask(rng)
        coarse = np.asarray(Image.fromarray(truth).convert("L").reduce(shrink)) > 127
        upright = (ImageOps.exif_transpose(Image.open(path)) for path in pair)
        photos = [photo.resize(SIZE, Image.Resampling.BOX) for photo in upright]
        for ground, picture in grounds(*photos, truth, rng):
            for mode in modes:
                wrong = np.count_nonzero(edgeseg.refine(picture, coarse, mode=mode) != truth)
                found = errors.setdefault(ground, {}).setdefault(mode, [])
                found.append(wrong / boundary_length(truth))
    return {g: {m: float(np.mean(e)) for m, e in by_mode.items()} for g, by_mode in errors.items()}


def print_table(errors):
    print("| Ground | Nearest | Paper | Cascade | Cascade / nearest |\n|---|---|---|---|---|")
    for ground, by_mode in errors.items():
        cells = " | ".join(f"{by_mode[mode]:.2f}" for mode in MODES)
        print(f"| {ground} | {cells} | {by_mode['cascade'] / by_mode['nearest']:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--shrink", type=int, default=8)
    args = parser.parse_args()
    print_table(mean_errors(args.data, args.shrink))
