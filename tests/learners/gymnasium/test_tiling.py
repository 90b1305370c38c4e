import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tuirl.environments.base import resolve_environment
from tuirl.learners.gymnasium.tiling import TileCoder

CART_POLE_CODER = TileCoder.from_environment(
    resolve_environment("gym:CartPole-v1"), 6, 8, is_tabular=False
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e300, 1e300), min_size=4, max_size=4))
def test_scalar_and_vectorized_coding_give_same_row_per_tiling(components):
    observation, rows = np.array(components), np.zeros(8, np.int64)
    CART_POLE_CODER.write_rows(observation, rows)
    assert rows.tolist() == CART_POLE_CODER.compute_rows(observation).tolist()
    assert (
        (CART_POLE_CODER.row_offsets[:-1] <= rows) & (rows < CART_POLE_CODER.row_offsets[1:])
    ).all()


def test_shared_tile_count_decreases_with_distance():
    shared_counts = [
        (
            CART_POLE_CODER.compute_rows(np.zeros(4))
            == CART_POLE_CODER.compute_rows(np.array([0, velocity, 0, 0]))
        ).sum()
        for velocity in (0.001, 0.2, 0.4, 50)
    ]
    assert 8 == shared_counts[0] > shared_counts[1] > shared_counts[2] > shared_counts[3] == 0


def test_dimension_subsets_cover_every_pair():
    coverage_mask = (
        TileCoder.from_environment(
            resolve_environment("gym:Acrobot-v1"), 6, 16, is_tabular=False
        ).strides
        > 0
    )
    assert (coverage_mask.sum(axis=1) == 4).all()
    assert (coverage_mask.T.astype(int) @ coverage_mask).min() >= 4
