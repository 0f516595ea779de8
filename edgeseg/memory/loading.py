"""Catches the one-off work of a process as it happens: importing modules and loading kernels."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from edgeseg.native.kernel import Kernel

Bracket = Callable[[], AbstractContextManager[None]]


@contextlib.contextmanager
def bracketed(bracket: Bracket) -> Iterator[None]:
    """While the block runs, every first import and kernel load runs inside `bracket()`."""
    # Both the import statement and `import_module` pass through this; no public hook sees an
    # import end.
    machinery: Any = importlib._bootstrap
    find_and_load, load = machinery._find_and_load, Kernel.load

    def import_module(name: str, *arguments: Any) -> Any:
        with contextlib.nullcontext() if name in sys.modules else bracket():
            return find_and_load(name, *arguments)

    @functools.wraps(load)
    def load_kernel(*arguments: Any, **keywords: Any) -> Any:
        with bracket():
            return load(*arguments, **keywords)

    machinery._find_and_load, Kernel.load = import_module, load_kernel  # type: ignore[method-assign]
    try:
        yield
    finally:
        machinery._find_and_load, Kernel.load = find_and_load, load  # type: ignore[method-assign]
