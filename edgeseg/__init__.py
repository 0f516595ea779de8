"""Segment camera photos on small boards inside a hard memory budget.

result = edgeseg.run("photo.jpg", profile="glass")
result.labels  # (H, W) uint16
"""

import importlib
import pkgutil

from edgeseg.version import VERSION

__version__ = VERSION

# A name is imported on its first use: pytest loads this package into every run, for its plugin.
_STUB = (pkgutil.get_data(__name__, "__init__.pyi") or b"").decode().splitlines()
_HOMES = {line.split()[3]: line.split()[1] for line in _STUB if line.startswith("from ")}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _HOMES[name] == __name__:
        return importlib.import_module(f"{__name__}.{name}")
    return globals().setdefault(name, getattr(importlib.import_module(_HOMES[name]), name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
