"""The offsets of the threat tables in the weight vector. Saves depend on these values."""

from typing import NamedTuple

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.k_in_a_row import Board
from tuirl.learners.board.ntuple.features.threat_patterns import (
    STAGE_COUNT,
    build_threat_patterns,
    has_column_features,
)


class TableOffsets(NamedTuple):
    cell: Ints
    """Indexed by player and cell."""
    column: Ints
    """Indexed by player and column."""
    threat_counts: Ints
    """Indexed by player."""
    stage: Ints
    """Indexed by player."""
    prior: int
    end: int


def compute_table_offsets(board: Board, offset: int) -> TableOffsets:
    """Return the table offsets of `board`, starting at `offset`.

    With gravity, tables are specific to player and location. Otherwise they are shared.
    """
    patterns, player_slots, single_table = (
        build_threat_patterns(board),
        np.array([[0], [int(board.has_gravity)]]),
        np.zeros(1, int),
    )
    type_count, vector_count = patterns.type_count, patterns.count_vector_count
    rows, columns = np.divmod(np.arange(board.cell_count), board.width)
    mirrored_columns = np.minimum(columns, board.width - 1 - columns)
    groups = (
        (
            (rows * board.width + mirrored_columns) * board.has_gravity,
            type_count * (type_count + 2),
        ),
        (
            mirrored_columns[: board.width * has_column_features(board)],
            len(patterns.column_increments),
        ),
        (single_table, vector_count * (vector_count + 2) + patterns.coarse_count**2),
        (single_table, 2 * type_count * STAGE_COUNT**2),
    )
    group_offsets = []
    for table_keys, size in groups:
        unique_keys, table_indices = np.unique(table_keys, return_inverse=True)
        group_offsets.append(offset + (player_slots * len(unique_keys) + table_indices) * size)
        offset += (1 + board.has_gravity) * len(unique_keys) * size
    cell, column, threat_counts, stage = group_offsets
    return TableOffsets(
        cell, column, threat_counts.ravel(), stage.ravel(), offset, offset + 2 * type_count
    )
