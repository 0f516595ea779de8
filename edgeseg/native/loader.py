"""Chooses between a kernel's native library and numba."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

from edgeseg.native import library
from edgeseg.native.arguments import conformed
from edgeseg.native.kernel import Kernel


def checks_bounds() -> bool:
    """Whether numba is told to check every index, which only its JIT can report."""
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


def load(kernel: Kernel, variant: str) -> Callable[..., Any]:
    """Machine code for one variant. numba is imported only if there is no library to use."""
    if not checks_bounds():
        with contextlib.suppress(OSError):  # as on a disk that is mounted noexec
            if function := library.load(kernel, variant):
                return function
    from edgeseg.native import jit

    dispatcher = jit.compile_kernel(kernel, variant)
    if checks_bounds():  # numba lets more through than a library does, such as a float for an int
        return lambda *arguments: dispatcher(*conformed(kernel, variant, arguments))
    return dispatcher
