"""Random number generation inlined into compiled kernels, avoiding a call to numpy per sample."""

import ctypes
from typing import NamedTuple, cast

import numpy as np
from numpy.random import SFC64, Generator

from tuirl.array_types import Array
from tuirl.jit.decorators import jitable


class InlineSfc64(NamedTuple):
    """Chris Doty-Humphrey's SFC64, sharing numpy's generator state so that both advance one
    sequence.
    """

    state: Array

    @jitable
    def random(self) -> float:
        state = self.state
        a, b, c, counter = state[0], state[1], state[2], state[3]
        output = a + b + counter
        state[0] = b ^ (b >> np.uint64(11))
        state[1] = c + (c << np.uint64(3))
        state[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + output
        state[3] = counter + np.uint64(1)
        return float(np.int64(output >> np.uint64(11))) * 2.0**-53


def create_inline_rng(rng: Generator) -> Generator:
    """Return a substitute for `rng` for compiled code that calls only `random()`.

    The result is valid only while `rng` is alive.
    """
    bit_generator = rng.bit_generator
    if not isinstance(bit_generator, SFC64):
        return rng
    # The capsule holds numpy's bitgen_t, whose first member points to the state.
    state_address = ctypes.c_void_p.from_address(
        _get_capsule_pointer(bit_generator.capsule, b"BitGenerator")
    ).value
    state_buffer = (ctypes.c_uint64 * 4).from_address(cast(int, state_address))
    return cast(Generator, InlineSfc64(np.frombuffer(cast(bytes, state_buffer), np.uint64)))


_get_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
