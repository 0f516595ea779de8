"""The package's errors. A message names what arrived, what was needed and what to do."""

import importlib
from collections.abc import Iterable
from numbers import Integral
from types import ModuleType
lazy import difflib


class EdgesegError(Exception):
    """Base of every error that edgeseg raises on purpose."""


class ImageError(EdgesegError, ValueError):
    """The image, mask or label map cannot be read, or is not of a usable shape."""


class OptionError(EdgesegError, ValueError):
    """An option or a profile has a value that edgeseg cannot use."""


class BudgetError(EdgesegError):
    """The work does not fit the memory budget. `needed_bytes` is the smallest one that fits."""

    def __init__(self, message: str, needed_bytes: int = 0) -> None:
        super().__init__(message)
        self.needed_bytes = needed_bytes


class MissingExtraError(EdgesegError, ImportError):
    """A feature needs an optional dependency that is not installed."""


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> OptionError:
    """An error for a name that is not among `choices`, suggesting the closest one."""
    by_lower = {choice.lower(): choice for choice in choices}
    closest = difflib.get_close_matches(str(name).lower(), by_lower, n=1, cutoff=0.5)
    hint = f" Did you mean {by_lower[closest[0]]!r}?" if closest else ""
    return OptionError(f"unknown {kind} {name!r}.{hint} Choices: {', '.join(by_lower.values())}.")


def checked_whole(value: object, name: str) -> int:
    """An option that counts something."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise OptionError(f"{name} is {value!r}, but it must be a whole number from 1 up.")
    return int(value)


def import_extra(module: str, extra: str, feature: str) -> ModuleType:
    """Import an optional dependency, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{feature} needs the {extra!r} extra: "
            f'run pip install ".[{extra}]" in the edgeseg checkout.'
        ) from error
