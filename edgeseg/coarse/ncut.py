"""The normalized cut of the pixel graph (Shi and Malik, 2000)."""

import math
from dataclasses import dataclass
from typing import ClassVar

from edgeseg.coarse._affinity import contour_graph, half_disc, most_offsets
from edgeseg.coarse._eigenvectors import Spectrum, smallest_eigenpairs
from edgeseg.coarse._normalized_cut import NormalizedCut
from edgeseg.coarse._settings import check_range
from edgeseg.coarse.method import Linkage
from edgeseg.cost import Cost, Shape
from edgeseg.native.arrays import Array

_RINGS = 5
_FLOOR = 3e-5


@dataclass(frozen=True)
class NCut(NormalizedCut):
    """Cuts a graph of nearby pixels where the links are weak beside those within each part.

    `partitions` is the number of parts with `merge=False`; a part may fall into several pieces.
    Pixels are linked up to `radius` pixels of a 481×321 picture. A link fades over `colour_scale`
    Lab units of difference, and across a contour `contour_scale` times as strong as the picture's
    strong ones.
    """

    radius: float = 40.0

    name: ClassVar[str] = "ncut"
    useful_pixels: ClassVar[int] = 16_000
    least_pixels: ClassVar[int] = 9_000
    linkage: ClassVar[Linkage] = Linkage(cut=6.0, histogram=0.55, histogram_floor=0.003, size=0.55)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, "radius", 1.0, 500.0)

    def spectrum(self, contours: Array, colours: Array, zoom: float, count: int) -> Spectrum:
        graph = contour_graph(contours, half_disc(self.radius * zoom, _RINGS), _FLOOR, colours)
        return smallest_eigenpairs([graph], count)

    def cost(self, shape: Shape) -> Cost:
        pixels = math.prod(shape)
        return self._cost(pixels, pixels, most_offsets(_RINGS) * pixels, 2.4e-6 * pixels)
