"""The decorators for compiled code. Importing a module that uses them does not import numba.

A `@kernel` is called from Python. Its annotations are its signature: the array types of
`edgeseg.native.arrays`, `int`, `float` and `bool`, returning one such scalar or None. A `@helper`
is called from kernels, and may also take tuples. Neither can allocate or raise: the Python caller
owns every buffer, so that memory can be counted beforehand.
"""

import functools
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, TypeVar, cast

from edgeseg.forking import guard_fork
from edgeseg.native.arrays import ArraySpec

Function = TypeVar("Function", bound=Callable[..., Any])
ArgumentType = ArraySpec | type


class Kernel:
    """A kernel's source and declared signature, and its machine code once that is loaded."""

    def __init__(self, function: Callable[..., Any], fastmath: bool) -> None:
        self.function = function
        self.fastmath = fastmath
        self.name = f"{function.__module__}.{function.__name__}"
        declared = {
            name: getattr(annotation, "__metadata__", [annotation])[0]
            for name, annotation in function.__annotations__.items()
        }
        self.returns: type | None = declared.pop("return")
        self.arguments: list[ArgumentType] = list(declared.values())
        self.variants: tuple[str, ...] = ("",)
        self._variant_argument: int | None = None
        for position, argument in enumerate(self.arguments):
            if isinstance(argument, ArraySpec) and len(argument.dtypes) > 1:
                self.variants, self._variant_argument = argument.dtypes, position
        self._loaded: dict[Any, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        position = self._variant_argument
        dtype = None if position is None else arguments[position].dtype
        if dtype not in self._loaded:
            with _loading, ExitStack() as brackets:
                for bracket in tuple(AROUND_LOADING):
                    brackets.enter_context(bracket())
                if dtype not in self._loaded:  # another thread may have just done it
                    self._loaded[dtype] = self.load("" if dtype is None else dtype.name)
        return self._loaded[dtype](*arguments)

    def signature(self, variant: str) -> list[ArgumentType]:
        """The argument types with a single dtype each."""
        if variant not in self.variants:
            raise TypeError(f"{self.name} takes {' or '.join(self.variants)}, not {variant}")
        return [
            argument._replace(dtypes=(variant,))
            if isinstance(argument, ArraySpec) and len(argument.dtypes) > 1
            else argument
            for argument in self.arguments
        ]

    def load(self, variant: str) -> Callable[..., Any]:
        """Machine code for one variant: from `edgeseg compile`, or else from numba."""
        from edgeseg.native import loader

        return loader.load(self, variant)


KERNELS: list[Kernel] = []
HELPERS: list[Callable[..., Any]] = []
# Every load runs inside each of these, which lets `measure` count it apart.
AROUND_LOADING: list[Callable[[], AbstractContextManager[None]]] = []
_loading = threading.RLock()
guard_fork(_loading)  # loading holds locks of numba's, which nobody would release in a child


def kernel(function: Function, *, fastmath: bool = False) -> Function:
    """Compile `function` on its first call. It runs without the GIL."""
    KERNELS.append(Kernel(function, fastmath))
    return cast(Function, functools.update_wrapper(KERNELS[-1], function))


def fastmath_kernel(function: Function) -> Function:
    """A kernel whose float arithmetic may be fused and reordered, so its last bits vary by CPU."""
    return kernel(function, fastmath=True)


def helper(function: Function) -> Function:
    """Let kernels call `function`, which is inlined. It stays a plain Python function."""
    HELPERS.append(function)
    return function
