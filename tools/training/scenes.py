"""The training photos, and label maps made from their model-labelled masks."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from edgeseg.native.arrays import Array

PIXELS = 481 * 321  # every picture is brought to this area, four times the working size's
# The least share of the picture that a mask needs at each level, and whether parts count.
LEVELS = ((0.03, False), (0.008, False), (0.002, False), (0.012, True), (0.002, True))
_GAP = np.ones((5, 5), np.uint8)


class Scene(NamedTuple):
    """A picture, and its regions at several levels of detail. Label 0 is what no mask covers."""

    rgb: Array  # (h, w, 3) uint8
    levels: Array  # (levels, h, w) uint8, the coarsest first


class Photo(NamedTuple):
    """A photo at its own size, and its masks as COCO's run lengths."""

    rgb: Array
    runs: list[Array]
    scores: Array  # how good SAM thought each mask, and how stable

    def mask(self, index: int, size: tuple[int, int] | None = None) -> Array:
        """One mask without its specks, at the photo's size or at another (width, height)."""
        runs, own_size = self.runs[index], self.rgb.shape[1::-1]
        columns = np.repeat(np.arange(len(runs), dtype=np.uint8) % 2 * 255, runs)
        soft = cv2.resize(columns.reshape(own_size).T, size or own_size)
        return cv2.GaussianBlur(soft, (0, 0), 1.0) > 127


def read_photos(data: Path) -> Iterator[Photo]:
    """The photos of `data`/scenes that have a mask, in order of name."""
    root = data / "scenes"
    if not (root / "masks.json.gz").is_file():
        raise SystemExit(f"There are no training scenes in {root}. Name the data folder.")
    entries = json.loads(gzip.decompress((root / "masks.json.gz").read_bytes()))
    for name, entry in sorted(entries.items()):
        if masks := entry["masks"]:
            yield Photo(
                np.asarray(Image.open(root / "images" / name).convert("RGB")),
                [np.array(mask["counts"], np.int32) for mask in masks],
                np.array([(mask["score"], mask["stability"]) for mask in masks]),
            )


def scene_of(photo: Photo) -> Scene:
    """Even doubtful masks are kept: leaving a real boundary out does more harm."""
    height, width, _ = photo.rgb.shape
    zoom = (PIXELS / (height * width)) ** 0.5
    size = round(zoom * width), round(zoom * height)
    rgb = np.asarray(Image.fromarray(photo.rgb).resize(size, Image.Resampling.LANCZOS))
    return Scene(rgb, _levels([photo.mask(index, size) for index in range(len(photo.runs))]))


def _levels(masks: list[Array]) -> Array:
    """From large things only down to small things and parts, as different people might draw."""
    levels = np.zeros((len(LEVELS), *masks[0].shape), np.uint8)
    for number, mask in enumerate(sorted(masks, key=np.count_nonzero, reverse=True), 1):
        area = np.count_nonzero(mask)
        for labels, (least, with_parts) in zip(levels, LEVELS, strict=True):
            if area >= least * mask.size and (
                with_parts or np.count_nonzero(labels[mask]) < 0.7 * area
            ):
                labels[mask] = number
    return np.stack([_without_gaps(labels) for labels in levels])


def _without_gaps(labels: Array) -> Array:
    """Two masks seldom meet exactly. A thin strip between them goes to the nearer."""
    gaps = np.zeros(labels.shape, bool)
    for number in np.flatnonzero(np.bincount(labels.ravel())):
        own = labels == number
        kept = cv2.morphologyEx(own.view(np.uint8), cv2.MORPH_OPEN, _GAP if number == 0 else None)
        gaps |= own & (kept == 0)
    if gaps.all():
        return labels
    _, nearest = cv2.distanceTransformWithLabels(
        gaps.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return labels[~gaps][nearest - 1]
