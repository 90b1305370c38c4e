"""numba typing and lowering for the functions and operators of vectors.py."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from tuirl.jit import vectors
from tuirl.jit.vectors import LANE_COUNT

INT32, INT64 = ir.IntType(32), ir.IntType(64)
FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
ZERO_VECTOR = ir.Constant(FLOAT_VECTOR, None)
_BYTE_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
SET_BIT_INDICES = np.argsort(1 - _BYTE_BITS, axis=1, kind="stable").astype(np.int32)
"""By byte, the indices of its set bits, followed by those of the others."""


class VectorType(types.Type):  # type: ignore[misc]
    pass


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOAT_VECTOR)


VECTOR, INDEX = VectorType("vector"), types.int64
FLOATS, INDICES, FEATURES = types.float32[::1], types.int32[::1], types.int16[::1]


def register_lowering(function: Any, signature: Any) -> Callable[[Callable[..., Any]], None]:
    """Lower calls of `function` with the decorated builder, which gets arrays as data pointers."""

    def register(build: Callable[..., Any]) -> None:
        class Template(templates.ConcreteTemplate):  # type: ignore[misc]
            key = staticmethod(function)
            cases = (signature,)

        def lower_call(context: Any, builder: Any, _: Any, values: Any) -> Any:
            arguments = [
                context.make_array(numba_type)(context, builder, value).data
                if isinstance(numba_type, types.Array)
                else value
                for numba_type, value in zip(signature.args, values, strict=True)
            ]
            result = build(builder, *arguments)
            return context.get_dummy_value() if result is None else result

        templates.infer_global(function, types.Function(Template))
        lower_builtin(function, *signature.args)(lower_call)

    return register


def get_vector_pointer(builder: Any, data: Any, offset: Any, lane_count: int = LANE_COUNT) -> Any:
    vector_type = ir.VectorType(data.type.pointee, lane_count)
    return builder.bitcast(builder.gep(data, [offset]), vector_type.as_pointer())


def build_load(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(get_vector_pointer(builder, data, offset), align=1)


def build_shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(INT32, len(lanes)), lanes)
    )


def build_broadcast(builder: Any, value: Any, lane_count: int = LANE_COUNT) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, lane_count), None)
    return build_shuffle(builder, builder.insert_element(vector, value, INT32(0)), [0] * lane_count)


def build_append_indices(builder: Any, mask: Any, offset: Any, indices: Any, count: Any) -> Any:
    """Append the indices of `mask` without a branch, with one table lookup for each 8 lanes."""
    table_type = ir.ArrayType(INT32, SET_BIT_INDICES.size)
    table = builder.module.globals.get("set_bit_indices") or cgutils.global_constant(
        builder.module, "set_bit_indices", table_type(SET_BIT_INDICES.ravel().tolist())
    )
    bits = builder.zext(builder.bitcast(mask, ir.IntType(LANE_COUNT)), INT64)
    for first_lane in range(0, LANE_COUNT, 8):
        byte = builder.and_(builder.lshr(bits, INT64(first_lane)), INT64(255))
        row = get_vector_pointer(
            builder, builder.bitcast(table, INT32.as_pointer()), builder.mul(byte, INT64(8)), 8
        )
        first_index = builder.trunc(builder.add(offset, INT64(first_lane)), INT32)
        builder.store(
            builder.add(builder.load(row, align=1), build_broadcast(builder, first_index, 8)),
            get_vector_pointer(builder, indices, count, 8),
            align=1,
        )
        count = builder.add(count, builder.ctpop(byte))
    return count


register_lowering(vectors.load_vector, VECTOR(FLOATS, INDEX))(build_load)
register_lowering(vectors.broadcast, VECTOR(types.float32))(build_broadcast)
for python_operator, instruction in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
):
    register_lowering(python_operator, VECTOR(VECTOR, VECTOR))(instruction)


@register_lowering(vectors.store_vector, types.none(FLOATS, INDEX, VECTOR))
def build_store(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, get_vector_pointer(builder, data, offset), align=1)


@register_lowering(vectors.compute_maximum, VECTOR(VECTOR, VECTOR))
def build_maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@register_lowering(vectors.compute_square_root, VECTOR(VECTOR))
def build_square_root(builder: Any, vector: Any) -> Any:
    function_type = ir.FunctionType(FLOAT_VECTOR, [FLOAT_VECTOR])
    name = f"llvm.sqrt.v{LANE_COUNT}f32"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, name), [vector]
    )


@register_lowering(vectors.select_where_positive, VECTOR(VECTOR, VECTOR))
def build_selection(builder: Any, condition: Any, vector: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", condition, ZERO_VECTOR), vector, ZERO_VECTOR)


@register_lowering(vectors.sum_lanes, types.float64(VECTOR))
def build_sum(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        vector = builder.fadd(
            build_shuffle(builder, vector, [*range(half)]),
            build_shuffle(builder, vector, [*range(half, 2 * half)]),
        )
    return builder.fpext(builder.extract_element(vector, INT32(0)), ir.DoubleType())


@register_lowering(vectors.append_positive_indices, INDEX(VECTOR, INDEX, INDICES, INDEX))
def build_append_positive(builder: Any, vector: Any, *arguments: Any) -> Any:
    return build_append_indices(builder, builder.fcmp_ordered(">", vector, ZERO_VECTOR), *arguments)


@register_lowering(vectors.append_unequal_indices, INDEX(FEATURES, FEATURES, INDEX, INDICES, INDEX))
def build_append_unequal(builder: Any, first: Any, second: Any, offset: Any, *rest: Any) -> Any:
    mask = builder.icmp_signed(
        "!=", build_load(builder, first, offset), build_load(builder, second, offset)
    )
    return build_append_indices(builder, mask, offset, *rest)
