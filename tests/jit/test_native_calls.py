import numpy as np
import pytest

from tuirl.jit.decorators import kernel
from tuirl.jit.native_calls import FAILED, call_native, create_callback


@kernel
def call_address(address, operation, state, output):
    return call_native(address, operation, state, 1, 7, output)


def copy_state(operation, state, player, action, output):
    output[:] = state[: len(output)] + player
    state[0] = action
    return 1 / operation


@pytest.mark.parametrize("compiled", [False, True])
def test_native_call_passes_arguments_and_shares_arrays(compiled):
    state, output = np.array([3, 4, 5]), np.zeros(2, np.int16)
    address = create_callback(copy_state, print)
    assert call_address(compiled=compiled)(address, 4, state, output) == 0.25
    assert (state.tolist(), output.tolist()) == ([7, 4, 5], [4, 5])


def test_callback_exception_inside_kernel_is_passed_to_on_error():
    errors = []
    address = create_callback(copy_state, errors.append)
    state, output = np.array([3, 4, 5]), np.zeros(2, np.int16)
    assert call_address(compiled=True)(address, 0, state, output) == FAILED
    assert [type(error) for error in errors] == [ZeroDivisionError]
