"""What a kernel's source declares: the types of its arguments and result, and its helpers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from edgeseg.native.arrays import ArraySpec

HELPERS: list[Callable[..., Any]] = []  # those that numba has yet to be told of
_INTEGERS = (int, np.integer, np.bool_)
_CONVERTIBLE = {int: _INTEGERS, float: (float, np.floating, *_INTEGERS), bool: (bool, np.bool_)}


class TupleSpec(NamedTuple):
    """A named tuple as an argument: its class, and the type of each field."""

    kind: Any
    fields: dict[str, Declared]


Declared = ArraySpec | TupleSpec | type


class Definition(NamedTuple):
    """One thing to compile: a kernel, with one dtype for the arrays that allow several."""

    function: Callable[..., Any]
    fastmath: bool
    dtype: str = ""

    def __str__(self) -> str:
        return f"{self.name}:{self.dtype}"

    @property
    def name(self) -> str:
        return f"{self.function.__module__}.{self.function.__name__}"

    @property
    def arguments(self) -> dict[str, Declared]:
        return declared_types(self.function, self.dtype)

    @property
    def returns(self) -> type | None:
        return self.function.__annotations__["return"]

    def conformed(self, values: tuple[Any, ...]) -> list[Any]:
        """The values in exactly the declared types, without a copy, or a TypeError."""
        return _conformed_all(values, self.arguments, self.name)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call `function`, which is inlined. It stays a plain Python function."""
    HELPERS.append(function)
    return function


def declared_types(annotated: Any, dtype: str) -> dict[str, Declared]:
    """Of a function's arguments, or of a named tuple's fields."""
    found = {}
    for name, annotation in annotated.__annotations__.items():
        declared = getattr(annotation, "__metadata__", [annotation])[0]
        if isinstance(declared, ArraySpec):
            declared = declared._replace(dtypes=(dtype,)) if dtype in declared.dtypes else declared
        elif hasattr(declared, "_fields"):
            declared = TupleSpec(declared, declared_types(declared, dtype))
        found[name] = declared
    return {name: declared for name, declared in found.items() if name != "return"}


def _conformed_all(values: tuple[Any, ...], types: dict[str, Declared], owner: str) -> list[Any]:
    if len(values) != len(types):
        raise TypeError(f"{owner} takes {len(types)} arguments, not {len(values)}")
    return list(
        map(
            _conformed,
            values,
            types.values(),
            (f"{name} of {owner}" for name in types),
            strict=True,
        )
    )


def _conformed(value: Any, declared: Declared, name: str) -> Any:
    if isinstance(declared, TupleSpec):
        if not isinstance(value, declared.kind):
            raise TypeError(f"{name} must be {declared.kind.__name__}, not {type(value).__name__}")
        return declared.kind(*_conformed_all(value, declared.fields, name))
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
    view = np.asarray(value).view(dtype)
    view.flags.writeable = not declared.readonly
    return view
