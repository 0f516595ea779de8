"""From what the user passes as `method=` to a `Method`."""

import functools
import importlib
import pkgutil
import re
from collections.abc import Callable

from numpy.typing import ArrayLike

from edgeseg import coarse
from edgeseg.coarse.method import Method
from edgeseg.errors import OptionError, unknown_name
from edgeseg.native.arrays import Array
lazy from edgeseg.coarse.custom import Custom

DEFAULT_METHOD = "felzenszwalb"
MethodLike = str | Method | Callable[[Array], ArrayLike]
_NOT_METHODS = {"custom", "method", "registry"}


@functools.cache
def method_names() -> tuple[str, ...]:
    """One for each file in this folder. Those that start with an underscore are shared parts."""
    files = (module.name for module in pkgutil.iter_modules(coarse.__path__))
    return tuple(f.replace("_", "-") for f in files if f[0] != "_" and f not in _NOT_METHODS)


def method_of(method: MethodLike) -> Method:
    """A settings object as it is, a name with its defaults, or a function wrapped."""
    if isinstance(method, Method):
        return method
    if isinstance(method, type):
        raise OptionError(f"method is the class {method.__name__}: pass {method.__name__}().")
    if callable(method):
        return Custom(method)
    return _by_name(str(method))


@functools.cache
def _by_name(spelling: str) -> Method:
    name = re.sub(r"[\s_]", "-", spelling.strip().lower())
    if name not in method_names():
        raise unknown_name("method", spelling, method_names())
    module = importlib.import_module(f"edgeseg.coarse.{name.replace('-', '_')}")
    classes = (value for value in vars(module).values() if isinstance(value, type))
    return next(cls for cls in classes if getattr(cls, "name", None) == name)()
