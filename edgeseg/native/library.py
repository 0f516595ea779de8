"""Loads the shared libraries that `edgeseg compile` made, one for each variant of a kernel."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from edgeseg.native import fingerprint
from edgeseg.native.arguments import conformed
from edgeseg.native.arrays import ArraySpec
from edgeseg.native.cache import CacheFile
from edgeseg.native.kernel import ArgumentType, Kernel

BIND = "edgeseg_bind"  # the one symbol that a library exports
PACKAGE = Path(__file__).parents[1]
# The first holds the version: an upgrade retires a whole build, so one kernel shows what all cost.
_MADE_BY = ("version.py", "native/jit.py", "native/entry.py", "native/library.py")
_SCALAR_TYPES = {
    int: (int, np.int64, np.int32, bool),
    float: (float, np.float64, np.float32, int),
    bool: (bool, np.bool_),
}


def library_file(kernel: Kernel, variant: str) -> CacheFile:
    """Where that variant's library for this machine is, or will be."""
    made_by = fingerprint.of_files(*(PACKAGE / name for name in _MADE_BY))
    return CacheFile.of(kernel, variant, "native", made_by)


def expected_objects(declared: ArgumentType) -> tuple[object, ...]:
    """What native code compares an argument with: its possible types, or type and dtype."""
    if isinstance(declared, ArraySpec):
        return np.ndarray, np.dtype(declared.dtypes[0])
    return _SCALAR_TYPES[declared]


def load(kernel: Kernel, variant: str) -> Callable[..., Any] | None:
    """The variant as a built-in function, or None without a sound library. May raise OSError."""
    file = library_file(kernel, variant)
    if file.read() is None:
        return None

    def retry(*arguments: Any) -> Any:
        return function(*conformed(kernel, variant, arguments))

    shared = ctypes.PyDLL(str(file.path))
    bind = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)((BIND, shared))
    expected = [item for each in kernel.signature(variant) for item in expected_objects(each)]
    function = bind((retry, *expected))
    return function
