"""Features that count threats over the whole board.

A sum over local patterns cannot represent that one threat is harmless while two win. These features
count each player's most threatening empty cells and index weights by the count vector.
"""

from typing import NamedTuple

import numpy as np

from tuirl.array_types import Array, Ints
from tuirl.jit.decorators import jitable
from tuirl.learners.board.ntuple.features.offsets import TableOffsets
from tuirl.learners.board.ntuple.features.threat_patterns import (
    FIELD_BITS,
    FIELD_COUNT,
    STAGE_COUNT,
    ThreatPatterns,
)

COUNT_TABLE_COUNT = 4
"""One table per player, a joint table, and a coarse joint table that learns faster."""
FIELD_MASK = (1 << FIELD_BITS) - 1


class ThreatCountFeatures(NamedTuple):
    patterns: ThreatPatterns
    offsets: TableOffsets
    column_heights: Ints
    """The piece count of each column. Empty if column features are disabled."""
    weight_indices: Ints
    """Set by `evaluate_counts`: COUNT_TABLE_COUNT indices, followed by one per column."""

    @jitable
    def evaluate_counts(
        self, weights: Array, player_index: int, player_counts: int, opponent_counts: int, cell: int
    ) -> tuple[float, int]:
        """Return the weight sum and stage for the packed counts.

        `cell` is treated as filled unless -1.
        """
        patterns, weight_indices = self.patterns, self.weight_indices
        if len(self.column_heights):
            player_counts, opponent_counts = self.count_column_threats(
                player_index, player_counts, opponent_counts, cell
            )
        player_count_index, opponent_count_index = (
            self.get_count_index(player_counts),
            self.get_count_index(opponent_counts),
        )
        offset, vector_count = self.offsets.threat_counts[player_index], patterns.count_vector_count
        coarse_index = (
            patterns.coarse_indices[player_count_index] * patterns.coarse_count
            + patterns.coarse_indices[opponent_count_index]
        )
        weight_indices[0], weight_indices[1] = (
            offset + player_count_index,
            offset + vector_count + opponent_count_index,
        )
        weight_indices[2] = offset + (2 + player_count_index) * vector_count + opponent_count_index
        weight_indices[3] = offset + (2 + vector_count) * vector_count + coarse_index
        total = 0.0
        for index in range(len(weight_indices)):
            total += np.float64(weights[np.uint32(weight_indices[index])])
        return total, patterns.stages[player_count_index] * STAGE_COUNT + patterns.stages[
            opponent_count_index
        ]

    @jitable
    def get_count_index(self, packed_counts: int) -> int:
        """Return the table index of one player's `packed_counts`, with each count capped."""
        index = 0
        for field in range(FIELD_COUNT):
            cap = self.patterns.count_caps[field]
            index = index * (cap + 1) + min(packed_counts >> FIELD_BITS * field & FIELD_MASK, cap)
        return index

    @jitable
    def count_column_threats(
        self, player_index: int, player_cell_bits: int, opponent_cell_bits: int, cell: int
    ) -> tuple[int, int]:
        """Return both players' packed counts by column, because threat order matters under
        gravity.
        """
        patterns, width, player_counts, opponent_counts = (
            self.patterns,
            len(self.column_heights),
            0,
            0,
        )
        height, played_column = len(patterns.shifts) // width, cell % width if cell >= 0 else -1
        for column in range(width):
            height_bits = self.column_heights[column] + (column == played_column) << 2 * height
            player_bits = player_cell_bits >> column * height & (1 << height) - 1
            opponent_bits = opponent_cell_bits >> column * height & (1 << height) - 1
            index = height_bits | player_bits << height | opponent_bits
            self.weight_indices[COUNT_TABLE_COUNT + column] = (
                self.offsets.column[player_index, column] + index
            )
            player_counts += patterns.column_increments[index]
            opponent_counts += patterns.column_increments[
                height_bits | opponent_bits << height | player_bits
            ]
        return player_counts, opponent_counts


def create_threat_count_features(
    patterns: ThreatPatterns, offsets: TableOffsets
) -> ThreatCountFeatures:
    width = offsets.column.shape[1]
    return ThreatCountFeatures(
        patterns, offsets, np.zeros(width, np.int64), np.zeros(COUNT_TABLE_COUNT + width, np.int64)
    )
