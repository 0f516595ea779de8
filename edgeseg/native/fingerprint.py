"""Digests that change whenever compiled code would. They need neither numba nor hashlib."""

import functools
import importlib.machinery
import importlib.util
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from edgeseg.native.definition import Definition
from edgeseg.native.numpy_adapter import cpu_features

PACKAGE = Path(__file__).parents[1]
_CPU_INFO = Path("/proc/cpuinfo")
_CPU_FIELDS = ("vendor_id", "cpu family", "model", "flags", "Features", "CPU ")
_CODE_SETTINGS = ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT", "LOOP_VECTORIZE")


def digest(data: bytes) -> bytes:
    """Eight bytes of SipHash. hashlib would load OpenSSL, which costs 4 MiB."""
    return importlib.util.source_hash(data)


def of_kernel(kernel: Definition) -> str:
    """Covers the signature, the code, the helpers that it reaches and the constants of them all.

    It reads the code that is loaded, not its file, which an upgrade may since have replaced.
    """
    declared = kernel.arguments, kernel.returns, kernel.fastmath
    return _of_parts(declared, _of_function(kernel.function))


@functools.cache
def of_machine() -> str:
    """Covers the CPU, the C library, and the Python and numpy whose objects the code reads."""
    return _of_parts(
        _cpu_description(),
        cpu_features(),
        [os.environ.get(f"NUMBA_{name}") for name in _CODE_SETTINGS],
        (platform.machine(), platform.libc_ver()),
        (sys.implementation.cache_tag, importlib.machinery.EXTENSION_SUFFIXES, np.__version__),
    )


@functools.cache
def of_compiler() -> str:
    """Covers the files that generate code, and the version: an upgrade retires a whole build."""
    adapter = sorted(PACKAGE.glob("native/numba_adapter/*.py"))
    files = PACKAGE / "version.py", PACKAGE / "native/library.py", *adapter
    return _of_parts(*(digest(path.read_bytes()) for path in files))


def _of_parts(*parts: object) -> str:
    return digest(repr(parts).encode()).hex()


def _cpu_description() -> list[str]:
    """The first core's make and features."""
    if not _CPU_INFO.exists():
        return []
    with _CPU_INFO.open() as lines:
        first_core = iter(lambda: lines.readline().strip(), "")
        return [line for line in first_core if line.startswith(_CPU_FIELDS)]


@functools.cache  # kernels share their helpers
def _of_function(function: Any) -> str:
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    own = _described((function.__code__, function.__defaults__, cells))
    return _of_parts(*own, *_looked_up(_names(function.__code__), function.__globals__))


def _described(value: Any) -> Iterator[object]:
    """Parts whose text is the same in every process, for a value that numba would freeze."""
    if isinstance(value, FunctionType):
        yield _of_function(value)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _described(value.co_consts)
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _described(item)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, digest(value.tobytes())
    elif isinstance(value, np.generic | int | float | str | None):
        yield type(value).__name__, str(value)
    elif type(value).__module__.startswith("edgeseg."):  # an intrinsic
        yield vars(value)
    else:
        yield getattr(value, "__name__", type(value).__name__)


def _looked_up(names: list[str], namespace: dict[str, Any]) -> Iterator[object]:
    for name in filter(namespace.__contains__, names):
        value = namespace[name]
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] != "numpy":
            yield from _looked_up([other for other in names if other != name], vars(value))
        else:
            yield from _described(value)


def _names(code: CodeType) -> list[str]:
    nested = (value for value in code.co_consts if isinstance(value, CodeType))
    return [*code.co_names, *(name for inner in nested for name in _names(inner))]
