"""The decorators for compiled code. Importing a module that uses them does not import numba.

A `@kernel` is called from Python. Its annotations are its signature: the array types of
`edgeseg.native.arrays`, `int`, `float`, `bool` and named tuples of those, returning one scalar or
None. A `@helper` is called from kernels. Neither can allocate or raise: the Python caller owns
every buffer, so that memory can be counted beforehand.
"""

import collections
import contextlib
import functools
import importlib
import os
import threading
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from edgeseg.forking import guard_fork
from edgeseg.native import library
from edgeseg.native.arrays import ArraySpec
from edgeseg.native.definition import Definition, declared_types
from edgeseg.native.threads import run_all
lazy from edgeseg.native.numba_adapter import jit


class Kernel:
    """A kernel's definitions, one for each dtype that it takes, and their code once loaded."""

    def __init__(self, function: Callable[..., Any], fastmath: bool) -> None:
        dtypes: tuple[str, ...] = ("",)
        self._variable: int | None = None
        for position, argument in enumerate(declared_types(function, "").values()):
            if isinstance(argument, ArraySpec) and len(argument.dtypes) > 1:
                dtypes, self._variable = argument.dtypes, position
        self.definitions = {dtype: Definition(function, fastmath, dtype) for dtype in dtypes}
        self._code: dict[Any, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        dtype = None if self._variable is None else arguments[self._variable].dtype
        if dtype not in self._code:
            with _loading, contextlib.ExitStack() as brackets:
                for bracket in tuple(AROUND_LOADING):
                    brackets.enter_context(bracket())
                if dtype not in self._code:  # another thread may have just done it
                    self._code[dtype] = _load(self.definitions["" if dtype is None else dtype.name])
        return self._code[dtype](*arguments)

    def load_library(self) -> bool:
        """For its first dtype, ahead of a call. Returns whether `edgeseg compile` made one."""
        name, definition = next(iter(self.definitions.items()))
        dtype = np.dtype(name) if name else None
        # Waits if another thread is importing it, and has yet to reach the kernel's helpers.
        importlib.import_module(definition.function.__module__)
        with _loading:
            if dtype not in self._code and (function := _library(definition)):
                self._code[dtype] = function
            return dtype in self._code


DEFINITIONS: list[Definition] = []
LOADED: list[Definition] = []  # those that a call has needed
# Every load runs inside each of these, which lets `measure` count it apart.
AROUND_LOADING: list[Callable[[], contextlib.AbstractContextManager[None]]] = []
_not_tried: collections.deque[Kernel] = collections.deque()
_loading = threading.RLock()
guard_fork(_loading)  # loading holds locks of numba's, which nobody would release in a child


def kernel[Function: Callable[..., Any]](function: Function, *, fastmath: bool = False) -> Function:
    """Compile `function` on its first call. It runs without the GIL."""
    made = Kernel(function, fastmath)
    DEFINITIONS.extend(made.definitions.values())
    if function.__module__.startswith("edgeseg."):
        _not_tried.append(made)
    return cast(Function, functools.update_wrapper(made, function))


def fastmath_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose float arithmetic may be fused and reordered, so its last bits vary by CPU."""
    return kernel(function, fastmath=True)


def while_loading[Result](work: Callable[[], Result], threads: int) -> Result:
    """Do slow work that frees the GIL, while a second thread loads the imported kernels."""
    done = threading.Event()

    def load_libraries() -> None:
        # `measure` counts nothing during a load, so it would miss the work's memory.
        with contextlib.suppress(IndexError):  # there are no more
            while not (done.is_set() or AROUND_LOADING) and _not_tried.popleft().load_library():
                pass

    def finish() -> Result:
        try:
            return work()
        finally:
            done.set()

    return run_all([finish, load_libraries], threads if _not_tried else 1)[0]


def checks_bounds() -> bool:
    """Whether numba is told to check every index, which only its JIT can report."""
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


def _load(definition: Definition) -> Callable[..., Any]:
    """numba is imported only if there is no library to use."""
    LOADED.append(definition)
    return _library(definition) or jit.compile_kernel(definition, strict=checks_bounds())


def _library(definition: Definition) -> Callable[..., Any] | None:
    with contextlib.suppress(OSError):  # as on a disk that is mounted noexec
        return None if checks_bounds() else library.load(definition)
    return None
