"""Backpropagation through the network, along the positions of a game."""

import math
from typing import NamedTuple

from tuirl.array_types import Array
from tuirl.jit.decorators import jitable
from tuirl.jit.vectors import (
    LANE_COUNT,
    Vector,
    broadcast,
    create_aligned_array,
    load_vector,
    select_where_positive,
    store_vector,
    sum_lanes,
)
from tuirl.learners.board.network.layers import (
    BIAS_OFFSET,
    HIDDEN_BIAS_OFFSET,
    OUTPUT_OFFSET,
    Network,
)


class Gradient(NamedTuple):
    """The direction in which the cross-entropy of the added positions falls fastest.

    A table row's gradient is the sum of the units' gradients while the row was present. That is the
    difference of two running totals, so a position costs only its changed rows, as when evaluating.
    """

    network: Network
    values: Array
    """One value for each parameter."""
    unit_totals: Array
    """By player, the running total of each first-layer unit's gradient."""

    @jitable
    def add_position(self, player_index: int, target: float) -> None:
        """Add the gradient for `network.features`, whose `target` is from -1 to 1."""
        network, totals = self.network, self.unit_totals[player_index]
        added_count, removed_count = network.list_changed_rows(player_index)
        self.add_totals_to_rows(player_index, added_count, removed_count)
        active_count = network.sum_rows(player_index, added_count, removed_count)
        network.rebase(player_index)
        hidden = network.compute_hidden(active_count)
        error = broadcast(target - math.tanh(network.compute_logit(hidden)))
        hidden_gradient = select_where_positive(
            hidden, error * load_vector(network.parameters, OUTPUT_OFFSET)
        )
        add_vector(self.values, OUTPUT_OFFSET, error * hidden)
        add_vector(self.values, HIDDEN_BIAS_OFFSET, hidden_gradient)
        for index in range(active_count):
            unit = int(network.indices[index]) & 0xFFFF
            offset = network.get_dense_offset(unit)
            totals[unit] += sum_lanes(hidden_gradient * load_vector(network.parameters, offset))
            add_vector(self.values, offset, broadcast(network.activations[unit]) * hidden_gradient)

    @jitable
    def add_totals_to_rows(self, player_index: int, added_count: int, removed_count: int) -> None:
        network = self.network
        for block in range(network.get_block_count()):
            offset = network.get_block_offset(block)
            totals = load_vector(self.unit_totals[player_index], block * LANE_COUNT)
            for index in range(added_count):
                add_vector(self.values, offset + network.added_rows[index], broadcast(0.0) - totals)
            for index in range(removed_count):
                add_vector(self.values, offset + network.removed_rows[index], totals)

    @jitable
    def finish_sequence(self) -> None:
        """Complete `values` by removing every row, which leaves the accumulators reset."""
        network = self.network
        for index in range(len(network.features)):
            network.features[index] = 0
        for player_index in range(2):
            self.add_totals_to_rows(player_index, 0, network.list_changed_rows(player_index)[1])
            totals = self.unit_totals[player_index]
            for block in range(network.get_block_count()):
                offset = network.get_block_offset(block) + BIAS_OFFSET
                add_vector(self.values, offset, load_vector(totals, block * LANE_COUNT))
                store_vector(totals, block * LANE_COUNT, broadcast(0.0))
        network.reset_accumulators()


@jitable
def add_vector(array: Array, offset: int, vector: Vector) -> None:
    store_vector(array, offset, load_vector(array, offset) + vector)


def create_gradient(network: Network) -> Gradient:
    unit_totals = create_aligned_array(network.accumulators.size).reshape(2, -1)
    return Gradient(network, create_aligned_array(len(network.parameters)), unit_totals)
