"""Compiles kernels with numba. This is the module whose import is expensive."""

import contextlib
import functools
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

from edgeseg.native.arrays import ArraySpec
from edgeseg.native.cache import cache_folder, fingerprint
from edgeseg.native.kernel import HELPERS, ArgumentType, Kernel

# Without numba's runtime there is no allocation and no reference counting in the loops.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean, None: numba.void}
_registered: set[Callable[..., Any]] = set()


def numba_type(declared: ArgumentType | None) -> Any:
    """numba's name for a declared type."""
    if isinstance(declared, ArraySpec):
        element = getattr(numba, declared.dtypes[0])
        return numba.types.Array(element, declared.ndim, "C", readonly=declared.readonly)
    return _SCALARS[declared]


def compile_kernel(kernel: Kernel, variant: str) -> Callable[..., Any]:
    """A dispatcher that accepts only the declared signature."""
    for function in set(HELPERS) - _registered:
        register_jitable(forceinline=True, **OPTIONS)(function)
        _registered.add(function)
    dispatcher = numba.njit(nogil=True, fastmath=kernel.fastmath, **OPTIONS)(kernel.function)
    _enable_cache(dispatcher, kernel)
    with event.install_listener("numba:compile", _Announcer()):
        dispatcher.compile(numba_type(kernel.returns)(*map(numba_type, kernel.signature(variant))))
    dispatcher.disable_compile()
    return dispatcher


def _enable_cache(dispatcher: Any, kernel: Kernel) -> None:
    checked = "-checked" if numba.config.BOUNDSCHECK else ""
    folder = cache_folder() / "jit" / (fingerprint(kernel.function) + checked)
    # numba takes the folder from a global, which belongs to the program that imports us.
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        with contextlib.suppress(RuntimeError):  # nowhere is writable: compile in memory
            dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = users_folder


class _Announcer(event.Listener):
    def on_start(self, _event: Any) -> None:
        _announce()

    def on_end(self, _event: Any) -> None:
        pass


@functools.cache
def _announce() -> None:
    logging.getLogger("edgeseg").info("compiling for this CPU, which happens once")
