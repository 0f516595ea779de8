"""Loads the shared libraries that `edgeseg compile` made, one for each variant of a kernel."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from edgeseg.native.arrays import ArraySpec
from edgeseg.native.cache import CacheFile
from edgeseg.native.definition import Declared, Definition, TupleSpec

BIND = "edgeseg_bind"  # the one symbol that a library exports
SCALAR_TYPES = {
    int: (int, np.int64, np.int32, bool),
    float: (float, np.float64, np.float32, int),
    bool: (bool, np.bool_),
}


def library_file(kernel: Definition) -> CacheFile:
    """Where that kernel's library for this machine is, or will be."""
    return CacheFile.of(kernel, "native")


def load(kernel: Definition) -> Callable[..., Any] | None:
    """The kernel as a built-in function, or None without a sound library. May raise OSError."""
    file = library_file(kernel)
    if file.read() is None:
        return None

    def retry(*arguments: Any) -> Any:
        return function(*kernel.conformed(arguments))

    shared = ctypes.PyDLL(str(file.path))
    bind = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)((BIND, shared))
    function = bind((retry, *_expected(kernel.arguments.values())))
    return function


def _expected(arguments: Iterable[Declared]) -> Iterator[object]:
    """The types and dtypes that native code compares the arguments with, in its order."""
    for declared in arguments:
        if isinstance(declared, TupleSpec):
            yield from (declared.kind, *_expected(declared.fields.values()))
        elif isinstance(declared, ArraySpec):
            yield from (np.ndarray, np.dtype(declared.dtypes[0]))
        else:
            yield from SCALAR_TYPES[declared]
