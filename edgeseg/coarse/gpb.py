"""gPb-owt-ucm (Arbeláez, Maire, Fowlkes and Malik, 2011)."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from edgeseg.coarse import _eigenvectors
from edgeseg.coarse._affinity import most_offsets
from edgeseg.coarse._cues import AFFINITY_RINGS, LARGEST_DISC, local_gradient, spectral_gradient
from edgeseg.coarse._oriented import oriented_watershed
from edgeseg.coarse._settings import check_range
from edgeseg.coarse.method import REFERENCE_PIXELS, Linkage, Method, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.structures.watershed import max_basins

_SPECTRAL_WEIGHT = 0.06
_ARC = 12  # reference pixels


@dataclass(frozen=True)
class GPb(Method):
    """Finds contours from brightness, colour, texture and eigenvectors, and fills in the regions.

    `eigenvectors` is how many the spectral term uses; 0 leaves the local cues alone (mPb). With
    `merge=False`, neighbours join by the mean strength of their boundary alone, as in the paper,
    while that is below `threshold`.
    """

    threshold: float = 0.7
    eigenvectors: int = 16

    name: ClassVar[str] = "gpb"
    useful_pixels: ClassVar[int] = 40_000
    least_pixels: ClassVar[int] = 24_000
    linkage: ClassVar[Linkage] = Linkage(cut=0.14, histogram=0.5, size=0.33, contact=0.3)

    def __post_init__(self) -> None:
        check_range(self, "threshold", 0.001, 10.0)
        check_range(self, "eigenvectors", 0, 64)

    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        """The oriented watershed's basins."""
        if (image.rgb == image.rgb[0, 0]).all():
            return Regions(np.zeros(image.rgb.shape[:2], np.int32), 1)
        oriented = local_gradient(image)
        if self.eigenvectors:
            spectral = spectral_gradient(oriented, image.zoom, self.eigenvectors)
            oriented += _SPECTRAL_WEIGHT * spectral
        return Regions(*oriented_watershed(oriented, max(round(_ARC * image.zoom), 3)))

    def own_linkage(self) -> Linkage:
        """The ultrametric map."""
        return Linkage(cut=float(self.threshold))

    def cost(self, shape: Shape) -> Cost:
        pixels = math.prod(shape)
        margin = 2 * math.ceil(LARGEST_DISC * math.sqrt(pixels / REFERENCE_PIXELS))
        padded = (shape[0] + margin) * (shape[1] + margin)
        spectral = 4 * most_offsets(AFFINITY_RINGS) * pixels
        spectral += _eigenvectors.memory_bytes(pixels, self.eigenvectors)
        solving = 5e-6 * pixels * (self.eigenvectors / 16) ** 1.5 * _eigenvectors.slowdown(pixels)
        memory = max(spectral, 60 * padded) + 200 * pixels + 2**21
        return Cost(memory, 2.5e-6 * padded + solving + 0.005)

    def max_regions(self, shape: Shape, merging: bool) -> int:
        return max_basins(math.prod(shape))
