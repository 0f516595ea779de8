"""The edge networks' way from a rough mask down to pixels, in steps of ×2 along its outlines.

Tiles are worked on alone, so the result is the same for any threads and any size of buffers.
"""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native.arrays import Array
from edgeseg.native.threads import share
from edgeseg.networks import edges
from edgeseg.networks.edges import Reader
from edgeseg.refinement import flat_colours, tiles
from edgeseg.refinement.canvas import Canvas, paint_plain, paint_tiles
from edgeseg.refinement.refiner import LEAN
from edgeseg.refinement.tile_colours import tile_colours
from edgeseg.refinement.tiles import Batch, Level, Lookup, Scratch
from edgeseg.source.header import Header, Picture

EDGE = edges.FIND_EDGE, edges.SHARPEN_EDGE, edges.FINISH_EDGE
ALPHA = edges.FIND_ALPHA, edges.SHARPEN_ALPHA, edges.SHARPEN_ALPHA
OUTLINE_SIDES = 2.5  # a typical object's outline, in lengths of the picture's side
_LEVEL_BYTES, _BATCH_CELLS = 1 << 20, 14_000
_PLAIN_CORE = 16
_BYTES_A_TILE = 96  # its place and labels, and what sorts it into a batch


class Placed(NamedTuple):
    """Cells as in `tiles`, and where the picture lies on them."""

    cells: Array  # (h, w) int32
    box: tuple[float, float, float, float]  # left, top, right and bottom, in cells


class Step(NamedTuple):
    """To cells of so many pixels. Without a reader, the prior stands."""

    cell: int
    reader: Reader | None
    margin: int

    @property
    def core(self) -> int:
        return self.reader.core if self.reader else _PLAIN_CORE

    @property
    def side(self) -> int:
        return self.reader.side if self.reader else _PLAIN_CORE

    def grid(self, shape: Shape) -> Shape:
        """Rows and columns of tiles."""
        return -(-shape[0] // (self.core * self.cell)), -(-shape[1] // (self.core * self.cell))


def first_cell(zoom: float) -> int:
    """For a mask with so many of the picture's pixels to one of its own: about half of that."""
    return 1 << max(0, round(math.log2(zoom / 2)))


@dataclass(frozen=True)
class Descent:
    """Networks read the picture from cells of `first` pixels down to `finest`, powers of two."""

    readers: tuple[Reader, Reader, Reader]  # for the first step, later ones, and single pixels
    first: int
    finest: int = 1
    threads: int = 1
    lean: bool = False

    @property
    def steps(self) -> list[Step]:
        finder, sharpener, finisher = self.readers
        cells = [self.first >> n for n in range(1, self.first.bit_length())]
        steps = [
            Step(cell, sharpener if cell > 1 else finisher, 2)
            for cell in cells
            if cell >= self.finest
        ]
        steps.insert(0, Step(self.first, finder, 4))
        return steps if steps[-1].cell == 1 else [*steps, Step(1, None, 1)]

    def cost(self, header: Header, outline_pixels: float, labels: int = 2) -> Cost:
        """The result and the rough mask apart. Only the time depends on the outlines' length."""
        levels = workspace = 0
        along_outlines = math.inf  # pixels under the last step's slots
        seconds = 0.08e-9 * math.prod(header.shape)
        for step in self.steps:
            (rows, columns), size = step.grid(header.shape), 4 * step.core**2
            slots = min(max(self._level_bytes // size, 3 * columns), rows * columns)
            if step.cell == 1:  # it keeps no tiles, so it takes all that its parents have
                slots = int(min(along_outlines / step.core**2, rows * columns))
            along_outlines = slots * (step.core * step.cell) ** 2
            levels += 5 * rows * columns + slots * size * (step.cell > 1)
            levels += _BYTES_A_TILE * slots
            priors = min(self._batch_priors(step), rows * columns * tiles.MOST_LABELS)
            priors += (min(labels, tiles.MOST_LABELS) - 1) * (labels > 2)
            own = priors * step.side**2 * (16 + 48 * (step.cell > 2) + 8 * (step.cell <= 2))
            workspace = max(
                workspace, own + (step.reader.memory_bytes(priors) if step.reader else 0)
            )
            along = min(1.5 * outline_pixels / (step.cell * step.core), rows * columns)
            seconds += 1e-4 + along * step.side**2 * _seconds_a_cell(step)
        memory = levels + self.threads * (workspace + header.reading_bytes)
        return Cost(memory, seconds, edges.WEIGHT_BYTES)

    def paint(self, picture: Picture, rough: Placed, canvas: Canvas) -> None:
        (height, width), (left, top, right, bottom) = picture.pixels.shape, rough.box
        strides = self.first * (bottom - top) / height, self.first * (right - left) / width
        source = Level.dense(rough.cells), float(top), float(left), *strides
        self._descend(picture, canvas, self.steps, source, range(height))

    @property
    def _level_bytes(self) -> int:
        return _LEVEL_BYTES // (LEAN if self.lean else 1)

    def _batch_priors(self, step: Step) -> int:
        return max(1, _BATCH_CELLS // (LEAN if self.lean else 1) // step.side**2)

    def _descend(
        self, picture: Picture, canvas: Canvas, steps: list[Step], source: tuple, band: range
    ) -> None:
        """Paint some rows of pixels. Where their tiles are too many to keep, do half at a time."""
        step, shape, is_last = steps[0], picture.pixels.shape, len(steps) == 1
        (rows, columns), reach, spare = step.grid(shape), step.core * step.cell, not is_last
        top, bottom = band.start // reach, -(-band.stop // reach)
        first, end = max(top - spare, 0), min(bottom + spare, rows)
        lookup = Lookup._make((*source, step.core, step.margin, (step.side - step.core) // 2))
        table = np.empty((end - first, columns), np.int32)
        slots = tiles.mark(lookup, first, canvas.ignored_bits, table)
        if not is_last and 4 * slots * step.core**2 > self._level_bytes and bottom - top > 1:
            del table
            middle = (top + bottom) // 2 * reach
            for half in (range(band.start, middle), range(middle, band.stop)):
                self._descend(picture, canvas, steps, source, half)
            return
        kept = np.empty((0 if is_last else slots, step.core, step.core), np.int32)
        if is_last:
            paint_plain(canvas, table, first, step.core)
        places = np.column_stack(np.divmod(first * columns + np.flatnonzero(table < 0), columns))
        self._work_tiles(_Work(picture, canvas, step, lookup, kept), places.astype(np.int32))
        if not is_last:
            size = (-(-side // step.cell) for side in shape)
            level = Level(table, first, step.core.bit_length() - 1, kept, *size)
            stride = steps[1].cell / step.cell
            self._descend(picture, canvas, steps[1:], (level, 0.0, 0.0, stride, stride), band)

    def _work_tiles(self, work: _Work, places: Array) -> None:
        labels = np.full((len(places), tiles.MOST_LABELS), tiles.NO_LABEL, np.int32)
        tiles.list_labels(work.lookup, places, labels)
        if not work.canvas.ignored_bits:  # a matte always sets the object against the ground
            labels[:, :2] = 0, 1
        needed = tiles.priors_needed(labels)
        before, total = needed.cumsum() - needed, int(needed.sum())
        # As many batches for each thread, of about one size.
        count = self.threads * -(-total // (self.threads * self._batch_priors(work.step)))
        limits = np.unique(before.searchsorted(np.arange(count + 1) * total / max(count, 1)))
        batches = list(itertools.starmap(slice, itertools.pairwise(limits.tolist())))
        share(functools.partial(work.refine, places, labels, needed), batches, self.threads)


class _Work(NamedTuple):
    picture: Picture
    canvas: Canvas
    step: Step
    lookup: Lookup
    kept: Array  # the level's tiles, or none if they go on the canvas

    def refine(self, places: Array, labels: Array, needed: Array, _: int, part: slice) -> None:
        step, places, needed = self.step, places[part], needed[part]
        cells = self.kept[part]
        if not self.kept.size:
            cells = np.empty((len(places), step.core, step.core), np.int32)
        batch = Batch(places, labels[part], cells)
        leans = np.empty((int(needed.sum()), step.side, step.side), np.float32)
        tiles.fill_priors(self.lookup, batch, Scratch.empty(self.lookup), leans)
        if step.reader:
            corners = places * step.core - self.lookup.halo
            colours = tile_colours(self.picture, corners, step.cell, step.side)
            colours = colours if len(leans) == len(places) else colours.repeat(needed, axis=0)
            step.reader.correct(colours, leans)
            if step.cell == 1 and self.canvas.ignored_bits:
                flat_colours.follow(colours, leans)
        tiles.decide(leans, self.lookup.halo, batch)
        if not self.kept.size:
            paint_tiles(self.canvas, places, cells)


def _seconds_a_cell(step: Step) -> float:
    return 4e-9 if not step.reader else 45e-9 if step.side < 48 else 110e-9
