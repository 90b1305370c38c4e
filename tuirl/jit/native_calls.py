"""Calls through a function address, so that one cached kernel can run code that it does not know.

A native function takes `(operation, state, player, action, output)` and returns a float. `state` is
a contiguous int64 array, and `output` a contiguous int64 or int16 array.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np

from tuirl.array_types import Array, Ints

type NativeFunction = Callable[[int, Ints, int, int, Array], float]

C_FUNCTION_TYPE = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * 8)
"""The arguments are `operation`, the address and length of `state`, `player`, `action`, and the
address, length and item size of `output`.
"""
FAILED = -2.0
"""The return value of a native function that raised an exception."""

_get_c_function = cache(C_FUNCTION_TYPE)
_callbacks: dict[int, tuple[NativeFunction, object]] = {}
"""By address, a Python function and its C wrapper, which must stay alive."""


def call_native(
    address: int, operation: int, state: Ints, player: int, action: int, output: Array
) -> float:
    """Call the native function at `address`. Kernels may call this; see lowering.py."""
    if address in _callbacks:
        return _callbacks[address][0](operation, state, player, action, output)
    if state.dtype != np.int64 or output.dtype not in (np.int64, np.int16):
        raise TypeError(f"unsupported dtypes: state {state.dtype}, output {output.dtype}")
    if not (state.flags.c_contiguous and output.flags.c_contiguous):
        raise TypeError("state and output must be contiguous")
    value: float = _get_c_function(address)(
        operation,
        state.ctypes.data,
        len(state),
        player,
        action,
        output.ctypes.data,
        len(output),
        output.itemsize,
    )
    return value


def create_callback(function: NativeFunction, on_error: Callable[[BaseException], None]) -> int:
    """Return an address through which kernels can call the Python `function`.

    An exception cannot cross a kernel, so there it is passed to `on_error`, and FAILED is returned.
    """

    def call_function(*arguments: int) -> float:
        operation, state_address, state_length, player, action, *output_layout = arguments
        try:
            state = _view_memory(state_address, state_length, 8)
            return function(operation, state, player, action, _view_memory(*output_layout))
        except BaseException as error:
            on_error(error)
            return FAILED

    wrapper = C_FUNCTION_TYPE(call_function)
    address = ctypes.cast(wrapper, ctypes.c_void_p).value or 0
    _callbacks[address] = function, wrapper
    return address


def _view_memory(address: int, length: int, item_size: int) -> Array:
    memory = (ctypes.c_char * (length * item_size)).from_address(address)
    return np.frombuffer(memoryview(memory), f"i{item_size}")
