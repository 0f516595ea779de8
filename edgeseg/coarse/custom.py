"""The user's own function as a coarse method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.coarse.felzenszwalb import Felzenszwalb
from edgeseg.coarse.method import Linkage, Method, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.errors import ImageError, OptionError
from edgeseg.native.arrays import Array
from edgeseg.structures.components import connected_pieces, numbered_values

_CHECKING_BYTES_A_PIXEL = 64


@dataclass(frozen=True)
class Custom(Method):
    """Wraps `function`, from an (h, w, 3) uint8 RGB array to (h, w) labels of any values.

    Passing the function itself as `method=` does the same, with its cost unknown. Declare the
    function's peak `bytes_per_pixel`, and its `seconds_per_pixel` on a desktop, to have the
    planner count them. Each connected piece of a label becomes a region.
    """

    function: Callable[[Array], ArrayLike]
    bytes_per_pixel: float | None = None
    seconds_per_pixel: float | None = None

    name: ClassVar[str] = "custom"
    useful_pixels: ClassVar[int] = Felzenszwalb.useful_pixels
    linkage: ClassVar[Linkage] = Felzenszwalb.linkage

    def __post_init__(self) -> None:
        for declared in (self.bytes_per_pixel, self.seconds_per_pixel):
            if declared is not None and not (isinstance(declared, int | float) and declared >= 0):
                raise OptionError(f"a declared cost is {declared!r}: pass a number from 0 up.")

    def __repr__(self) -> str:
        return f"Custom({getattr(self.function, '__name__', type(self.function).__name__)})"

    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        labels = np.asarray(self.function(image.rgb.copy()))
        if labels.shape != image.rgb.shape[:2]:
            raise ImageError(
                f"{self!r} returned shape {labels.shape} for an image of shape {image.rgb.shape}: "
                f"it must return one label for each pixel, {image.rgb.shape[:2]}."
            )
        return Regions(*connected_pieces(numbered_values(labels, f"the result of {self!r}")[0]))

    def cost(self, shape: Shape) -> Cost:
        pixels = shape[0] * shape[1]
        memory = pixels * (_CHECKING_BYTES_A_PIXEL + (self.bytes_per_pixel or 0))
        return Cost(round(memory), pixels * (30e-9 + (self.seconds_per_pixel or 0)))

    def max_regions(self, shape: Shape, merging: bool) -> int:
        return shape[0] * shape[1]

    def unknown_costs(self) -> tuple[str, ...]:
        declared = {"memory": self.bytes_per_pixel, "time": self.seconds_per_pixel}
        return tuple(name for name, value in declared.items() if value is None)
