"""How far refined outlines lie from the truth, beside bilinear and OpenCV's guided filter.

The error is the wrong area over the true outline's length: the mean distance in pixels.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

import edgeseg
from edgeseg.native.arrays import Array

SHRINK, RADII, EPSILON = 8, (6, 12, 20), 50
Contender = Callable[[Array, Array], Array]


def read_outlines(data: Path) -> Iterator[tuple[Array, Array]]:
    """Each photo, and its true mask."""
    for path in sorted((data / "outlines").glob("*.mask.*")):
        photo = Image.open(path.with_name(path.name.split(".")[0] + ".jpg")).convert("RGB")
        yield np.asarray(photo), np.asarray(Image.open(path).convert("L")) > 127


def reduced(mask: Array) -> Array:
    size = [round(side / SHRINK) for side in mask.shape[::-1]]
    return cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def as_a_network_errs(truth: Array, random: np.random.Generator) -> Array:
    """Moved by a smooth field (σ = 5 px on a 64 px grid), blurred, reduced and left soft."""
    knots = random.normal(0, 5, (*(side // 64 + 1 for side in truth.shape), 2)).astype(np.float32)
    moves = cv2.resize(knots, truth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    moves += np.indices(truth.shape, np.float32)[::-1].transpose(1, 2, 0)
    moved = cv2.remap(np.float32(truth), moves, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return reduced(cv2.GaussianBlur(moved, (0, 0), 5))


def bilinear(photo: Array, coarse: Array) -> Array:
    return cv2.resize(coarse.astype(np.float32), photo.shape[1::-1])


def guided(radius: int, epsilon: float = EPSILON) -> Contender:
    return lambda photo, coarse: cv2.ximgproc.guidedFilter(
        photo, bilinear(photo, coarse), radius, epsilon
    )


def as_run_refines(photo: Array, coarse: Array) -> Array:
    return edgeseg.refine(photo, coarse > 0.5, "glass", mode="cascade")


def error(found: Array, truth: Array) -> float:
    """Pixel sides overstate a curve's length by 4/π on average."""
    sides = np.count_nonzero(np.diff(truth, axis=0)) + np.count_nonzero(np.diff(truth, axis=1))
    return np.count_nonzero((found > 0.5) != truth) / (sides * np.pi / 4)


def print_table(title: str, columns: dict[str, dict[str, float]], digits: int = 2) -> None:
    """Of the guided filter's settings, the best for each column stands for it."""
    print(f"| {title} | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 1) + "|")
    best = [min(v for k, v in each.items() if "guided" in k) for each in columns.values()]
    for name in [*(k for k in next(iter(columns.values())) if "guided" not in k), "guided filter"]:
        values = zip(columns.values(), best, strict=True)
        cells = (
            f"{each.get(name, b):.{digits}f} ({each.get(name, b) / b:.2f}×)" for each, b in values
        )
        print(f"| {name} | " + " | ".join(cells) + " |")
    print()


def outline_errors(data: Path) -> dict[str, dict[str, float]]:
    contenders = {"refine": edgeseg.refine, "run's cascade": as_run_refines, "bilinear": bilinear}
    contenders |= {f"guided {radius}": guided(radius) for radius in RADII}
    random, found = np.random.default_rng(0), {}
    for photo, truth in read_outlines(data):
        masks = {"Exact": reduced(truth) > 0.5, "As a network's": as_a_network_errs(truth, random)}
        for kind, coarse in masks.items():
            for name, contender in contenders.items():
                errors = found.setdefault(kind, {}).setdefault(name, [])
                errors.append(error(contender(photo, coarse), truth))
    return {kind: {k: float(np.mean(v)) for k, v in each.items()} for kind, each in found.items()}


def composites(data: Path) -> Iterator[tuple[str, Array, Array]]:
    """Two photos joined through a car's mask that is sharp, blurred, smeared or hairy."""
    random, paths = np.random.default_rng(0), sorted((data / "photos").glob("*.jpg"))
    for (_, truth), *pair in zip(read_outlines(data), paths[:6], paths[6:], strict=False):
        upright = (ImageOps.exif_transpose(Image.open(path)) for path in pair)
        front, back = (np.asarray(each.resize(truth.shape[::-1])) for each in upright)
        solid, hair = np.float32(truth), np.uint8(truth) * np.uint8(255)
        outline = np.argwhere(cv2.morphologyEx(hair, cv2.MORPH_GRADIENT, np.ones((3, 3))))
        for root in random.choice(outline[:, ::-1], 2500):
            tip = np.rint(root + random.normal(0, 10, 2)).astype(int)
            cv2.line(hair, root.tolist(), tip.tolist(), 255, 1, cv2.LINE_AA)
        for kind, alpha in {
            "Sharp": cv2.GaussianBlur(solid, (0, 0), 0.8),
            "Out of focus": cv2.GaussianBlur(solid, (0, 0), 5),
            "Moving": cv2.blur(solid, (21, 3)),
            "Hairy": np.float32(hair / 255),
        }.items():
            yield kind, cv2.blendLinear(front, back, alpha, 1 - alpha), alpha


def matte_errors(data: Path) -> dict[str, dict[str, float]]:
    """The mean error of alpha, 0 to 1, within 8 pixels of where it is soft."""
    contenders = {"matte": lambda *both: edgeseg.matte(*both) / 255, "bilinear": bilinear}
    contenders |= {f"guided {r} {e}": guided(r, e) for r in (4, *RADII) for e in (10, EPSILON, 500)}
    found: dict = {}
    for kind, photo, alpha in composites(data):
        band = cv2.dilate(np.uint8(abs(alpha - 0.5) < 0.49), np.ones((17, 17))) > 0
        for name, contender in contenders.items():
            errors = abs(np.nan_to_num(contender(photo, reduced(alpha) > 0.5)).clip(0, 1) - alpha)[
                band
            ]
            found.setdefault(kind, {}).setdefault(name, []).append(errors.mean())
    return {kind: {k: float(np.mean(v)) for k, v in each.items()} for kind, each in found.items()}


def timings(data: Path) -> dict[str, dict[str, float]]:
    """Of a car, at its own size and enlarged to 12 megapixels."""
    photo, truth = next(read_outlines(data))
    found = {}
    for size in (photo.shape[1::-1], (4242, 2832)):
        large = cv2.resize(photo, size, interpolation=cv2.INTER_CUBIC)
        coarse, column = reduced(cv2.resize(np.float32(truth), size)) > 0.5, {}
        for name, contender in {
            "refine": edgeseg.refine,
            "matte": edgeseg.matte,
            "run's cascade": as_run_refines,
            "guided": guided(RADII[1]),
        }.items():
            stamps = [(contender(large, coarse), time.perf_counter())[1] for _ in range(8)]
            column[name] = 1e3 * float(np.median(np.diff(stamps)))
        found[f"{np.prod(size) / 1e6:.1f} MP"] = column
    return found


def close_ups(data: Path, side: int = 120) -> Image.Image:
    """A row each for bilinear, the guided filter, the cascade and `refine`, from the exact mask."""
    random, columns = np.random.default_rng(1), []
    for photo, truth in list(read_outlines(data))[1::2]:
        coarse, outline = reduced(truth) > 0.5, np.argwhere(np.diff(truth, axis=0))
        top, left = (random.choice(outline) - side // 2).clip(0, np.subtract(truth.shape, side))
        box, column = np.s_[top : top + side, left : left + side], []
        for contender in (bilinear, guided(RADII[1]), as_run_refines, edgeseg.refine):
            inside = (contender(photo, coarse) > 0.5)[box][..., None]
            column.append(np.where(inside, photo[box], photo[box] // 3 + np.uint8([0, 140, 60])))
        columns.append(np.vstack(column))
    return Image.fromarray(np.hstack(columns).repeat(2, axis=0).repeat(2, axis=1))


def report(options: argparse.Namespace) -> None:
    print_table("Error in pixels", outline_errors(options.data))
    print_table("Error of alpha", matte_errors(options.data), 3)
    print_table("Milliseconds", timings(options.data), 1)
    if options.close_ups:
        close_ups(options.data).save(options.close_ups)
