"""The LLVM code behind `lanes`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.extending import intrinsic, models, register_model

from edgeseg.native.arrays import LANES

vector = ir.VectorType(ir.FloatType(), LANES)


class LanesType(types.Type):
    pass


register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, vector))
lanes_type = LanesType("Lanes")


def address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def load(typing: Any, values: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, signature, arguments), align=4)

    return lanes_type(values, types.intp), emit


def store(typing: Any, values: Any, start: Any, lanes: Any, floor: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given, least = arguments[2], spread(builder, arguments[3])
        raised = builder.select(builder.fcmp_ordered(">", given, least), given, least)
        builder.store(raised, address(context, builder, signature, arguments), align=4)

    return types.void(values, types.intp, lanes_type, types.float32), emit


def multiply_add(typing: Any, total: Any, lanes: Any, factor: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        return builder.call(fused, [arguments[1], spread(builder, arguments[2]), arguments[0]])

    return lanes_type(lanes_type, lanes_type, types.float32), emit


intrinsics = {typer.__name__: intrinsic(typer) for typer in (load, store, multiply_add)}
typing_context = registry.cpu_target.typing_context
typing_context.refresh()
TYPES = {name: typing_context.resolve_value_type(made) for name, made in intrinsics.items()}
