"""The n-tuple network's weight update, which moves one position's value toward a target."""

import math

import numpy as np

from tuirl.jit.decorators import jitable
from tuirl.learners.board.ntuple.features.active import extract_features
from tuirl.learners.board.ntuple.network import UPDATE_BUFFER_SIZE, Network

MIN_ERROR = 0.01
"""Smaller errors are skipped, because weight writes dominate the training time."""
MIN_STEP_SIZE = 0.001
"""The lower bound of a weight's step size, as a fraction of its initial step size."""
BUFFERING_THRESHOLD = 5000.0
"""The error sum above which threads buffer their updates to a weight."""
MAX_BUFFERED_DELTA = 0.0005
"""A buffered update is flushed at this weight change. Larger batches make values oscillate."""


@jitable
def update_weights(network: Network, player_index: int, error: float, alpha: float) -> None:
    """w ← w + α·step(w)·[target − V(s)]·x(s), where V(s) = tanh(Σ w·x(s)).

    This is semi-gradient TD (Sutton and Barto, section 9.3). `error` is target − V(s), and x(s)
    counts the occurrences of a weight's pattern on the board.
    """
    if abs(error) < MIN_ERROR:
        return
    for index in range(extract_features(network, player_index)):
        feature = network.features[index]
        gradient, error_magnitude = (
            alpha * feature.step_scale * error * feature.value,
            abs(error) * feature.value**2,
        )
        if (
            len(network.update_buffer)
            and network.error_sums[feature.weight_index] > BUFFERING_THRESHOLD
        ):
            buffer_update(network, feature.weight_index, gradient, error_magnitude)
        else:
            apply_update(network, feature.weight_index, gradient, error_magnitude)


@jitable
def compute_step_size(error_sum: float) -> float:
    """Return a step size that decreases with `error_sum`, as in AdaGrad (Duchi et al., 2011).

    Frequent patterns converge, while rare ones still learn from a single game.
    """
    return MIN_STEP_SIZE + 1 / math.sqrt(1 + error_sum)


@jitable
def apply_update(
    network: Network, weight_index: int, gradient: float, error_magnitude: float
) -> None:
    network.error_sums[weight_index] = error_sum = (
        np.float64(network.error_sums[weight_index]) + error_magnitude
    )
    network.weights[weight_index] = (
        np.float64(network.weights[weight_index]) + compute_step_size(error_sum) * gradient
    )


@jitable
def buffer_update(
    network: Network, weight_index: int, gradient: float, error_magnitude: float
) -> None:
    """Accumulate `gradient` in the update buffer, because each shared write stalls other
    threads.
    """
    slot = network.update_buffer[weight_index % UPDATE_BUFFER_SIZE]
    if slot.weight_index != weight_index or abs(slot.gradient) > slot.max_gradient:
        if slot.error_sum:
            apply_update(network, slot.weight_index, slot.gradient, slot.error_sum)
        slot.weight_index, slot.gradient, slot.error_sum = weight_index, 0.0, 0.0
        slot.max_gradient = MAX_BUFFERED_DELTA / compute_step_size(
            np.float64(network.error_sums[weight_index])
        )
    slot.gradient += gradient
    slot.error_sum += error_magnitude
