"""Check that the hot loops are vectorised for x86-64 and for NEON, by cross-compiling them.

    python -m tools.vector_check

Each CPU gets a process in which numba optimises for it. None of that code is run.
"""

import concurrent.futures
import multiprocessing
import os
import re
import sys
from typing import NamedTuple

CPUS = {
    "x86-64-v3": "x86_64-unknown-linux-gnu",  # AVX2
    "cortex-a53": "aarch64-unknown-linux-gnu",  # Raspberry Pi 3 and Zero 2 W
    "cortex-a72": "aarch64-unknown-linux-gnu",  # Raspberry Pi 4
    "cortex-a76": "aarch64-unknown-linux-gnu",  # Raspberry Pi 5
}


class Loop(NamedTuple):
    """A hot loop, known by an LLVM instruction that only it has. The group is the lane count."""

    title: str
    target: str
    instruction: str
    copies: int = 1


LOOPS = (
    Loop("line sums", "downsample._add_cells:", r"store <(\d+) x i32>", copies=3),
    Loop("boundary flags, count", "band.count_boundary_cells:uint16", r"icmp \w+ <(\d+) x i16>"),
    Loop("boundary flags, band", "band.mark_band:uint16", r"icmp \w+ <(\d+) x i16>"),
    Loop("weighing the sides", "evidence.weigh:uint16", r"fdiv <(\d+) x float>"),
    Loop("split_rows", "nearest.split_rows:uint16", r"shufflevector <(\d+) x i16> %wide"),
    Loop("Felzenszwalb's weights", "felzenszwalb._weigh:", r"call .*@llvm.sqrt.v(\d+)f32"),
    Loop("χ²", "agglomerate._join_all:", r"fdiv <(\d+) x float>"),
    Loop("convolution", "layers._convolve:", r"call .*@llvm.fmuladd.v(\d+)f32"),
)


def lanes_on(cpu: str) -> list[int]:
    """The lanes of each loop, or 0 where it is scalar. It needs a process without numba."""
    os.environ.update(NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES="", NUMBA_BOUNDSCHECK="0")
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.get_process_triple = lambda: CPUS[cpu]
    from edgeseg.native import build
    from edgeseg.native.numba_adapter import jit

    targets, found = build.package_targets(), []
    for loop in LOOPS:
        (target,) = (each for each in targets if str(each).endswith(f".{loop.target}"))
        found.append(_lanes(loop, jit.compiled(target).library.get_llvm_str()))
    return found


def _lanes(loop: Loop, code: str) -> int:
    """The lanes of the narrowest of the loops that the instruction stands for."""
    loops, neon = {}, 'triple = "aarch64' in code
    for block in code.split("\n\n"):
        label = re.match(r"(vector\.body)?[^.:]*", block.lstrip())[0]  # alike in unrolled copies
        match = re.search(loop.instruction, block)
        # NEON cannot multiply 64-bit lanes, so LLVM does those one by one.
        split = neon and re.search(r"mul [\w ]*<\d+ x i64>", block)
        if match and not split and not block.startswith("vec.epilog"):
            loops[label] = int(match[1])
    lanes = sorted(loops.values(), reverse=True)
    return lanes[loop.copies - 1] if len(lanes) >= loop.copies else 0


def main() -> int:
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        columns = list(pool.map(lanes_on, CPUS))
    print(f"{'lanes':<24}" + "".join(f"{cpu:>12}" for cpu in CPUS))
    for loop, *row in zip(LOOPS, *columns, strict=True):
        print(f"{loop.title:<24}" + "".join(f"{lanes or 'SCALAR':>12}" for lanes in row))
    return not all(map(all, columns))


if __name__ == "__main__":
    sys.exit(main())
