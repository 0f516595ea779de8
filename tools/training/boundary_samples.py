"""Samples for the boundary network: crops of the scenes, with what it should say of them."""

from typing import NamedTuple

import cv2
import numpy as np

from edgeseg.native.arrays import Array
from tools.training.camera import as_bytes, degraded
from tools.training.scenes import Scene

SIDE = 128  # working pixels along a crop
MAJOR_SHARE = 0.04  # a boundary counts in full as major if both its regions are this large
PASTED_SHARE = 0.25
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_NEAR = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


class Example(NamedTuple):
    """A scene at twice the working size, with its targets."""

    rgb: Array
    levels: Array  # (levels, h, w) uint8
    targets: Array  # (h, w, 4) uint8: on a boundary, near a major one, near any, and labelled

    @classmethod
    def of(cls, scene: Scene) -> Example:
        """A target is the share of the scene's levels that have it."""
        maps = np.mean([_targets(labels) for labels in scene.levels], axis=0)
        labelled = cv2.dilate(scene.levels.any(axis=0).view(np.uint8), _NEAR)
        return cls(scene.rgb, scene.levels, as_bytes(np.dstack([maps, labelled])))


def draw_sample(examples: list[Example], random: np.random.Generator) -> tuple[Array, Array]:
    """A crop and its targets, sometimes with a region of another picture laid over it."""
    example = examples[random.integers(len(examples))]
    view = _view(example, random)
    rgb, targets = _warp(example.rgb, view), _warp(example.targets, view)
    if random.random() < PASTED_SHARE:
        _paste(examples, random, rgb, targets)
    small = _shrink(rgb)
    if random.random() < 0.3:  # a large photo scaled down has sharper edges than a small one
        small = cv2.addWeighted(small, 1.6, cv2.GaussianBlur(small, (3, 3), 0), -0.6, 0)
    return degraded(small, random), _shrink(targets)


def _targets(labels: Array) -> Array:
    on_line = (cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, _CROSS) > 0).astype(np.float32)
    line = np.minimum(1.4 * cv2.GaussianBlur(on_line, (0, 0), 0.9), 1)
    share = (np.bincount(labels.ravel()) / labels.size).astype(np.float32)
    weight = np.minimum(np.sqrt(cv2.erode(share[labels], _CROSS) / MAJOR_SHARE), 1)
    return np.dstack([line, cv2.dilate(weight * on_line, _NEAR), cv2.dilate(on_line, _NEAR)])


def _view(example: Example, random: np.random.Generator) -> Array:
    """An affine map from a crop at twice the working size into the example."""
    half = np.array(example.rgb.shape[1::-1]) / 2
    # Most scenes are close-ups, so they are shown smaller than the working size would have them.
    step = np.exp(random.uniform(-0.15, 0.6) + random.uniform(-0.15, 0.15, 2))
    angle = random.normal(0, 0.1) if random.random() < 0.75 else random.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * step * [random.choice([-1, 1]), 1]
    centre = half + random.uniform(-1, 1, 2) * np.maximum(half - 0.9 * SIDE * step.mean(), 16)
    return np.column_stack([linear, centre - linear @ [SIDE, SIDE]])


def _warp(source: Array, view: Array) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(source, view, (2 * SIDE,) * 2, flags=flags, borderMode=cv2.BORDER_REFLECT)


def _paste(
    examples: list[Example], random: np.random.Generator, rgb: Array, targets: Array
) -> None:
    """Lay one region's shape over a crop. Its outline is a boundary known exactly."""
    donor = examples[random.integers(len(examples))]
    view, labels = _view(donor, random), donor.levels[random.integers(len(donor.levels))]
    x, y = (view @ [SIDE, SIDE, 1]).astype(int)
    label = labels[y, x]
    inside = np.uint8(_warp((labels == label) * np.uint8(255), view) > 127)
    if not label or not 0.02 < inside.mean() < 0.6:
        return
    if random.random() < 0.5:  # any other content, so that no trace of the old edge gives it away
        donor = examples[random.integers(len(examples))]
        view = _view(donor, random)
    alpha = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), random.uniform(0.4, 1.2))
    rgb[:] = cv2.blendLinear(_warp(donor.rgb, view), rgb, alpha, 1 - alpha)
    cv2.copyTo(_warp(donor.targets, view), inside, targets)
    outline = _targets(inside)
    np.maximum(targets, as_bytes(np.dstack([0.9 * outline, outline[..., 2]])), out=targets)


def _shrink(picture: Array) -> Array:
    return cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
