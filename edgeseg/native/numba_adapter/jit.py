"""Compiles kernels with numba."""

import functools
import logging
import pickle
import types
from collections.abc import Callable
from typing import Any

import numba
from numba.core import caching, codegen, compiler, registry, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from edgeseg.errors import EdgesegError
from edgeseg.native.arrays import ArraySpec
from edgeseg.native.cache import CacheFile, cache_folder
from edgeseg.native.definition import HELPERS, Declared, Definition, TupleSpec

# Without numba's runtime there is no allocation and no reference counting in the loops.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SCALARS: dict[type | None, Any] = {
    int: numba.int64,
    float: numba.float64,
    bool: numba.boolean,
    None: numba.void,
}


def numba_type(declared: Declared | None) -> Any:
    """numba's name for a declared type."""
    if isinstance(declared, TupleSpec):
        fields = list(map(numba_type, declared.fields.values()))
        return numba.types.BaseTuple.from_types(fields, declared.kind)
    if isinstance(declared, ArraySpec):
        element = getattr(numba, declared.dtypes[0])
        return numba.types.Array(element, declared.ndim, "C", readonly=declared.readonly)
    return _SCALARS[declared]


def compile_kernel(kernel: Definition, strict: bool = False) -> Callable[..., Any]:
    """Callable code. Unless `strict`, numba lets more through than a library does."""
    dispatcher = _dispatcher(kernel, _Cache(jit_file(kernel)))

    def call(*arguments: Any) -> Any:
        try:
            return dispatcher(*(kernel.conformed(arguments) if strict else arguments))
        except TypeError:  # numba converts no field of a named tuple
            return dispatcher(*kernel.conformed(arguments))

    return call


def compiled(kernel: Definition) -> Any:
    """numba's result for a kernel that nothing will call through Python."""
    (result,) = _dispatcher(kernel, caching.NullCache(), no_cpython_wrapper=True).overloads.values()
    return result


def jit_file(kernel: Definition) -> CacheFile:
    """Where numba's code for that kernel is, or will be."""
    target = registry.cpu_target.target_context.codegen().magic_tuple()
    return CacheFile.of(kernel, "jit", repr((numba.__version__, target, numba.config.BOUNDSCHECK)))


def _dispatcher(kernel: Definition, cache: Any, **options: bool) -> Any:
    if numba.config.DISABLE_JIT:
        raise EdgesegError("NUMBA_DISABLE_JIT is set, but edgeseg must compile; unset it.")
    while HELPERS:
        register_jitable(forceinline=True, **OPTIONS)(HELPERS.pop())
    jit = numba.njit(nogil=True, fastmath=kernel.fastmath, **OPTIONS, **options)
    dispatcher = jit(kernel.function)
    dispatcher._cache = cache
    signature = numba_type(kernel.returns)(*map(numba_type, kernel.arguments.values()))
    with global_compiler_lock:
        generator = registry.cpu_target.target_context.codegen()
        generator._library_class = _Library
        try:
            dispatcher.compile(signature)
        finally:
            del generator._library_class
    dispatcher.disable_compile()
    return dispatcher


class _Library(codegen.JITCodeLibrary):
    """numba makes an optimiser even for a function that is only declared, and never frees one."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        defined = [function for function in module.functions if not function.is_declaration]
        super()._optimize_functions(types.SimpleNamespace(functions=defined))


class _Cache(caching.NullCache):
    """Keeps numba's results in our own files.

    With `cache=True`, numba misses edits to helpers in other files, refuses a read-only folder,
    fails for good on a file that a power cut emptied, and can mix up two processes' variants.
    """

    def __init__(self, file: CacheFile) -> None:
        self.file = file

    def load_overload(self, _signature: Any, context: Any) -> Any:
        if content := self.file.read():
            return compiler.CompileResult._rebuild(context, *pickle.loads(content))
        _log_once(logging.INFO, "compiling for this CPU, which happens once")
        return None

    def save_overload(self, _signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that only this process can use
            return
        try:
            self.file.write(serialize.dumps(compiled._reduce()))
        except OSError as error:
            _log_once(
                logging.WARNING,
                f"compiled code cannot be kept in {cache_folder()} ({error.strerror}), so the next "
                "process will compile again. Set EDGESEG_CACHE_DIR to a writable folder.",
            )


@functools.cache
def _log_once(level: int, message: str) -> None:
    logging.getLogger("edgeseg").log(level, message)
