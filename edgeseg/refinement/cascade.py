"""Refinement in steps of ×2, each with a band of ±2 pixels on its own grid.

The grids live inside the full-size labels, and a step goes through them in windows of rows whose
bands fit a fixed workspace. So memory doesn't depend on the content, and the windows, which share
nothing, can run on any number of threads with the same result.
"""

import functools
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native.arrays import Array
from edgeseg.native.threads import share
from edgeseg.refinement import band, band_graph
from edgeseg.refinement.nearest import enlarge, split_rows
from edgeseg.source.header import Header, Picture
from edgeseg.source.pixels import WIDEST_SPREAD

_FEWEST_CELLS, _MOST_CELLS = 3072, 32768
_BYTES_A_CELL = 24 + 34 * band_graph.MOST_NODES_A_CELL
_WORTH_SHARING = 1000  # boundary cells
_LEAN = 4  # a lean workspace is this many times smaller


class Step(NamedTuple):
    """Cells of `cell` pixels are refined into `split` × `split` children."""

    cell: int
    split: int


class Workspace:
    """One thread's buffers."""

    def __init__(self, shape: Shape, lean: bool) -> None:
        cells = _capacity(shape, lean)
        nodes = band_graph.MOST_NODES_A_CELL * cells + 1  # and one for an unwanted offer
        self.band = np.empty((cells, 6), np.int32)
        self.ys, self.xs, self.parent, self.prior = np.empty((4, nodes), np.int32)
        self.colours = np.empty((nodes, 4), np.uint8)
        self.edges = np.empty((nodes, 2), np.uint32)
        self.weights = np.empty(nodes, np.uint16)
        self.order = np.empty(nodes, np.uint32)
        self.counts = np.empty(band_graph.WEIGHT_LEVELS, np.uint32)
        self.row = np.empty(shape[1] + 1, np.int32)


def cost(header: Header, working: Shape, threads: int, lean: bool) -> Cost:
    """The cost of `cascade`, labels apart."""
    height, width = header.shape
    workspace = _capacity(header.shape, lean) * _BYTES_A_CELL + 8 * width + header.reading_bytes
    # A photo's boundaries are some ten times as long as its side.
    band_seconds = sum(1 / step.cell * step.split for step in steps(header.shape, working))
    seconds = 0.35e-9 * height * width + 1.05e-6 * (height * width) ** 0.5 * band_seconds
    return Cost(threads * workspace + 32 * (height + width), seconds)


def steps(shape: Shape, coarse: Shape) -> list[Step]:
    """From the largest power of two that fits in a coarse cell down to single pixels."""
    if coarse == shape:
        return []
    cell = 1 << (min(shape[0] // coarse[0], shape[1] // coarse[1]).bit_length() - 1)
    # The halvings move a boundary by nearly 2 cells in all. A longer coarse cell needs more.
    stretch = max(shape[0] / coarse[0], shape[1] / coarse[1]) / cell
    slides = max(cell == 1, min(int(stretch) - 1, 8))
    return [Step(cell, 1)] * slides + [Step(cell >> n, 2) for n in range(cell.bit_length() - 1)]


def cascade(picture: Picture, coarse: Array, labels: Array, workspaces: list[Workspace]) -> None:
    """Fill `labels` from int32 `coarse` labels of 1 or more, on one thread for each workspace."""
    height, width = labels.shape
    all_steps = steps((height, width), (coarse.shape[0], coarse.shape[1]))
    enlarge(coarse, labels, all_steps[0].cell if all_steps else 1)
    for index, step in enumerate(all_steps):
        columns, counts = -(-width // step.cell), np.empty(-(-height // step.cell), np.int32)
        band.count_boundary_cells(labels, step.cell, columns, band.flag_rows(columns)[0], counts)
        windows = _windows(counts, len(workspaces[0].band))
        guide = None if index else coarse
        refine = functools.partial(_refine_window, picture, guide, labels, step, workspaces)
        share(refine, windows, len(workspaces))
        for _, seam in windows:
            _split(labels, step, seam, min(seam + 1, len(counts)), workspaces[0])


def _capacity(shape: Shape, lean: bool) -> int:
    """Uncertain cells in a window: at least enough for a level horizon across the last grid."""
    cells = min(max(_FEWEST_CELLS, 3 * shape[1] // 2), _MOST_CELLS)
    return min(cells // _LEAN if lean else cells, shape[0] * shape[1])


def _windows(counts: Array, capacity: int) -> list[tuple[int, int]]:
    """Ranges of rows whose boundary cells fit the workspace, with one row between them.

    That row, the seam, stays certain for this step, so it is put where few boundaries cross.
    """
    before = np.concatenate([[0], counts.cumsum()])
    total = int(before[-1])
    # An even number of equal windows keeps two cores busy to the end.
    planned = 1 if total < _WORTH_SHARING else 2 * -(-total // (2 * capacity * 7 // 8))
    windows: list[tuple[int, int]] = []
    top = 0
    while top < len(counts):
        left = planned - len(windows)
        cells = capacity if left <= 1 else min(capacity, (total - before[top]) // left * 8 // 7)
        bottom = max(int(before.searchsorted(before[top] + cells, "right")) - 1, top + 1)
        if bottom < len(counts):
            earliest = max(int(before.searchsorted(before[top] + cells * 3 // 4)) - 1, top + 1)
            bottom -= int(counts[min(earliest, bottom) : bottom + 1][::-1].argmin())
        windows.append((top, bottom))
        top = bottom + 1
    return windows


def _refine_window(
    picture: Picture,
    coarse: Array | None,
    labels: Array,
    step: Step,
    workspaces: list[Workspace],
    worker: int,
    window: tuple[int, int],
) -> None:
    work, columns = workspaces[worker], -(-labels.shape[1] // step.cell)
    flags = band.flag_rows(columns)
    marked = band.mark_band(
        labels, step.cell, columns, *window, band.CONNECTED_RINGS, flags, work.row, work.band
    )
    cells = work.band[:marked]
    if marked:
        sizes = band_graph.build_graph(
            labels, *step, cells, work.ys, work.xs, work.parent, work.prior, work.edges
        )
        nodes, edges = divmod(sizes, 1 << 32)
        size = step.cell // step.split
        if coarse is not None:
            children = work.prior[: marked * step.split**2]
            band_graph.follow_coarse(
                coarse, *picture.pixels.shape, size, work.ys, work.xs, children
            )
        points = (
            work.ys[:nodes],
            work.xs[:nodes],
            min(size // 2, WIDEST_SPREAD),
            work.colours[:nodes],
        )
        picture.pixels.sample(*points)
        if picture.mask:
            picture.mask.hide(*points)
        band_graph.propagate(
            work.edges[:edges],
            work.colours,
            work.prior,
            work.weights,
            work.counts,
            work.order,
            work.parent,
        )
    _split(labels, step, *window, work)
    band_graph.write_band(labels, *step, cells, work.parent)


def _split(labels: Array, step: Step, top: int, bottom: int, work: Workspace) -> None:
    if step.split == 2:
        split_rows(labels, step.cell, top, bottom, work.row.view(labels.dtype))
