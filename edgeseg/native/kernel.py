"""The decorators for compiled code. Importing a module that uses them does not import numba.

A `@kernel` is called from Python. Its annotations are its signature: the array types of
`edgeseg.native.arrays`, `int`, `float`, `bool` and named tuples of those, returning one scalar or
None. A `@helper` is called from kernels. Neither can allocate or raise: the Python caller owns
every buffer, so that memory can be counted beforehand.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from typing import Any, cast

from edgeseg.forking import guard_fork
from edgeseg.native import library
from edgeseg.native.arrays import ArraySpec
from edgeseg.native.definition import Definition, declared_types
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


DEFINITIONS: list[Definition] = []
LOADED: list[Definition] = []  # those that this process has run
# Every load runs inside each of these, which lets `measure` count it apart.
AROUND_LOADING: list[Callable[[], contextlib.AbstractContextManager[None]]] = []
_loading = threading.RLock()
guard_fork(_loading)  # loading holds locks of numba's, which nobody would release in a child


def kernel[Function: Callable[..., Any]](function: Function, *, fastmath: bool = False) -> Function:
    """Compile `function` on its first call. It runs without the GIL."""
    made = Kernel(function, fastmath)
    DEFINITIONS.extend(made.definitions.values())
    return cast(Function, functools.update_wrapper(made, function))


def fastmath_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose float arithmetic may be fused and reordered, so its last bits vary by CPU."""
    return kernel(function, fastmath=True)


def checks_bounds() -> bool:
    """Whether numba is told to check every index, which only its JIT can report."""
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


def _load(definition: Definition) -> Callable[..., Any]:
    """From `edgeseg compile`. numba is imported only if there is no library to use."""
    LOADED.append(definition)
    if not checks_bounds():
        with contextlib.suppress(OSError):  # as on a disk that is mounted noexec
            if function := library.load(definition):
                return function
    return jit.compile_kernel(definition, strict=checks_bounds())
