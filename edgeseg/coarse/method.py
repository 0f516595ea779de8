"""What a coarse method is: the one interface between a segmenter and the rest of the pipeline."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native.arrays import Array
from edgeseg.structures.colour import raise_contrast, to_lab

# Lengths and areas in a method's settings are pixels of a picture of this size, the papers' own.
# A method scales them to the working image, so that its regions don't depend on λ.
REFERENCE_PIXELS = 481 * 321


@dataclass(frozen=True)
class WorkingImage:
    """The downsampled picture that a method segments."""

    rgb: Array  # (h, w, 3) uint8
    threads: int = 1

    @functools.cached_property
    def lab(self) -> Array:
        """(3, h, w) float32 CIELAB, stretched if it is dim. The merge stage shares it."""
        return raise_contrast(to_lab(self.rgb))

    @property
    def zoom(self) -> float:
        """Working pixels along one pixel of the reference picture."""
        return (self.rgb.shape[0] * self.rgb.shape[1] / REFERENCE_PIXELS) ** 0.5


class Regions(NamedTuple):
    """A method's answer."""

    labels: Array  # (h, w) int32, 0..count-1, each one 8-connected piece
    n_regions: int
    strength: Array | None = None  # (h, w) float32 boundary strength; None is the Lab step

    def without_gaps(self) -> Regions:
        """Numbered again, leaving out those that have lost all their pixels. -1 stays."""
        present = np.zeros(self.n_regions + 1, bool)
        present[self.labels] = True
        present[-1] = False
        numbers = np.where(present, present.cumsum(dtype=np.int32) - 1, np.int32(-1))
        return Regions(numbers.take(self.labels), int(present.sum()), self.strength)


class Linkage(NamedTuple):
    """How the merge stage prices joining two neighbouring regions. The cheapest pair joins first.

    cost = (mean boundary strength + boundary_floor)
         × (χ² of the colour histograms + texture × t² + histogram_floor) ^ histogram
         × (distance of the mean Lab colours + colour_floor) ^ colour
         × (the sum of the regions' variances in Lab / 100 + 0.1) ^ variety
         × e ^ -(frame × the lesser of their lengths along the frame / √size, up to 1)
         × (harmonic size as a share of the picture) ^ size
         × (shared length / √harmonic size in pixels) ^ -contact

    where t is the log ratio of the regions' roughness. With `dissolve_slivers`, pixels that
    are only a blend of their neighbours don't count in the histograms, and a region that is made
    of them joins a neighbour almost for free.
    With `largest`, a join that gives a region of a larger share of the picture comes last.
    The default cut makes every join that costs less than `cut`.
    """

    cut: float
    boundary_floor: float = 0.0
    histogram: float = 0.0
    histogram_floor: float = 0.01
    colour: float = 0.0
    colour_floor: float = 1.0
    size: float = 0.0
    contact: float = 0.0
    texture: float = 0.0
    dissolve_slivers: bool = False
    variety: float = 0.0
    frame: float = 0.0
    largest: float = 0.0


@dataclass(frozen=True)
class Method(ABC):
    """A coarse method and its settings. One in `edgeseg/coarse/<name>.py` is found by name."""

    name: ClassVar[str]
    useful_pixels: ClassVar[int]  # the working size past which the method stops gaining
    least_pixels: ClassVar[int] = 0  # the smallest worth using to save time; 0 is a quarter of that
    linkage: ClassVar[Linkage]
    # With this, the boundary network prices the joins wherever the budget has room for it.
    learned_linkage: ClassVar[Linkage | None] = None
    needs_weights: ClassVar[bool] = False  # whether `segment` runs a network itself
    # Whether things that stand out are laid over its regions. λ may then pass `useful_pixels`,
    # which is still all that the method gets.
    keeps_things: ClassVar[bool] = False

    @property
    def is_built_in(self) -> bool:
        """Whether it is one of the package's own classes."""
        return type(self).__module__.startswith("edgeseg.")

    @abstractmethod
    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        """Regions of any image from 1×1 up.

        With `merging`, they are the leaves of the merge tree, so they should be fine rather than
        final. Without, they are the method's own result, as in its paper.
        """

    @abstractmethod
    def cost(self, shape: Shape) -> Cost:
        """The cost of `segment` on a working image of this shape, `image.lab` apart."""

    @abstractmethod
    def max_regions(self, shape: Shape, merging: bool) -> int:
        """The most regions that `segment` can return for any content. It sizes the merge stage."""

    def for_learned_boundaries(self) -> Method:
        """The settings to use where `learned_linkage` prices the joins."""
        return self

    def own_linkage(self) -> Linkage | None:
        """For a method whose result in its paper is a cut of a tree: how that tree joins leaves."""
        return None

    def unknown_costs(self) -> tuple[str, ...]:
        """Which of "memory" and "time" `cost` cannot vouch for."""
        return ()
