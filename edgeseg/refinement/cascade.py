"""Refinement in steps of ×2, each with a band of ±2 pixels on its own grid.

The grids live inside the full-size labels, and a step goes through them in windows of rows whose
bands fit a fixed workspace. So memory doesn't depend on the content, and the windows, which share
nothing, can run on any number of threads with the same result.
"""

import functools
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native.arrays import Array
from edgeseg.native.threads import share
from edgeseg.refinement import band, band_graph, evidence, seams, sides
from edgeseg.refinement.band import Step, Window
from edgeseg.refinement.band_graph import EDGES_A_CELL, NODES_A_CELL, SIDES
from edgeseg.refinement.nearest import enlarge, split_rows
from edgeseg.refinement.refiner import LEAN, Mode, Refiner
from edgeseg.source.header import Header, Picture
from edgeseg.source.pixels import WIDEST_SPREAD, nearest_indices
from edgeseg.structures.counting_sort import Sorting

_FEWEST_CELLS, _MOST_CELLS = 3072, 32768
_BYTES_A_CELL = 4 * (band.COLUMNS + SIDES) + 8 * sides.SUMS + 20 * NODES_A_CELL + 14 * EDGES_A_CELL


class Workspace:
    """One thread's buffers."""

    def __init__(self, shape: Shape, lean: bool) -> None:
        cells = _capacity(shape, lean)
        nodes, edges = NODES_A_CELL * cells, EDGES_A_CELL * cells
        self.band = np.empty((cells, band.COLUMNS), np.int32)
        ys, xs, parent, prior = np.empty((4, nodes), np.int32)
        facing, ends = np.empty((cells, SIDES), np.int32), np.empty((edges, 2), np.uint32)
        self.graph = band_graph.Graph(ys, xs, parent, prior, facing, ends)
        self.colours, self.weights = np.empty((nodes, 4), np.uint8), np.empty(edges, np.uint16)
        self.sorting = Sorting.empty(band_graph.WEIGHT_LEVELS, edges)
        self.sides, self.table = np.empty((cells, sides.SUMS), np.int64), evidence.empty_table()
        self.row = np.empty(shape[1] + 1, np.int32)


@dataclass(frozen=True)
class Cascade(Refiner):
    """The refiner of `run`. One that is used again keeps its buffers."""

    name: ClassVar[Mode] = "cascade"
    _workspaces: dict[Shape, list[Workspace]] = field(default_factory=dict, compare=False)

    def cost(self, header: Header, coarse: Shape) -> Cost:
        height, width = shape = header.shape
        workspace = _capacity(shape, self.lean) * _BYTES_A_CELL + 8 * width + header.reading_bytes
        workspace += evidence.TABLE_BYTES
        # A photo's boundaries are some ten times as long as its side.
        band_seconds = sum(1 / step.cell * step.split for step in steps(shape, coarse))
        seconds = 0.35e-9 * height * width + 1.05e-6 * (height * width) ** 0.5 * band_seconds
        return Cost(self.threads * workspace + 32 * (height + width), seconds)

    def fill(self, picture: Picture, coarse: Array, labels: Array) -> None:
        shape, all_steps = labels.shape, steps(labels.shape, coarse.shape)
        if shape not in self._workspaces:
            self._workspaces[shape] = [Workspace(shape, self.lean) for _ in range(self.threads)]
        enlarge(coarse, labels, all_steps[0].cell if all_steps else 1)
        for step in all_steps:
            shapes = evidence.Shapes.of(coarse, step.cell, shape[0])
            _take_step(picture, shapes, labels, step, self._workspaces[shape])

    def uncertain(self, coarse: Array, shape: Shape) -> Array:
        all_steps = steps(shape, coarse.shape)
        cell = all_steps[0].cell if all_steps else 1
        cells = (nearest_indices(*sides, cell) for sides in zip(coarse.shape, shape, strict=True))
        grid = coarse[np.ix_(*cells)].astype(np.uint32)
        table = np.empty((grid.size * bool(all_steps), band.COLUMNS), np.int32)
        scratch = band.flag_rows(grid.shape[1]), np.empty(grid.shape[1], np.int32)
        marked = table[: band.mark_band(grid, 1, Window(0, len(grid)), *scratch, table)]
        uncertain = np.zeros(grid.shape, bool)
        uncertain[marked[:, band.ROW], marked[:, band.COLUMN]] = True
        return uncertain


def steps(shape: Shape, coarse: Shape) -> list[Step]:
    """From the largest power of two that fits in a coarse cell down to single pixels."""
    if coarse == shape:
        return []
    cell = 1 << (min(shape[0] // coarse[0], shape[1] // coarse[1]).bit_length() - 1)
    # A step sees an edge up to about 1.3 of its cells away. Where half a coarse cell, plus the
    # rounding to this grid, can be further than that, steps on the same grid come first.
    stretch = max(shape[0] / coarse[0], shape[1] / coarse[1]) / cell
    slides = max(cell == 1, min(int(stretch - 0.5), 8))
    halvings = [Step(cell >> n, 2) for n in range(cell.bit_length() - 1)]
    if cell == 2 and slides == 1:  # rounding to so fine a grid would lose the coarse outline
        return [*halvings, Step(1, 1)]
    return [Step(cell, 1)] * slides + halvings


def _take_step(
    picture: Picture,
    shapes: evidence.Shapes,
    labels: Array,
    step: Step,
    workspaces: list[Workspace],
) -> None:
    height, width = labels.shape
    columns, counts = -(-width // step.cell), np.empty(-(-height // step.cell), np.int32)
    band.count_boundary_cells(labels, step.cell, columns, band.flag_rows(columns)[0], counts)
    windows = seams.windows_of(counts, len(workspaces[0].band))
    refine = functools.partial(_refine_window, picture, shapes, labels, step, workspaces)
    share(refine, windows, len(workspaces))
    for _, seam in windows:
        _split(labels, step, seam, min(seam + 1, len(counts)), workspaces[0])
        seams.trim_spurs(labels, *step, seam)


def _capacity(shape: Shape, lean: bool) -> int:
    """Uncertain cells in a window: at least enough for a level horizon across the last grid."""
    cells = min(max(_FEWEST_CELLS, 3 * shape[1] // 2), _MOST_CELLS)
    return min(cells // LEAN if lean else cells, shape[0] * shape[1])


def _refine_window(
    picture: Picture,
    shapes: evidence.Shapes,
    labels: Array,
    step: Step,
    workspaces: list[Workspace],
    worker: int,
    window: Window,
) -> None:
    work, size = workspaces[worker], step.cell // step.split
    graph, flags = work.graph, band.flag_rows(-(-labels.shape[1] // step.cell))
    cells = work.band[: band.mark_band(labels, step.cell, window, flags, work.row, work.band)]
    if len(cells):
        nodes = band_graph.build_graph(labels, step, cells, graph)
        ys, xs, colours = (each[:nodes] for each in (graph.ys, graph.xs, work.colours))
        picture.sample(ys, xs, min(size // 2, WIDEST_SPREAD), colours)
        sides.share_anchors(cells, step.split**2, graph.prior)
        sides.pool_colours(cells, step.split**2, colours, graph.prior, work.sides)
        seen = evidence.Colours(colours.view(np.uint32)[:, 0], work.sides)
        evidence.weigh(labels, step, cells, shapes, seen, work.table, graph.prior)
        sides.follow_clear_colours(cells, step.split**2, colours, graph.prior)
        edges = band_graph.flood(graph, len(cells), step.split, work.sorting.order)
        band_graph.propagate(graph, edges, colours, work.weights, work.sorting)
    _split(labels, step, *window, work)
    band_graph.write_band(labels, *step, cells, graph.parent)


def _split(labels: Array, step: Step, top: int, bottom: int, work: Workspace) -> None:
    if step.split == 2:
        split_rows(labels, step.cell, top, bottom, work.row.view(labels.dtype))
