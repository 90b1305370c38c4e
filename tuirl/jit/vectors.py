"""SIMD vectors of LANE_COUNT float32 values, which kernels keep in registers.

These are the plain Python forms; vector_lowering.py compiles each to the same IEEE operations in
the same order, so results are identical on every processor. Vectors support `+`, `-`, `*` and `/`
with each other. An `array` is contiguous and one-dimensional, and compiled code checks no bounds.
"""

import numpy as np

from tuirl.array_types import Array

LANE_COUNT = 32
CACHE_LINE_BYTES = 64

type Vector = Array


def create_aligned_array(length: int) -> Array:
    """Return `length` float32 zeros that start on a cache line, which makes loads faster."""
    padded = np.zeros(length + CACHE_LINE_BYTES, np.float32)
    return padded[-padded.ctypes.data % CACHE_LINE_BYTES // padded.itemsize :][:length]


def load_vector(array: Array, offset: int) -> Vector:
    return array[offset : offset + LANE_COUNT].copy()


def store_vector(array: Array, offset: int, vector: Vector) -> None:
    array[offset : offset + LANE_COUNT] = vector


def broadcast(value: float) -> Vector:
    return np.full(LANE_COUNT, value, np.float32)


def compute_maximum(first: Vector, second: Vector) -> Vector:
    return np.where(first > second, first, second)


def compute_square_root(vector: Vector) -> Vector:
    roots: Vector = np.sqrt(vector)
    return roots


def select_where_positive(condition: Vector, vector: Vector) -> Vector:
    """Return `vector` with 0 in each lane where `condition` is not positive."""
    return np.where(condition > 0, vector, 0)


def sum_lanes(vector: Vector) -> float:
    while len(vector) > 1:
        vector = vector[: len(vector) // 2] + vector[len(vector) // 2 :]
    return float(vector[0])


def append_positive_indices(vector: Vector, offset: int, indices: Array, count: int) -> int:
    """Append `offset` + each positive lane's index to `indices[:count]`; return the new count.

    `indices` is int32, and must have room for LANE_COUNT more elements.
    """
    return _append_indices(vector > 0, offset, indices, count)


def append_unequal_indices(
    first: Array, second: Array, offset: int, indices: Array, count: int
) -> int:
    """Like `append_positive_indices`, where two integer arrays differ in the lanes at `offset`."""
    return _append_indices(
        load_vector(first, offset) != load_vector(second, offset), offset, indices, count
    )


def _append_indices(mask: Array, offset: int, indices: Array, count: int) -> int:
    (lanes,) = mask.nonzero()
    indices[count : count + len(lanes)] = lanes + offset
    return count + len(lanes)
