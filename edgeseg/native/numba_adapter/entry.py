"""Turns a kernel into an object file that Python can call without numba.

The kernel's optimised LLVM code is the JIT's own. In front of it goes a CPython function:

    def entry(*arguments):  # bound to (retry, *expected objects); see library.py
        if any argument is not exactly what was declared:
            return retry(*arguments)  # which converts it or says what is wrong
        release the GIL, run the kernel, take the GIL, and return the result
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from edgeseg.native import numpy_adapter as layout
from edgeseg.native.arrays import ArraySpec
from edgeseg.native.definition import Declared, Definition, TupleSpec
from edgeseg.native.library import BIND, SCALAR_TYPES
from edgeseg.native.numba_adapter import jit

_INT, _WORD = ir.IntType(32), ir.IntType(64)
_POINTER = cgutils.voidptr_t
_METH_FASTCALL = 0x80


def object_code(kernel: Definition) -> bytes:
    """Position-independent code for the CPU that the JIT would compile for."""
    compiled = jit.compiled(kernel)
    if compiled.library.has_dynamic_globals:
        raise TypeError(f"{kernel.name} uses a global by its address; pass it as an argument")
    module = llvm.parse_assembly(compiled.library.get_llvm_str())
    module.link_in(llvm.parse_assembly(str(_Entry(compiled, kernel).module)))
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != BIND:
            symbol.linkage = "internal"
    module.verify()
    triple, cpu, features = compiled.codegen.magic_tuple()
    machine = llvm.Target.from_triple(triple).create_target_machine(
        cpu=cpu, features=features, opt=3, reloc="pic", codemodel="small"
    )
    return machine.emit_object(module)


class _Entry:
    """Writes the LLVM module with the entry and the function that binds it."""

    def __init__(self, compiled: Any, kernel: Definition) -> None:
        self.compiled, self.context = compiled, compiled.target_context
        self.module = self.context.create_module("entry")
        entry = self._start("entry", _POINTER, _POINTER.as_pointer(), _WORD)
        self.bound, self.arguments, self.count = entry.args
        self.python = self.context.get_python_api(self.code)
        self.mismatch = entry.append_basic_block("mismatch")
        self.slots = itertools.count(1)
        self._require(self._equal(self.count, _WORD(len(kernel.arguments))))
        declared = enumerate(kernel.arguments.values())
        values = [self._argument(self._item(self.arguments, at), each) for at, each in declared]
        self._finish(values, kernel)

        self.code.position_at_end(self.mismatch)
        retry = self._tuple_item(self.bound, 0), self.arguments, self.count, _POINTER(None)
        self.code.ret(self._call("PyObject_Vectorcall", _POINTER, *retry))

        name = self.context.insert_const_string(self.module, kernel.name)
        fields = [name, entry, _INT(_METH_FASTCALL), _POINTER(None)]
        method = cgutils.global_constant(self.module, "method", ir.Constant.literal_struct(fields))
        (bound,) = self._start(BIND, _POINTER).args
        self.code.ret(self._call("PyCFunction_NewEx", _POINTER, method, bound, _POINTER(None)))

    def _argument(self, given: Any, declared: Declared) -> Any:
        """The checked value of an object, in numba's form."""
        if isinstance(declared, ArraySpec):
            return self._array(given, declared)
        if not isinstance(declared, TupleSpec):
            return self._scalar(given, declared)
        self._require(self._is_expected(given, layout.TYPE))
        fields = enumerate(declared.fields.values())
        values = [self._argument(self._tuple_item(given, at), field) for at, field in fields]
        return self.context.make_tuple(self.code, jit.numba_type(declared), values)

    def _array(self, given: Any, declared: ArraySpec) -> Any:
        flags = _INT(
            layout.C_CONTIGUOUS | layout.ALIGNED | layout.WRITEABLE * (not declared.readonly)
        )
        self._require(self._is_expected(given, layout.TYPE))
        self._require(self._is_expected(given, layout.DTYPE))
        self._require(self._equal(self._field(given, layout.NDIM, _INT), _INT(declared.ndim)))
        present = self.code.and_(self._field(given, layout.FLAGS, _INT), flags)
        self._require(self._equal(present, flags))
        array = self.context.make_array(jit.numba_type(declared))(self.context, self.code)
        self.context.populate_array(
            array,
            data=self._field(given, layout.DATA, array.data.type),
            shape=list(self._per_axis(given, layout.SHAPE, declared.ndim)),
            strides=list(self._per_axis(given, layout.STRIDES, declared.ndim)),
            itemsize=_WORD(np.dtype(declared.dtypes[0]).itemsize),
            meminfo=None,
        )
        return array._getvalue()

    def _scalar(self, given: Any, declared: type) -> Any:
        matches = [self._is_expected(given, layout.TYPE) for _ in SCALAR_TYPES[declared]]
        self._require(functools.reduce(self.code.or_, matches))
        converted = self.python.to_native_value(jit.numba_type(declared), given)
        with self.code.if_then(converted.is_error, likely=False):  # it overflowed
            self.code.ret(_POINTER(None))
        return converted.value

    def _finish(self, values: list[Any], kernel: Definition) -> None:
        """Run the kernel without the GIL, and return its result as a Python object."""
        function = self.context.declare_function(self.module, self.compiled.fndesc)
        signature, python = self.compiled.signature, self.python
        thread = python.save_thread()
        status, result = self.context.call_conv.call_function(
            self.code, function, signature.return_type, signature.args, values
        )
        python.restore_thread(thread)
        with self.code.if_then(status.is_error, likely=False):
            error = self.code.load(ir.GlobalVariable(self.module, _POINTER, "PyExc_ValueError"))
            python.err_set_string(error, f"{kernel.name} met an invalid value")
            self.code.ret(_POINTER(None))
        self.code.ret(python.from_native_value(signature.return_type, result))

    def _start(self, name: str, *parameters: Any) -> Any:
        function = ir.Function(self.module, ir.FunctionType(_POINTER, parameters), name)
        self.code = ir.IRBuilder(function.append_basic_block())
        return function

    def _require(self, condition: Any) -> None:
        passed = self.code.append_basic_block()
        self.code.cbranch(condition, passed, self.mismatch)
        self.code.position_at_end(passed)

    def _call(self, name: str, returns: Any, *values: Any) -> Any:
        declared = ir.FunctionType(returns, [value.type for value in values])
        return self.code.call(cgutils.get_or_insert_function(self.module, declared, name), values)

    def _equal(self, first: Any, second: Any) -> Any:
        return self.code.icmp_unsigned("==", first, second)

    def _item(self, pointer: Any, index: int) -> Any:
        return self.code.load(self.code.gep(pointer, [_WORD(index)]))

    def _field(self, given: Any, offset: int, kind: Any = _POINTER) -> Any:
        return self.code.load(cgutils.pointer_add(self.code, given, offset, kind.as_pointer()))

    def _is_expected(self, given: Any, offset: int) -> Any:
        """Whether a field of the object is the next of the bound objects."""
        expected = self._tuple_item(self.bound, next(self.slots))
        return self._equal(self._field(given, offset), expected)

    def _tuple_item(self, given: Any, index: int) -> Any:
        return self._field(given, tuple.__basicsize__ + 8 * index)

    def _per_axis(self, given: Any, offset: int, ndim: int) -> Iterator[Any]:
        values = self._field(given, offset, _WORD.as_pointer())
        return (self._item(values, axis) for axis in range(ndim))
