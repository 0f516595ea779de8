"""The full check of a kernel's arguments, for those that native code does not take as they are."""

from typing import Any

import numpy as np

from edgeseg.native.arrays import ArraySpec
from edgeseg.native.kernel import ArgumentType, Kernel

_INTEGERS = (int, np.integer, np.bool_)
_CONVERTIBLE = {int: _INTEGERS, float: (float, np.floating, *_INTEGERS), bool: (bool, np.bool_)}


def conformed(kernel: Kernel, variant: str, arguments: tuple[Any, ...]) -> list[Any]:
    """The same values as plain arrays and Python scalars, without a copy, or a TypeError."""
    signature = kernel.signature(variant)
    if len(arguments) != len(signature):
        raise TypeError(f"{kernel.name} takes {len(signature)} arguments, not {len(arguments)}")
    names = kernel.function.__code__.co_varnames
    return [
        _conformed(value, declared, f"{name} of {kernel.name}")
        for value, declared, name in zip(arguments, signature, names, strict=False)
    ]


def _conformed(value: Any, declared: ArgumentType, name: str) -> Any:
    if not isinstance(declared, ArraySpec):
        if not isinstance(value, _CONVERTIBLE[declared]):
            raise TypeError(f"{name} must be {declared.__name__}, not {type(value).__name__}")
        return declared(value)
    if not isinstance(value, np.ndarray):
        raise TypeError(f"{name} must be an array, not {type(value).__name__}")
    dtype = np.dtype(declared.dtypes[0])
    needs = {
        f"{dtype}, not {value.dtype}": value.dtype == dtype,
        f"{declared.ndim}-dimensional, not of shape {value.shape}": value.ndim == declared.ndim,
        "C-contiguous": value.flags.c_contiguous,
        "aligned": value.flags.aligned,
        "writable": value.flags.writeable or declared.readonly,
    }
    for need, met in needs.items():
        if not met:
            raise TypeError(f"{name} must be {need}")
    return np.asarray(value).view(dtype)
