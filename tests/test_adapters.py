"""What edgeseg assumes of numba's and NumPy's private parts."""

import ctypes
import re
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import base, callconv, codegen, compiler, cpu, pythonapi

from edgeseg.native import numpy_adapter as layout
from edgeseg.native.numba_adapter import jit

PACKAGE = Path(layout.__file__).parents[1]


def test_numpy_lays_an_array_out_as_native_code_reads_it():
    array = np.zeros((4, 6), np.uint16)[::2]

    def field(offset, kind=ctypes.c_ssize_t):
        return kind.from_address(id(array) + offset).value

    def pair(offset):
        return tuple((ctypes.c_ssize_t * 2).from_address(field(offset)))

    flags = layout.C_CONTIGUOUS | layout.ALIGNED | layout.WRITEABLE
    found = field(layout.TYPE), field(layout.DTYPE), field(layout.DATA)
    message = "NumPy has changed: mend native/numpy_adapter.py"
    assert found == (id(np.ndarray), id(array.dtype), array.ctypes.data), message
    assert field(layout.NDIM, ctypes.c_int) == 2, message
    assert (pair(layout.SHAPE), pair(layout.STRIDES)) == ((2, 6), (24, 2)), message
    assert field(layout.FLAGS, ctypes.c_int) & flags == layout.ALIGNED | layout.WRITEABLE, message
    assert any(layout.cpu_features().values()), message


@pytest.mark.parametrize(
    ("owner", "names"),
    [
        (numba.njit(lambda: 0), "_cache overloads disable_compile"),
        (jit.caching.NullCache, "load_overload save_overload"),
        (compiler.CompileResult, "_reduce _rebuild fndesc library target_context codegen"),
        (cpu.CPUTargetOptions, "_nrt no_cfunc_wrapper no_cpython_wrapper forceinline"),
        (codegen.JITCPUCodegen, "magic_tuple _library_class"),
        (codegen.JITCodeLibrary, "has_dynamic_globals get_llvm_str _optimize_functions"),
        (base.BaseContext, "make_array populate_array make_tuple declare_function get_python_api"),
        (callconv.CPUCallConv, "call_function"),
        (pythonapi.PythonAPI, "save_thread restore_thread long_from_longlong bool_from_bool"),
    ],
)
def test_numba_has_the_private_parts_that_the_adapter_uses(owner, names):
    missing = [name for name in names.split() if not hasattr(owner, name)]
    assert not missing, f"numba has changed: mend native/numba_adapter/, which needs {missing}"


def test_only_the_adapters_reach_into_numba_and_numpy():
    private = re.compile(
        r"^ *(import|from) (numba|llvmlite)\b|(np|numpy)\._[a-z]|_multiarray", re.M
    )
    users = {path for path in PACKAGE.rglob("*.py") if private.search(path.read_text("utf-8"))}
    assert {path for path in users if "_adapter" not in str(path.relative_to(PACKAGE))} == set()
