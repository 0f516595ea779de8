"""Catches the one-off work of a process as it happens: importing modules and loading kernels."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from typing import Any, NamedTuple

from edgeseg.native.kernel import AROUND_LOADING


class _Finder(NamedTuple):
    """Finds what the other finders do, and has it loaded inside `bracket()`."""

    bracket: Callable[[], Any]

    def find_spec(self, *request: Any) -> Any:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        others = (finder for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(*request) for finder in others)), None)
        if spec and isinstance(spec.loader, SourceFileLoader | ExtensionFileLoader):
            for step in ("create_module", "exec_module"):  # each module has a loader of its own
                setattr(spec.loader, step, self.bracket()(getattr(spec.loader, step)))
        return spec


@contextlib.contextmanager
def bracketed(bracket: Callable[[], Any]) -> Iterator[None]:
    """While the block runs, imports and kernel loads run inside `bracket`, a `contextmanager`."""
    sys.meta_path.insert(0, finder := _Finder(bracket))
    AROUND_LOADING.append(bracket)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        AROUND_LOADING.remove(bracket)
