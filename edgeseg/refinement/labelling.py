"""Runs a refiner, and keeps the guarantees on what comes out: no gaps, and 0 outside the mask."""

import math
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native.arrays import Array, label_dtype
from edgeseg.refinement import masking
from edgeseg.refinement.cascade import Cascade
from edgeseg.refinement.learned import Learned
from edgeseg.refinement.nearest import Nearest
from edgeseg.refinement.paper import Paper
from edgeseg.refinement.refiner import Refiner
from edgeseg.refinement.runs import count_runs
from edgeseg.source.header import Header, Picture
from edgeseg.source.pixels import strips

REFINERS: dict[str, type[Refiner]] = {
    each.name: each for each in (Learned, Cascade, Paper, Nearest)
}


class Demands(NamedTuple):
    """What full-size labels must keep to."""

    row_runs: int  # the most runs that the plan has room for in a row, on average
    n_segments: int | None = None  # the most to keep
    min_size: int = 0


def cost(refiner: Refiner, header: Header, coarse: Shape, segments: int, demands: Demands) -> Cost:
    """The cost of `refined` for at most so many coarse segments, and of uncropping its labels."""
    area, width = header.area, label_dtype(segments)().itemsize
    memory, seconds, _ = refiner.cost(area, coarse)
    if area.mask_runs is not None or demands.min_size:
        extra = masking.cost(area.shape, demands.row_runs, area.mask_runs or 0, segments)
        memory, seconds = memory + extra.memory_bytes, seconds + extra.seconds
    if header.box:
        memory += width * math.prod(area.shape)
        width = masking.widest_labels(area.shape, area.mask_runs or 0, segments)
    return Cost(memory, seconds, width * math.prod(header.shape))


def fill(refiner: Refiner, picture: Picture, coarse: Array, labels: Array) -> None:
    """`Refiner.fill`, with 0 outside the mask."""
    refiner.fill(picture, coarse, labels)
    if picture.mask:
        masking.blank(labels, picture.mask)


def refined(
    refiner: Refiner, picture: Picture, coarse: Array, segments: int, demands: Demands
) -> tuple[Array, int]:
    """Full-size labels 1..n and n, from `coarse` labels 1..segments.

    A mask or a least size can change the count.
    """
    labels = np.empty(picture.pixels.shape, label_dtype(segments))
    fill(refiner, picture, coarse, labels)
    if not (picture.mask or demands.min_size):
        return _without_gaps(labels, segments) if refiner.loses_segments else (labels, segments)
    runs = count_runs(labels)
    if runs > masking.most_runs(
        labels.shape, demands.row_runs, picture.mask.runs if picture.mask else 0
    ):
        # Only boundaries denser than the coarse grid get here, and those follow no real edge.
        fill(Nearest(), picture, coarse, labels)
        runs = count_runs(labels)
    return masking.mend(labels, segments, demands.n_segments, runs, demands.min_size)


def _without_gaps(labels: Array, segments: int) -> tuple[Array, int]:
    present = np.zeros(segments + 1, bool)
    for rows in strips(labels.shape):
        present[labels[rows]] = True
    count = int(present.sum())
    numbers = present.cumsum(dtype=labels.dtype)
    for rows in strips(labels.shape):
        labels[rows] = numbers.take(labels[rows])
    return labels.astype(label_dtype(count), copy=False), count
