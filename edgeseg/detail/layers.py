"""Things as a layer over the merge tree. The large regions are decided without them."""

import math
from dataclasses import dataclass

import numpy as np

from edgeseg.coarse.method import Regions
from edgeseg.cost import Cost, Shape
from edgeseg.detail.things import Things, most_runs, most_things
from edgeseg.merge.hierarchy import CoarseLabels, Hierarchy
from edgeseg.native import kernel
from edgeseg.native.arrays import U8, Array, LabelMap, U8x2, label_dtype
from edgeseg.refinement import masking
from edgeseg.refinement.nearest import Nearest
from edgeseg.refinement.refiner import Refiner
from edgeseg.refinement.runs import Runs, count_runs
from edgeseg.source.header import Header, Picture
from edgeseg.structures.components import nearest_inside

_HALO = 2  # cells
_NOTICED_CELLS = 5  # a smaller thing leaves no trace in a method's regions
_TRIES = 4


def row_runs(coarse: Shape, working: Shape) -> int:
    """The most runs that a row of a cut has on average, once things lie on it."""
    return min(coarse[1] + -(-2 * most_runs(working) // working[0]), working[1])


def cost(refiner: Refiner, coarse: Shape, working: Shape, segments: int) -> Cost:
    """The cost of laying things over a cut of so many segments."""
    cells, segments = math.prod(working), segments + most_things(working)
    enlarging = refiner.cost(Header(working), coarse)
    mending = masking.cost(working, row_runs(coarse, working), 0, segments)
    memory = (
        max(enlarging.memory_bytes, mending.memory_bytes) + label_dtype(segments)().itemsize * cells
    )
    return Cost(memory, 1e-4 + 3e-9 * cells, 4 * cells)


def without_things(things: Things, regions: Regions, lab: Array) -> Regions:
    """Draw the ground over each thing in the regions and colours, so that none is found twice."""
    covered = np.zeros(regions.labels.shape, np.uint8)
    is_noticed = things.areas * covered.size >= _NOTICED_CELLS * math.prod(things.shape)
    if is_noticed.any():
        _cover(things.runs, *things.shape, np.append(False, is_noticed).view(np.uint8), covered)
    if not covered.any() or covered.all():
        return regions
    targets = np.flatnonzero(covered)
    sources = nearest_inside(covered == 0).take(targets)
    for plane in (regions.labels, regions.strength, *lab):
        if plane is not None:
            plane.put(targets, plane.take(sources))
    return regions.without_gaps()


@dataclass
class Layers:
    """All that cuts are taken from: the tree, and the things with the image that they lie in."""

    hierarchy: Hierarchy
    things: Things | None = None
    working: Picture | None = None

    def segments_at(self, threshold: float) -> int:
        """About how many segments the cut at that height has. A wire can part a region in two."""
        things = np.count_nonzero(self.things.heights > threshold) if self.things else 0
        return self.hierarchy.tree().segments_at(threshold) + int(things)

    def cut(self, segments: int, refiner: Refiner, exact: bool = False) -> CoarseLabels:
        """Connected labels: at the working size if there are things, or else at the method's."""
        if not self.things:
            return self.hierarchy.cut(segments)
        asked, too_many = segments, []
        for _ in range(_TRIES):
            cut = self._laid(asked, refiner, None)
            if not exact or cut.n_segments == segments:
                return cut
            too_many += [asked] * (cut.n_segments > segments)
            asked = max(1, asked + segments - cut.n_segments)
        return self._laid(min(too_many, default=asked), refiner, segments)

    def leaves(self, refiner: Refiner) -> CoarseLabels:
        """Every leaf as its number + 1, and after them every thing."""
        leaves = self.hierarchy.cut(self.hierarchy.leaves.n_regions)
        if not self.things:
            return leaves
        labels = self._painted(leaves, len(self.things.heights), refiner)
        return CoarseLabels(labels.astype(np.int32), leaves.n_segments + len(self.things.heights))

    def _laid(self, segments: int, refiner: Refiner, most: int | None) -> CoarseLabels:
        """The highest of the tree's boundaries and of the things, as many as that takes."""
        assert self.things
        heights, tree = self.things.heights, self.hierarchy.tree()
        regions_before = tree.leaves - tree.heights.searchsorted(heights, "right")
        things = int(np.count_nonzero(regions_before + np.arange(heights.size) < segments))
        regions = self.hierarchy.cut(segments - things)
        labels = self._painted(regions, things, refiner)
        room = row_runs(regions.labels.shape, labels.shape) * len(labels)
        if (runs := count_runs(labels)) > room:  # boundaries that dense follow no real edge
            runs = count_runs(labels := self._painted(regions, things, Nearest()))
        labels, count = masking.mend(labels, regions.n_segments + things, most, runs)
        return CoarseLabels(labels.astype(np.int32), count)

    def _painted(self, regions: CoarseLabels, things: int, refiner: Refiner) -> Array:
        assert self.things and self.working
        labels = np.empty(self.things.shape, label_dtype(regions.n_segments + things))
        refiner.fill(self.working, regions.labels, labels)
        _paint(self.things.runs, things, regions.n_segments, labels)
        return labels


@kernel
def _cover(runs: Runs, height: int, width: int, is_wanted: U8, covered: U8x2) -> None:
    """Mark the cells under the wanted things, and round them as far as the network answers."""
    rows, columns = covered.shape
    for y in range(height):
        row = y * rows // height
        for run in range(runs.first_of_row[y], runs.first_of_row[y + 1]):
            if is_wanted[runs.label[run]]:
                left, right = (
                    runs.start[run] * columns // width,
                    (runs.stop[run] - 1) * columns // width,
                )
                for near in range(max(row - _HALO, 0), min(row + _HALO + 1, rows)):
                    for column in range(max(left - _HALO, 0), min(right + _HALO + 1, columns)):
                        covered[near, column] = 1


@kernel
def _paint(runs: Runs, things: int, offset: int, labels: LabelMap) -> None:
    for y in range(len(labels)):
        for run in range(runs.first_of_row[y], runs.first_of_row[y + 1]):
            if 0 < runs.label[run] <= things:
                for x in range(runs.start[run], runs.stop[run]):
                    labels[y, x] = offset + runs.label[run]
