"""Catches the one-off work of a process as it happens: importing modules and loading kernels."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from edgeseg.native.kernel import AROUND_LOADING

Bracket = Callable[[], contextlib.AbstractContextManager[None]]


class _Loader:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, loader: Any, bracket: Bracket) -> None:
        self._loader, self._bracket = loader, bracket

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: Any) -> Any:
        with self._bracket():
            return self._loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        with self._bracket():
            self._loader.exec_module(module)


class _Finder(NamedTuple):
    """Finds what the finders after it do."""

    bracket: Bracket

    def find_spec(self, *request: Any) -> Any:
        for finder in [*itertools.dropwhile(lambda each: each is not self, sys.meta_path)][1:]:
            if spec := hasattr(finder, "find_spec") and finder.find_spec(*request):
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader, self.bracket)  # type: ignore[assignment]
                return spec
        return None


@contextlib.contextmanager
def bracketed(bracket: Bracket) -> Iterator[None]:
    """While the block runs, imports and kernel loads run inside `bracket()`."""
    sys.meta_path.insert(0, finder := _Finder(bracket))
    AROUND_LOADING.append(bracket)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        AROUND_LOADING.remove(bracket)
