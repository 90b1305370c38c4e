"""RMSProp (Tieleman and Hinton, 2012) with a moving average of the weights, and network growth."""

from typing import NamedTuple

from numpy.random import Generator

from tuirl.array_types import Array
from tuirl.jit.decorators import jitable
from tuirl.jit.vectors import (
    LANE_COUNT,
    broadcast,
    compute_maximum,
    compute_square_root,
    load_vector,
    store_vector,
)
from tuirl.learners.board.network.gradient import Gradient
from tuirl.learners.board.network.layers import (
    BIAS_OFFSET,
    BLOCK_COUNT_OFFSET,
    HIDDEN_BIAS_OFFSET,
    OUTPUT_OFFSET,
    round_weights,
)

WEIGHT_DECAY = 0.01
SQUARE_AVERAGING_RATE = 1 / 256
MAX_NORMALIZED_GRADIENT = 4.0
"""The bound on a step relative to the step size, which a rarely seen feature would exceed."""
MIN_SQUARE = 1e-10
"""Added to each squared gradient, to avoid division by zero and slow denormal numbers."""
INITIAL_ROW_SCALE, INITIAL_DENSE_SCALE, INITIAL_OUTPUT_SCALE = 0.1, 0.05, 0.3


class Optimizer(NamedTuple):
    gradient: Gradient
    """Its network has the online parameters, which follow each noisy step."""
    mean_squares: Array
    averaged_parameters: Array
    """The moving average of the online parameters. Self-play and play use these."""

    @jitable
    def apply_gradient(self, step_size: float) -> None:
        """Step along `gradient`, and clear it."""
        network, gradients = self.gradient.network, self.gradient.values
        end_offset = network.get_block_offset(network.get_block_count())
        for offset in range(HIDDEN_BIAS_OFFSET, end_offset, LANE_COUNT):
            gradient = load_vector(gradients, offset)
            square = gradient * gradient + broadcast(MIN_SQUARE)
            mean_square = load_vector(self.mean_squares, offset)
            mean_square = compute_maximum(
                mean_square + broadcast(SQUARE_AVERAGING_RATE) * (square - mean_square),
                broadcast(MAX_NORMALIZED_GRADIENT**-2) * square,
            )
            weights = load_vector(network.parameters, offset)
            weights = weights + broadcast(step_size) * (
                gradient / compute_square_root(mean_square) - broadcast(WEIGHT_DECAY) * weights
            )
            store_vector(gradients, offset, broadcast(0.0))
            store_vector(self.mean_squares, offset, mean_square)
            store_vector(network.parameters, offset, weights)

    @jitable
    def update_average(self, rate: float) -> None:
        network = self.gradient.network
        end_offset = network.get_block_offset(network.get_block_count())
        for offset in range(HIDDEN_BIAS_OFFSET, end_offset, LANE_COUNT):
            average = load_vector(self.averaged_parameters, offset)
            change = broadcast(rate) * (load_vector(network.parameters, offset) - average)
            store_vector(self.averaged_parameters, offset, round_weights(average + change))

    @jitable
    def grow_network(self, block_count: int, rng: Generator) -> None:
        """Append randomly initialized blocks until there are `block_count`, or as many as fit."""
        network, parameters = self.gradient.network, self.gradient.network.parameters
        for block in range(network.get_block_count(), block_count):
            offset = network.get_block_offset(block)
            if offset == len(parameters):
                break
            if block == 0:
                for lane in range(LANE_COUNT):
                    parameters[OUTPUT_OFFSET + lane] = INITIAL_OUTPUT_SCALE * (2 * rng.random() - 1)
            for index in range(network.block_size):
                scale = INITIAL_DENSE_SCALE if index < BIAS_OFFSET else INITIAL_ROW_SCALE
                parameters[offset + index] = scale * (2 * rng.random() - 1)
            parameters[BLOCK_COUNT_OFFSET] = block + 1
        self.averaged_parameters[BLOCK_COUNT_OFFSET] = parameters[BLOCK_COUNT_OFFSET]
