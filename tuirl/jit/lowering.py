"""The compiled forms of the functions in native_calls.py and reductions.py."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, overload, type_callable

from tuirl.array_types import Ints
from tuirl.jit import reductions
from tuirl.jit.native_calls import call_native

INT64 = ir.IntType(64)
C_FUNCTION_POINTER = ir.FunctionType(ir.DoubleType(), [INT64] * 8).as_pointer()


def _has_uniform_row(values: Ints, index_rows: Ints, value: int) -> bool:
    for row in range(len(index_rows)):
        column = 0
        while values[index_rows[row, column]] == value:
            column += 1
            if column == index_rows.shape[1]:
                return True
    return False


def _count_nonzero(values: Ints) -> int:
    count = 0
    for index in range(len(values)):
        count += values[index] != 0
    return count


def _select(condition: bool, if_true: Any, if_false: Any) -> Any:
    return if_true if condition else if_false


_overload_options = {"jit_options": {"_nrt": False, "forceinline": True}, "strict": False}
overload(reductions.has_uniform_row, **_overload_options)(lambda *_: _has_uniform_row)
overload(reductions.count_nonzero, **_overload_options)(lambda *_: _count_nonzero)
overload(reductions.select, **_overload_options)(lambda *_: _select)


def _is_vector(array_type: Any, *dtypes: Any) -> bool:
    return (array_type.ndim, array_type.layout) == (1, "C") and array_type.dtype in dtypes


@type_callable(call_native)  # type: ignore[untyped-decorator]
def _type_native_call(_: Any) -> Any:
    def infer_result(
        address: Any, operation: Any, state: Any, player: Any, action: Any, output: Any
    ) -> Any:
        is_valid = _is_vector(state, types.int64) and _is_vector(output, types.int64, types.int16)
        return types.float64 if is_valid else None

    return infer_result


@lower_builtin(call_native, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _lower_native_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    integers = []
    for numba_type, value in zip(signature.args, values, strict=True):
        if isinstance(numba_type, types.Array):
            array = context.make_array(numba_type)(context, builder, value)
            integers += [builder.ptrtoint(array.data, INT64), array.nitems]
        else:
            integers.append(context.cast(builder, value, numba_type, types.int64))
    address, *arguments = *integers, INT64(signature.args[-1].dtype.bitwidth // 8)
    return builder.call(builder.inttoptr(address, C_FUNCTION_POINTER), arguments)
