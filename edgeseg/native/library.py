"""Loads the shared libraries that `edgeseg compile` made, one for each variant of a kernel."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import edgeseg
from edgeseg.native import fingerprint
from edgeseg.native.arguments import conformed
from edgeseg.native.arrays import ArraySpec
from edgeseg.native.cache import CacheFile
from edgeseg.native.kernel import ArgumentType, Kernel

BIND = "edgeseg_bind"  # the one symbol that a library exports
_GENERATORS = [Path(__file__).with_name(f"{name}.py") for name in ("jit", "entry", "library")]
_SCALAR_TYPES = {
    int: (int, np.int64, np.int32, bool),
    float: (float, np.float64, np.float32, int),
    bool: (bool, np.bool_),
}


def library_file(kernel: Kernel, variant: str) -> CacheFile:
    """Where that variant's library for this machine is, or will be."""
    # With the version, an upgrade retires a whole build, so one kernel tells what all will cost.
    made_by = f"{edgeseg.__version__} {fingerprint.of_files(*_GENERATORS)}"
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
