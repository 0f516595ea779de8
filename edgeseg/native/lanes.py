"""Sixteen float32 values that kernels hold in registers and work on at once.

LLVM vectorises only the innermost loop, so it can't keep a block of sums in registers while an
outer loop runs. These helpers say it outright. They become one AVX-512 register, two of AVX2 or
four of NEON, and exist only in compiled code. None of them checks bounds.
"""

from typing import Any

from edgeseg.native.arrays import F32
from edgeseg.native.definition import helper

Lanes = Any


@helper
def load(values: F32, start: int) -> Lanes:
    """The values from `start` on."""
    return _load(values, start)


@helper
def store_at_least(values: F32, start: int, lanes: Lanes, floor: float) -> None:
    """Write the lanes from `start` on, raising each to the float32 `floor`."""
    _store(values, start, lanes, floor)


@helper
def multiply_add(total: Lanes, lanes: Lanes, factor: float) -> Lanes:
    """total + lanes × a float32 factor, fused where the CPU can."""
    return _multiply_add(total, lanes, factor)


class _Instruction:
    """Stands for an intrinsic until numba asks for its type, so importing this needs no numba."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"lanes.{self.name} was called from Python; call it from a kernel")

    @property
    def _numba_type_(self) -> Any:
        from edgeseg.native.numba_adapter import intrinsics

        return intrinsics.TYPES[self.name]


_load, _store, _multiply_add = map(_Instruction, ("load", "store", "multiply_add"))
