"""Everything that the coarse work leaves behind, from which any cut can be taken."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeseg.coarse.method import Linkage, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.downsample import Downsampled
from edgeseg.merge import agglomerate, scale
from edgeseg.merge.subdivide import subdivide
from edgeseg.merge.tree import Tree
from edgeseg.native.arrays import Array


class CoarseLabels(NamedTuple):
    """A segmentation at the working size. Cells outside a mask repeat a label from inside it."""

    labels: Array  # (h, w) int32, 1..count
    n_segments: int


def cost(working: Shape, regions: int, merging: bool, masked: bool) -> Cost:
    """The cost of building the tree, if `merging`, and taking one cut."""
    cells = working[0] * working[1]
    memory = cells * (16 + 16 * masked) + merging * agglomerate.memory_bytes(regions, cells)
    memory += merging * scale.memory_bytes(cells)
    seconds = 2e-9 * cells + merging * (10e-9 * cells + 0.25e-6 * regions)
    return Cost(memory, seconds, 4 * cells + 16 * regions)


@dataclass
class Hierarchy:
    """A method's regions as the leaves of a merge tree, which is built when first needed."""

    working: Downsampled
    leaves: Regions
    linkage: Linkage
    _tree: Tree | None = None

    @classmethod
    def of(cls, working: Downsampled, regions: Regions, linkage: Linkage) -> "Hierarchy":
        """Under a mask, only the cells inside it count, and a region with none is dropped."""
        if (inside := working.inside) is not None:
            present = np.zeros(regions.n_regions, bool)
            present[regions.labels[inside]] = True
            numbers = np.cumsum(present, dtype=np.int32) - 1
            labels = np.where(inside, numbers[regions.labels], -1)
            regions = Regions(labels, int(present.sum()), regions.strength)
        return cls(working, regions, linkage)

    def tree(self, image: WorkingImage | None = None, bias: agglomerate.Bias | None = None) -> Tree:
        """The merge tree. Passing the working image saves converting it to Lab again."""
        if self._tree is None:
            lab = (image or WorkingImage(self.working.rgb)).lab
            labels, count, strength = self.leaves
            self._tree = agglomerate.agglomerate(lab, labels, count, strength, self.linkage, bias)
        return self._tree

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
        if self.working.nearest_inside is not None:
            labels = labels.take(self.working.nearest_inside)
        return CoarseLabels(labels, count)
