"""What a refiner is: the one interface between a way to enlarge labels and the pipeline."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

from edgeseg.cost import Cost, Shape
from edgeseg.native.arrays import Array
from edgeseg.source.header import Header, Picture

Mode = Literal["learned", "cascade", "paper", "nearest"]
LEAN = 4  # lean buffers are this many times smaller


@dataclass(frozen=True)
class Refiner(ABC):
    """A way to refine, with the threads that it may use and whether its buffers must be small."""

    threads: int = 1
    lean: bool = False

    name: ClassVar[Mode]
    loses_segments: ClassVar[bool] = False  # whether a coarse label can be missing from the result

    @abstractmethod
    def cost(self, header: Header, coarse: Shape) -> Cost:
        """The cost of `fill`, the labels apart."""

    @abstractmethod
    def fill(self, picture: Picture, coarse: Array, labels: Array) -> None:
        """Fill the picture's `labels` with the values of int32 `coarse`, which are 1 or more."""

    @abstractmethod
    def uncertain(self, coarse: Array, shape: Shape) -> Array:
        """Booleans on a grid over a picture of that shape: the cells that are in doubt at first."""
