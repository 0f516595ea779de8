"""Everything that the coarse work leaves behind, from which any cut can be taken."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeseg.coarse.method import Linkage, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.merge import agglomerate, scale
from edgeseg.merge.appearance import Small
from edgeseg.merge.tree import Tree
from edgeseg.native.arrays import Array
lazy from edgeseg.merge.subdivide import subdivide


class CoarseLabels(NamedTuple):
    """A segmentation at the working size. Cells outside a mask repeat a label from inside it."""

    labels: Array  # (h, w) int32, 1..count
    n_segments: int


def cost(working: Shape, regions: int, merging: bool, masked: bool) -> Cost:
    """The cost of building the tree, if `merging`, and taking one cut."""
    cells = working[0] * working[1]
    memory = cells * (16 + 16 * masked) + merging * agglomerate.memory_bytes(regions, cells)
    memory += merging * scale.memory_bytes(cells)
    seconds = 2e-9 * cells + merging * (20e-9 * cells + 0.2e-6 * regions)
    return Cost(memory, seconds, 4 * cells + 16 * regions)


@dataclass
class Hierarchy:
    """A method's regions as the leaves of a merge tree, which is built when first needed."""

    rgb: Array
    leaves: Regions
    linkage: Linkage
    nearest_inside: Array | None = None  # under a mask: the cell whose label each one takes
    _tree: Tree | None = None

    @classmethod
    def of(cls, rgb: Array, nearest: Array | None, regions: Regions, linkage: Linkage) -> Hierarchy:
        """Under a mask, only the cells inside it count, and a region with none is dropped."""
        if nearest is not None:
            inside = nearest == np.arange(nearest.size).reshape(nearest.shape)
            regions = regions._replace(labels=np.where(inside, regions.labels, -1)).without_gaps()
        return cls(rgb, regions, linkage, nearest)

    def build(self, lab: Array, small: Small, bias: agglomerate.Bias | None = None) -> Tree:
        """Make the merge tree, from the colours that the method has already converted."""
        self._tree = agglomerate.agglomerate(lab, *self.leaves, self.linkage, bias, small)
        return self._tree

    def tree(self) -> Tree:
        """The merge tree."""
        return self._tree or self.build(WorkingImage(self.rgb).lab, Small())

    def cut(self, segments: int) -> CoarseLabels:
        """That many segments, within what the working size and a mask's pieces allow."""
        labels, count, _ = self.leaves
        if segments < count:
            numbers, count = self.tree().cut(segments)
            labels = numbers.take(labels)
        else:
            if segments > count:
                labels, count = subdivide(labels, segments)
            labels = labels + 1
        if self.nearest_inside is not None:
            labels = labels.take(self.nearest_inside)
        return CoarseLabels(labels, count)
