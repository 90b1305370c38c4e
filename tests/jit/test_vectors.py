import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tuirl.jit.decorators import kernel
from tuirl.jit.vectors import (
    LANE_COUNT,
    append_positive_indices,
    append_unequal_indices,
    broadcast,
    compute_maximum,
    compute_square_root,
    create_aligned_array,
    load_vector,
    select_where_positive,
    store_vector,
    sum_lanes,
)


@kernel
def apply_every_operation(values, first_features, second_features, indices):
    first, second = load_vector(values, 1), load_vector(values, 1 + LANE_COUNT)
    quotient = (first - second) / compute_square_root(first * first + broadcast(0.1))
    store_vector(values, 0, select_where_positive(second, compute_maximum(quotient, first)))
    count = append_positive_indices(first, 100, indices, 0)
    count = append_unequal_indices(first_features, second_features, 3, indices, count)
    return sum_lanes(quotient), count


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.integers(0, 1000))
def test_compiled_vectors_equal_numpy_bit_for_bit(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=3 * LANE_COUNT).astype(np.float32)
    features = rng.integers(2, size=(2, 2 * LANE_COUNT), dtype=np.int16)
    results = []
    for compiled in (False, True):
        output, indices = values.copy(), np.zeros(2 * LANE_COUNT, np.int32)
        total, count = apply_every_operation(compiled=compiled)(output, *features, indices)
        results.append((total, output.tolist(), indices[:count].tolist()))
    assert results[0] == results[1]
    assert results[1][2] == [
        *(100 + lane for lane in range(LANE_COUNT) if values[1 + lane] > 0),
        *(index for index in range(3, 3 + LANE_COUNT) if features[0, index] != features[1, index]),
    ]


def test_aligned_array_starts_on_a_cache_line():
    assert {create_aligned_array(length).ctypes.data % 64 for length in range(1, 40)} == {0}
