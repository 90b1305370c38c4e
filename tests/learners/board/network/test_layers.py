"""The incremental forward and backward passes, against dense matrices in float64."""

import numpy as np
import pytest

from tuirl.jit.vectors import create_aligned_array
from tuirl.learners.board.network.gradient import create_gradient
from tuirl.learners.board.network.layers import compute_row_offsets, create_network

FEATURE_SIZES = np.array([3, 2, 5] * 12)
BLOCK_COUNT, ROW_COUNT = 2, int((FEATURE_SIZES - 1).sum())


def compute_dense_logit(parameters, features):
    hidden_biases, output_weights = parameters[32:64], parameters[64:96]
    blocks = parameters[96:].reshape(BLOCK_COUNT, 32 + 1 + ROW_COUNT, 32)
    one_hot = np.concatenate(
        [
            [1],
            *(
                np.arange(1, size) == value
                for size, value in zip(FEATURE_SIZES, features, strict=True)
            ),
        ]
    )
    units = np.maximum(one_hot @ blocks[:, 32:], 0).ravel()
    return np.maximum(units @ blocks[:, :32].reshape(-1, 32) + hidden_biases, 0) @ output_weights


@pytest.fixture
def network():
    parameters = create_aligned_array(96 + BLOCK_COUNT * compute_row_offsets(FEATURE_SIZES)[-1])
    parameters[...] = np.random.default_rng(0).integers(-(2**16), 2**16, len(parameters)) / 2**18
    parameters[0] = BLOCK_COUNT
    network = create_network(parameters, FEATURE_SIZES)
    network.reset_accumulators()
    return network


def evaluate_features(network, features, player_index=0):
    network.features[: len(features)] = features
    active_count = network.sum_rows(player_index, *network.list_changed_rows(player_index))
    network.rebase(player_index)
    return network.compute_logit(network.compute_hidden(active_count))


def generate_inputs(count):
    return np.random.default_rng(1).integers(FEATURE_SIZES, size=(count, len(FEATURE_SIZES)))


def test_logits_match_dense_matrices_in_any_order(network):
    inputs = generate_inputs(10)
    logits = [evaluate_features(network, features) for features in inputs]
    assert [evaluate_features(network, features) for features in inputs[::-1]] == logits[::-1]
    parameters = network.parameters.astype(float)
    assert logits == pytest.approx([compute_dense_logit(parameters, x) for x in inputs], abs=1e-5)


def test_a_feature_value_beyond_its_size_is_clipped(network):
    expected = evaluate_features(network, FEATURE_SIZES - 1)
    assert evaluate_features(network, FEATURE_SIZES + 1000) == expected


def test_gradient_matches_finite_differences_of_the_cross_entropy(network):
    inputs, targets = generate_inputs(6), np.linspace(-1, 1, 6)
    gradient = create_gradient(network)
    for index, (features, target) in enumerate(zip(inputs, targets, strict=True)):
        network.features[: len(features)] = features
        gradient.add_position(index % 2, float(target))
    gradient.finish_sequence()

    def compute_loss(parameters):
        logits = np.array([compute_dense_logit(parameters, features) for features in inputs])
        return (np.log(np.cosh(logits)) - targets * logits).sum()

    for direction in np.random.default_rng(2).normal(size=(8, len(network.parameters))):
        losses = [compute_loss(network.parameters + step * direction) for step in (-1e-7, 1e-7)]
        assert gradient.values @ direction == pytest.approx(
            (losses[0] - losses[1]) / 2e-7, abs=1e-3
        )
