"""One way to do a call: its stages in order, and every choice that they depend on."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from edgeseg.coarse.method import Method
from edgeseg.cost import Cost, Shape
from edgeseg.planning import machine
from edgeseg.planning.options import Options
from edgeseg.planning.plan import StagePlan
from edgeseg.refinement.cascade import Cascade
from edgeseg.refinement.learned import Learned
from edgeseg.refinement.refiner import Refiner
from edgeseg.source.decoders import HEAP_BLOCK
from edgeseg.source.header import Decoding, Header

_INTERPRETER_BYTES = 1792 << 10  # Python's own objects, the threads' stacks, part-used pages
# numpy asks for huge pages, so in a heap that has held large arrays, a block can cost up to 2 MiB
# more than its size.
_HUGE_PAGE_BYTES, _HUGE_PAGE_BYTES_A_PIXEL = 3 << 20, 0.5
_FRAGMENTATION = 0.15  # a freed block doesn't always fit the next request


class Stage(ABC):
    """A step of a call. The planner sees only its cost, and the executor only its work."""

    name: ClassVar[str]
    holds_data: ClassVar[bool] = False  # whether remembering a plan would keep that alive
    decodes: ClassVar[bool] = False  # whether it is a library's decoder that does the work

    @abstractmethod
    def cost(self, recipe: Recipe) -> Cost:
        """A bound on the memory of `work` for any content, and its typical time."""

    @abstractmethod
    def work(self, recipe: Recipe, job: Any) -> None:
        """Take what earlier stages left in the executor's job, and add to it."""

    def margin(self, recipe: Recipe) -> float:
        """A time target counts as met only if the stage may take this many times longer."""
        return 1.25


class Recipe(NamedTuple):
    """What is asked for, then what the planner is free to choose."""

    stages: tuple[Stage, ...]
    header: Header
    options: Options
    scale: float
    coarse_scale: float  # the method's own λ, which is the same or less
    weights: bool  # whether the boundary network prices the joins
    decoding: Decoding
    lean: bool = False
    threads: int = 1
    learned_edges: bool = False  # whether the edge networks lead the cascade unasked

    @property
    def working_shape(self) -> Shape:
        """The size of the working image."""
        return scaled_shape(self.header.area.shape, self.scale)

    @property
    def coarse_shape(self) -> Shape:
        """The size that the method works at."""
        return scaled_shape(self.header.area.shape, self.coarse_scale)

    @property
    def method(self) -> Method:
        """With the settings that it runs with."""
        method = self.options.method
        return method.for_learned_boundaries() if self.weights else method

    @property
    def workers(self) -> int:
        """The threads to start here, where there may be fewer cores than on the device."""
        return min(self.threads, machine.cores())

    def refiner(self, threads: int) -> Refiner:
        return (self.options.refiner or (Learned if self.learned_edges else Cascade))(
            threads, self.lean
        )

    def estimate(self) -> tuple[StagePlan, ...]:
        """Each stage's memory bound and time on the device.

        A workspace counts until the call ends, because the allocator may hold on to freed memory.
        Later workspaces reuse it, but what is kept, such as the labels, may not.
        """
        header, profile = self.header, self.options.profile
        rounding = min(_HUGE_PAGE_BYTES, int(_HUGE_PAGE_BYTES_A_PIXEL * math.prod(header.shape)))
        planned, kept, peak, retained = [], _INTERPRETER_BYTES + rounding, 0, header.reading_bytes
        for stage in self.stages:
            cost, factor = stage.cost(self), profile.speed_factor
            kept += cost.kept_bytes
            holes = _FRAGMENTATION * max(retained, min(cost.memory_bytes, HEAP_BLOCK))
            workspace = max(cost.memory_bytes, retained) + round(min(holes, HEAP_BLOCK))
            peak = max(peak, kept + workspace)
            if stage.decodes:  # a decoder's cost already tells what lingers from what is released
                factor = profile.decode_factor or factor
            else:
                retained = max(retained, cost.memory_bytes)
            planned.append(StagePlan(stage.name, int(peak), cost.seconds * factor))
        return tuple(planned)

    def memory_bytes(self) -> int:
        """The most that the call would add to the process."""
        return self.estimate()[-1].memory_bytes

    def seconds(self, margins: bool = True) -> float:
        """The time to hold against a target.

        A profile's target leaves decoding out, so that a file and its array get the same λ.
        """
        timed = zip(self.stages, self.estimate(), strict=True)
        counted = ((s, time) for s, (_, _, time) in timed if self.options.max_time or not s.decodes)
        return sum((stage.margin(self) if margins else 1) * time for stage, time in counted)


def scaled_shape(shape: Shape, scale: float) -> Shape:
    """A picture's size at λ."""
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))
