"""Adds up the stages' own costs for one way of running the pipeline."""

import math
from typing import NamedTuple

from edgeseg import downsample
from edgeseg.cost import Cost, Shape
from edgeseg.merge import hierarchy
from edgeseg.planning.options import Options
from edgeseg.planning.plan import StagePlan
from edgeseg.refinement.refiner import Refiner
from edgeseg.source.decoders import HEAP_BLOCK
from edgeseg.source.header import Decoding, Header

_INTERPRETER_BYTES = 1792 << 10  # Python's own objects, the threads' stacks, part-used pages
# numpy asks for huge pages, so in a heap that has held large arrays, a block can cost up to 2 MiB
# more than its size.
_HUGE_PAGE_BYTES, _HUGE_PAGE_BYTES_A_PIXEL = 3 << 20, 0.5
_FRAGMENTATION = 0.15  # a freed block doesn't always fit the next request
_CALL_SECONDS = 0.45e-3
_LAB_BYTES, _LAB_SECONDS = 12, 3e-9  # for each working pixel


class Choice(NamedTuple):
    """What the planner is free to choose."""

    scale: float
    decoding: Decoding
    lean: bool = False
    threads: int = 1


def working_shape(shape: Shape, scale: float) -> Shape:
    """The size of the working image at λ."""
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def estimate(header: Header, options: Options, choice: Choice) -> tuple[StagePlan, ...]:
    """Each stage's memory bound and time on the device.

    A workspace counts until the call ends, because the allocator may hold on to freed memory.
    Later workspaces reuse it, but what is kept, such as the labels, may not.
    """
    working = working_shape(header.shape, choice.scale)
    cells, masked = working[0] * working[1], header.mask_runs is not None
    regions = min(options.method.max_regions(working, options.merge), cells)
    coarse = options.method.cost(working)
    merge = hierarchy.cost(working, regions, options.linkage is not None, masked)
    refiner = Refiner(options.refine, choice.threads, choice.lean)
    costs = {
        "decode": choice.decoding.cost,
        "downsample": downsample.cost(header, working, choice.threads),
        "coarse": Cost(
            coarse.memory_bytes + _LAB_BYTES * cells,
            coarse.seconds + _LAB_SECONDS * cells + _CALL_SECONDS,
            coarse.kept_bytes,
        ),
        "merge": merge._replace(memory_bytes=merge.memory_bytes + _LAB_BYTES * cells),
        "refine": refiner.cost(header, working, min(options.n_segments or regions, cells)),
    }
    profile = options.profile
    rounding = min(_HUGE_PAGE_BYTES, int(_HUGE_PAGE_BYTES_A_PIXEL * math.prod(header.shape)))
    stages, kept, peak, retained = [], _INTERPRETER_BYTES + rounding, 0, header.reading_bytes
    for name, cost in costs.items():
        kept += cost.kept_bytes
        holes = _FRAGMENTATION * max(retained, min(cost.memory_bytes, HEAP_BLOCK))
        workspace = max(cost.memory_bytes, retained) + round(min(holes, HEAP_BLOCK))
        peak = max(peak, kept + workspace)
        if name != "decode":  # a decoder's cost already tells what lingers from what is released
            retained = max(retained, cost.memory_bytes)
        factor = profile.decode_factor if name == "decode" else None
        stages.append(StagePlan(name, int(peak), cost.seconds * (factor or profile.speed_factor)))
    return tuple(stages)
