"""The network's parameters and forward pass.

The first layer is a sum of table rows, one for each non-zero feature, and is updated incrementally
as in NNUE (Nasu, 2018). Then come a ReLU, a dense layer of LANE_COUNT units, a ReLU and one logit.

The parameters are one flat array: a header, the dense layer's biases, the output weights, and then
a block for each LANE_COUNT first-layer units, so that the network grows by appending a block. A
block holds each unit's dense weights, the units' biases, and their part of each table row.

Table entries are multiples of 2^-18. Their sums are therefore exact, and do not depend on the order
in which positions were evaluated.
"""

from typing import NamedTuple

import numpy as np

from tuirl.array_types import Array, Ints
from tuirl.jit.decorators import jitable
from tuirl.jit.vectors import (
    LANE_COUNT,
    Vector,
    append_positive_indices,
    append_unequal_indices,
    broadcast,
    compute_maximum,
    create_aligned_array,
    load_vector,
    store_vector,
    sum_lanes,
)

BLOCK_COUNT_OFFSET, HIDDEN_BIAS_OFFSET, OUTPUT_OFFSET, FIRST_BLOCK_OFFSET = range(
    0, 4 * LANE_COUNT, LANE_COUNT
)
BIAS_OFFSET = LANE_COUNT * LANE_COUNT
"""The offset of the biases in a block. The table rows follow them."""
MAX_BLOCK_COUNT = 16
ROUNDING_ADDEND = 48.0
"""Adding and subtracting this rounds a float32 of magnitude below 16 to a multiple of 2^-18."""


class Network(NamedTuple):
    """Parameters that threads share, and thread-local buffers."""

    parameters: Array
    block_size: int
    row_offsets: Ints
    """By feature, the offset in a block of the row for its value 1, and then `block_size`."""
    features: Array
    """The input, which the caller writes."""
    base_features: Array
    """By player, the features whose rows are summed in `accumulators`."""
    accumulators: Array
    """By player, the first layer's sums for `base_features`."""
    activations: Array
    """The first layer's sums for `features`."""
    indices: Array
    """The indices of the changed features, or after `evaluate` those of the active units."""
    added_rows: Ints
    removed_rows: Ints

    @jitable
    def get_block_count(self) -> int:
        return int(self.parameters[BLOCK_COUNT_OFFSET])

    @jitable
    def get_block_offset(self, block: int) -> int:
        return FIRST_BLOCK_OFFSET + block * self.block_size

    @jitable
    def get_dense_offset(self, unit: int) -> int:
        """Return the offset of the dense weights of the first-layer `unit`."""
        return self.get_block_offset(unit // LANE_COUNT) + unit % LANE_COUNT * LANE_COUNT

    @jitable
    def get_row_offset(self, feature: int, value: int) -> int:
        """Return the offset in a block of the row of the positive `value`, clipped to the range."""
        offset = self.row_offsets[feature] + (value - 1) * LANE_COUNT
        return int(min(offset, self.row_offsets[feature + 1] - LANE_COUNT))

    @jitable
    def reset_accumulators(self) -> None:
        """Discard the cached sums, which a change of the parameters makes stale."""
        for player_index in range(2):
            for index in range(len(self.features)):
                self.base_features[player_index, index] = 0
            for block in range(self.get_block_count()):
                biases = load_vector(self.parameters, self.get_block_offset(block) + BIAS_OFFSET)
                store_vector(self.accumulators[player_index], block * LANE_COUNT, biases)

    @jitable
    def list_changed_rows(self, player_index: int) -> tuple[int, int]:
        """Fill `added_rows` and `removed_rows` with the change from the base; return the counts."""
        base_features, change_count = self.base_features[player_index], 0
        for offset in range(0, len(self.features), LANE_COUNT):
            change_count = append_unequal_indices(
                base_features, self.features, offset, self.indices, change_count
            )
        added_count = removed_count = 0
        for index in range(change_count):
            feature = int(self.indices[index]) & 0xFFFFFF  # The mask shows LLVM the sign.
            old_value, new_value = int(base_features[feature]), int(self.features[feature])
            self.added_rows[added_count] = self.get_row_offset(feature, new_value)
            self.removed_rows[removed_count] = self.get_row_offset(feature, old_value)
            added_count += new_value > 0
            removed_count += old_value > 0
        return added_count, removed_count

    @jitable
    def sum_rows(self, player_index: int, added_count: int, removed_count: int) -> int:
        """Compute `activations` and list the active units in `indices`; return their count."""
        active_count = 0
        for block in range(self.get_block_count()):
            offset = self.get_block_offset(block)
            sums = load_vector(self.accumulators[player_index], block * LANE_COUNT)
            for index in range(added_count):
                sums = sums + load_vector(self.parameters, offset + self.added_rows[index])
            for index in range(removed_count):
                sums = sums - load_vector(self.parameters, offset + self.removed_rows[index])
            store_vector(self.activations, block * LANE_COUNT, sums)
            active_count = append_positive_indices(
                sums, block * LANE_COUNT, self.indices, active_count
            )
        return active_count

    @jitable
    def rebase(self, player_index: int) -> None:
        """Make `features` the base of `player_index`, after `sum_rows` for them."""
        base_features = self.base_features[player_index]
        for index in range(len(base_features)):
            base_features[index] = self.features[index]
        for offset in range(0, self.get_block_count() * LANE_COUNT, LANE_COUNT):
            store_vector(
                self.accumulators[player_index], offset, load_vector(self.activations, offset)
            )

    @jitable
    def compute_hidden(self, active_count: int) -> Vector:
        """Return the dense layer's activations, after `sum_rows` returned `active_count`."""
        sums = load_vector(self.parameters, HIDDEN_BIAS_OFFSET)
        for index in range(active_count):
            unit = int(self.indices[index]) & 0xFFFF
            weights = load_vector(self.parameters, self.get_dense_offset(unit))
            sums = sums + broadcast(self.activations[unit]) * weights
        return compute_maximum(sums, broadcast(0.0))

    @jitable
    def compute_logit(self, hidden: Vector) -> float:
        return sum_lanes(hidden * load_vector(self.parameters, OUTPUT_OFFSET))


@jitable
def round_weights(weights: Vector) -> Vector:
    rounded: Vector = weights + broadcast(ROUNDING_ADDEND) - broadcast(ROUNDING_ADDEND)
    return rounded


def compute_row_offsets(feature_sizes: Ints) -> Ints:
    """Return `Network.row_offsets`. Every feature has at least one row."""
    offsets: Ints = BIAS_OFFSET + LANE_COUNT * np.cumsum([1, *np.maximum(feature_sizes - 1, 1)])
    return offsets


def create_network(parameters: Array, feature_sizes: Ints) -> Network:
    row_offsets, max_width = compute_row_offsets(feature_sizes), MAX_BLOCK_COUNT * LANE_COUNT
    padded_count = len(feature_sizes) + -len(feature_sizes) % LANE_COUNT
    return Network(
        parameters,
        int(row_offsets[-1]),
        row_offsets,
        np.zeros(padded_count, np.int16),
        np.zeros((2, padded_count), np.int16),
        create_aligned_array(2 * max_width).reshape(2, -1),
        create_aligned_array(max_width),
        np.zeros(max(padded_count, max_width) + LANE_COUNT, np.int32),
        np.zeros(padded_count + 1, np.int64),
        np.zeros(padded_count + 1, np.int64),
    )
