"""Runs one of the refinement modes, and keeps the guarantees on what comes out."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.errors import unknown_name
from edgeseg.native.arrays import Array, label_dtype
from edgeseg.refinement import cascade, masking, paper
from edgeseg.refinement.nearest import enlarge
from edgeseg.refinement.runs import count_runs
from edgeseg.source.header import Header, Picture
from edgeseg.source.pixels import strips

Mode = Literal["cascade", "paper", "nearest"]


@dataclass(frozen=True)
class Refiner:
    """A refinement mode, and the threads and buffers that it may use."""

    mode: Mode = "cascade"
    threads: int = 1
    lean: bool = False

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            raise unknown_name("refinement", self.mode, get_args(Mode))

    def cost(self, header: Header, working: Shape, segments: int) -> Cost:
        """The cost of `labels` for at most so many coarse segments."""
        pixels = header.shape[0] * header.shape[1]
        if self.mode == "cascade":
            memory, seconds, _ = cascade.cost(header, working, self.threads, self.lean)
        elif self.mode == "paper":
            memory, seconds, _ = paper.cost(header, working)
        else:
            memory, seconds = 32 * sum(header.shape), 0.1e-9 * pixels
        if header.mask_runs is not None:
            extra = masking.cost(header.shape, working, header.mask_runs, segments)
            memory, seconds = memory + extra.memory_bytes, seconds + extra.seconds
        return Cost(memory, seconds, pixels * label_dtype(segments)().itemsize)

    def workspaces(self, shape: Shape) -> list[cascade.Workspace]:
        """Buffers that can be passed to `labels` again and again."""
        count = self.threads if self.mode == "cascade" else 0
        return [cascade.Workspace(shape, self.lean) for _ in range(count)]

    def fill(
        self,
        picture: Picture,
        coarse: Array,
        labels: Array,
        workspaces: list[cascade.Workspace] | None = None,
    ) -> None:
        """Fill `labels` with the values of int32 `coarse`, 1 or more, and 0 outside the mask."""
        if self.mode == "cascade":
            cascade.cascade(
                picture, coarse, labels, workspaces or self.workspaces(picture.pixels.shape)
            )
        elif self.mode == "paper":
            paper.paper(picture, coarse, labels)
        else:
            enlarge(coarse, labels)
        if picture.mask:
            masking.blank(labels, picture.mask)

    def labels(
        self, picture: Picture, coarse: Array, segments: int, wanted: int | None = None
    ) -> tuple[Array, int]:
        """Full-size labels 1..n and n, from `coarse` labels 1..segments.

        A mask can change the count; `wanted` is then the most to keep.
        """
        labels = np.empty(picture.pixels.shape, label_dtype(segments))
        self.fill(picture, coarse, labels)
        if picture.mask:
            return mended(picture, coarse, labels, segments, wanted)
        if self.mode == "paper":
            return _without_gaps(labels, segments)
        return labels, segments


def mended(
    picture: Picture, coarse: Array, labels: Array, segments: int, wanted: int | None
) -> tuple[Array, int]:
    """`masking.mend`, within the memory that was planned for it."""
    assert picture.mask
    runs = count_runs(labels)
    if runs > masking.most_runs(
        picture.mask.shape, (len(coarse), coarse.shape[1]), picture.mask.runs
    ):
        # Only boundaries denser than the coarse grid get here, and those follow no real edge.
        Refiner("nearest").fill(picture, coarse, labels)
        runs = count_runs(labels)
    return masking.mend(labels, segments, wanted, runs)


def _without_gaps(labels: Array, segments: int) -> tuple[Array, int]:
    shape = labels.shape[0], labels.shape[1]
    present = np.zeros(segments + 1, bool)
    for rows in strips(shape):
        present[labels[rows]] = True
    count = int(present.sum())
    numbers = present.cumsum(dtype=labels.dtype)
    for rows in strips(shape):
        labels[rows] = numbers.take(labels[rows])
    return labels.astype(label_dtype(count), copy=False), count
