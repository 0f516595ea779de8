"""Training samples for the boundary network: BSDS crops, as a board's camera might see them."""

from pathlib import Path

import cv2
import numpy as np
import scipy.io
from PIL import Image

from edgeseg.native.arrays import Array

SIDE = 128  # working pixels along a crop
TOLERANCE = 3.5  # source pixels between a boundary and the places that count as near it
MAJOR_SHARE = 0.04  # a boundary counts in full as major if both its regions are this large


class Example:
    """One BSDS picture, what people drew on it, and the three maps that the network learns."""

    def __init__(self, picture: Path, drawings: Path) -> None:
        self.rgb = np.asarray(Image.open(picture).convert("RGB"))
        people = scipy.io.loadmat(drawings)["groundTruth"][0]
        self.segmentations = [person["Segmentation"][0, 0] for person in people]
        self.targets = _as_bytes(np.mean([_targets(drawn) for drawn in self.segmentations], 0))


def read_examples(data: Path) -> list[Example]:
    """The 200 pictures of BSDS train, in order of name."""
    root = data / "bsds500" / "data"
    pictures = sorted((root / "images" / "train").glob("*.jpg"))
    if not pictures:
        raise SystemExit(f"No BSDS500 training pictures under {root}. Name the data folder.")
    return [Example(path, root / "groundTruth/train" / f"{path.stem}.mat") for path in pictures]


def draw_sample(examples: list[Example], random: np.random.Generator) -> tuple[Array, Array]:
    """A uint8 (SIDE, SIDE, 3) picture and its uint8 targets of the same shape."""
    rgb, targets = _scene(examples, random)
    rgb = _shrink(rgb) if random.random() < 0.8 else _shrink_crisply(rgb)
    return _degrade(rgb, random), _shrink(targets)


def _targets(segmentation: Array) -> Array:
    """(h, w, 3) in 0..1: on a boundary, near one between large regions, and near any."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    on_line = cv2.morphologyEx(segmentation, cv2.MORPH_GRADIENT, cross) > 0
    line = np.minimum(1.4 * cv2.GaussianBlur(on_line.astype(np.float32), (0, 0), 0.9), 1)
    share = (np.bincount(segmentation.ravel()) / segmentation.size).astype(np.float32)
    weight = np.minimum(np.sqrt(cv2.erode(share[segmentation], cross) / MAJOR_SHARE), 1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(2 * TOLERANCE),) * 2)
    near = cv2.dilate(on_line.astype(np.float32), disc)
    return np.dstack([line, cv2.dilate(weight * on_line, disc), near])


def _as_bytes(unit: Array) -> Array:
    return np.rint(255 * unit).astype(np.uint8)


def _view(example: Example, random: np.random.Generator) -> Array:
    """An affine map from a crop at twice the working size into the example."""
    height, width = example.rgb.shape[:2]
    step = np.exp(random.uniform(-0.5, 0.35) + random.uniform(-0.15, 0.15, 2))
    angle = random.normal(0, 0.12) if random.random() < 0.55 else random.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * step * [random.choice([-1, 1]), 1]
    half = np.array([width, height]) / 2
    centre = half + random.uniform(-1, 1, 2) * np.maximum(half - 0.85 * SIDE * step.mean(), 0)
    return np.column_stack([linear, centre - linear @ [SIDE, SIDE]])


def _warp(source: Array, view: Array) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(source, view, (2 * SIDE,) * 2, flags=flags, borderMode=cv2.BORDER_REFLECT)


def _scene(examples: list[Example], random: np.random.Generator) -> tuple[Array, Array]:
    """A crop at twice the working size, sometimes with a region of another picture laid over it."""
    example = examples[random.integers(len(examples))]
    view = _view(example, random)
    rgb, targets = _warp(example.rgb, view), _warp(example.targets, view)
    if random.random() < 0.3:
        _paste_region(examples, random, rgb, targets)
    return rgb, targets


def _paste_region(
    examples: list[Example], random: np.random.Generator, rgb: Array, targets: Array
) -> None:
    """Cut one drawn region's shape out of a picture. Its outline is a boundary known exactly."""
    donor = examples[random.integers(len(examples))]
    drawn = donor.segmentations[random.integers(len(donor.segmentations))]
    view = _view(donor, random)
    x, y = (view @ [SIDE, SIDE, 1]).astype(int)
    inside = _warp((drawn == drawn[y, x]).astype(np.uint8) * 255, view) > 127
    if not 0.03 < inside.mean() < 0.6:
        return
    if random.random() < 0.5:  # any other content, so that no trace of the old edge gives it away
        donor = examples[random.integers(len(examples))]
        view = _view(donor, random)
    mask = inside.astype(np.uint8)
    alpha = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), random.uniform(0.4, 1.2))
    rgb[:] = cv2.blendLinear(_warp(donor.rgb, view), rgb, alpha, 1 - alpha)
    cv2.copyTo(_warp(donor.targets, view), mask, targets)
    np.maximum(targets, _as_bytes(0.9 * _targets(mask)), out=targets)


def _shrink(picture: Array) -> Array:
    return cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _shrink_crisply(rgb: Array) -> Array:
    """A large photo scaled down has sharper edges than a small one."""
    small = _shrink(rgb)
    return cv2.addWeighted(small, 1.6, cv2.GaussianBlur(small, (3, 3), 0), -0.6, 0)


def _degrade(rgb: Array, random: np.random.Generator) -> Array:
    """Change colour and exposure, then add blur, sensor noise and JPEG blocks."""
    grey = np.tile([0.299, 0.587, 0.114], (3, 1))
    saturation = 0 if random.random() < 0.1 else np.exp(random.normal(0, 0.3))
    mix = np.eye(3) - grey
    if random.random() < 0.25:
        mix = mix[:, random.permutation(3)]
    cast = np.exp(random.normal(0, 0.06, (3, 1))) if saturation else 1
    rgb = cv2.transform(rgb, cast * (grey + saturation * mix))
    exposure = random.uniform(0.15, 0.6) if random.random() < 0.1 else random.uniform(0.75, 1.15)
    curve = exposure * np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.25))
    rgb = cv2.LUT(rgb, _as_bytes(np.minimum(curve, 1)))
    if random.random() < 0.12:
        rgb = cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.4, 1.1))
    if random.random() < 0.25:
        noise = random.standard_normal((SIDE, SIDE, random.choice([1, 3, 3])), np.float32)
        rgb = np.clip(rgb + random.uniform(1, 12) * exposure * noise + 0.5, 0, 255).astype(np.uint8)
    if random.random() < 0.08:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 90))]
        rgb = cv2.imdecode(cv2.imencode(".jpg", rgb, quality)[1], cv2.IMREAD_COLOR)
    return rgb
