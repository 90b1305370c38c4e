"""The `Position` of a k-in-a-row board, with the n-tuple learner's threat types as features.

Each player has a block of features, and the network reads its own player's block first:

- Each cell: the player's piece or, with gravity, the threat class of the empty cell.
- Each threat class: the number of empty cells in it, in buckets. Counts do not depend on location,
  so what is learned holds everywhere. With gravity, odd and even rows are counted separately.
- The fields of the packed threat counts, with separate values for each player.
- With gravity, each column: whether the next cell, or the one above it, completes a line.

A board with many moves also learns a prior over the threat types, which prunes most of them.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.board.game import DRAW, UNDECIDED, WIN
from tuirl.environments.board.k_in_a_row import EMPTY, Board, BoardGeometry
from tuirl.jit.decorators import jitable
from tuirl.learners.board.network.position import copy_elements
from tuirl.learners.board.ntuple.features.cell_threats import (
    CellThreatFeatures,
    create_cell_threat_features,
)
from tuirl.learners.board.ntuple.features.offsets import TableOffsets, compute_table_offsets
from tuirl.learners.board.ntuple.features.threat_counts import FIELD_MASK
from tuirl.learners.board.ntuple.features.threat_patterns import (
    FIELD_BITS,
    FIELD_COUNT,
    LACKS_1,
    LACKS_3,
    build_threat_patterns,
    compute_cell_increment,
    list_threat_types,
)
from tuirl.learners.board.ntuple.network import MAX_UNPRUNED_MOVES
from tuirl.learners.board.ntuple.value_function import generate_zobrist_keys

BUCKET_THRESHOLDS = (1, 2, 3, 4, 5, 7, 10, 15, 23)
"""The least count of each bucket."""
PIECE_VALUE = 1
FILLED_TYPE = 0
"""The threat type that is recorded for a filled cell. It is that of a cell with no open line."""


class FeatureLayout(NamedTuple):
    threat_classes: Ints
    """By row parity and threat type, the class that is counted. Class 0 has no feature."""
    cell_values: Array
    """By threat type, the feature value of an empty cell."""
    row_parities: Ints
    """By cell, the parity of its row with gravity, and otherwise 0."""
    buckets: Array
    """By count, its feature value."""
    feature_sizes: Ints
    zobrist_keys: Ints
    """Indexed by player and cell."""


class BoardPosition(NamedTuple):
    """Arrays that are indexed by ply keep a copy for each ply, so undoing does not change them."""

    geometry: BoardGeometry
    layout: FeatureLayout
    cells: Ints
    cell_threats: CellThreatFeatures
    prior_weights: Array
    prior_logits: Floats
    played_cells: Ints
    results: Floats
    hashes: Ints
    cell_features: Array
    """Indexed by ply, player and cell."""
    threat_types: Array
    """Indexed by ply, player and cell."""
    class_counts: Array
    """Indexed by ply, player and threat class."""
    packed_counts: Ints
    """Indexed by ply and player."""

    @property
    def feature_sizes(self) -> Ints:
        return self.layout.feature_sizes

    @jitable
    def reset(self) -> None:
        for cell in range(len(self.cells)):
            self.cells[cell] = EMPTY
        self.cell_threats.clear()
        for cell in range(len(self.cells)):
            self.refresh_cell(0, np.uint32(cell))

    @jitable
    def is_legal(self, ply: int, action: int) -> bool:
        return bool(self.cells[action] == EMPTY)  # With gravity, this is the column's top cell.

    @jitable
    def list_actions(self, ply: int, prior_margin: float, actions: Ints) -> int:
        cell_threats, count, min_prior = self.cell_threats, 0, -math.inf
        if len(self.prior_weights) and prior_margin < math.inf:
            max_prior = cell_threats.compute_prior_logits(
                self.prior_weights, self.cells, ply & 1, self.prior_logits
            )
            min_prior = max_prior - prior_margin
        for action in range(len(actions)):
            if self.is_legal(ply, action) and (
                self.prior_logits[action] >= min_prior
                or cell_threats.can_complete_line(action, ply & 1)
            ):
                actions[count] = action
                count += 1
        return count

    @jitable
    def update_prior(self, ply: int, best_action: int, rng: Generator) -> None:
        self.cell_threats.update_prior(
            self.prior_weights, self.cells, ply & 1, best_action, self.prior_logits, rng
        )

    @jitable
    def find_winning_move(self, player_index: int) -> int:
        return self.cell_threats.find_winning_move(self.geometry, self.cells, player_index)

    @jitable
    def apply_action(self, ply: int, action: int) -> None:
        cell_threats, patterns, player_index = (
            self.cell_threats,
            self.cell_threats.patterns,
            ply & 1,
        )
        cell = self.geometry.get_target_cell(self.cells, action)
        is_win = cell_threats.can_complete_line(
            cell, player_index
        ) and self.geometry.is_winning_cell(self.cells, cell, player_index + 1)
        self.results[ply + 1] = WIN if is_win else DRAW if ply + 1 == len(self.cells) else UNDECIDED
        self.hashes[ply + 1] = self.hashes[ply] ^ self.layout.zobrist_keys[player_index, cell]
        self.played_cells[ply], self.cells[cell] = cell, player_index + 1
        cell_threats.update_cell(cell, player_index, 1)

        for index in range(2):
            copy_elements(self.cell_features[ply, index], self.cell_features[ply + 1, index])
            copy_elements(self.threat_types[ply, index], self.threat_types[ply + 1, index])
            copy_elements(self.class_counts[ply, index], self.class_counts[ply + 1, index])
            self.packed_counts[ply + 1, index] = self.packed_counts[ply, index]
            self.set_threat_type(ply + 1, index, cell, FILLED_TYPE)
        self.cell_features[ply + 1, player_index, cell] = PIECE_VALUE
        for link_index in range(patterns.offsets[cell], patterns.offsets[cell + 1]):
            self.refresh_cell(ply + 1, np.uint32(patterns.line_indices[link_index] >> 2))

    @jitable
    def refresh_cell(self, ply: int, cell: Any) -> None:
        """Record both players' current threat types of `cell`, if it is empty."""
        if self.cells[cell] == EMPTY:
            code = self.cell_threats.cell_states[cell].code
            first_type, second_type = self.cell_threats.get_threat_types(code, 0)
            self.set_threat_type(ply, 0, cell, first_type)
            self.set_threat_type(ply, 1, cell, second_type)

    @jitable
    def set_threat_type(self, ply: int, player_index: int, cell: int, new_type: int) -> None:
        # Unsigned indices avoid numba's negative-index check.
        row, layout, patterns = np.uint32(ply), self.layout, self.cell_threats.patterns
        old_type, parity = self.threat_types[row, player_index, cell], layout.row_parities[cell]
        if new_type != old_type:
            self.threat_types[row, player_index, cell] = new_type
            self.cell_features[row, player_index, cell] = layout.cell_values[new_type]
            self.class_counts[row, player_index, layout.threat_classes[parity, old_type]] -= 1
            self.class_counts[row, player_index, layout.threat_classes[parity, new_type]] += 1
            change = patterns.count_increments[new_type] - patterns.count_increments[old_type]
            self.packed_counts[row, player_index] += change << patterns.shifts[cell]

    @jitable
    def undo_action(self, ply: int) -> None:
        self.cells[self.played_cells[ply]] = EMPTY
        self.cell_threats.update_cell(self.played_cells[ply], ply & 1, -1)

    @jitable
    def get_result(self, ply: int) -> float:
        return float(self.results[ply])

    @jitable
    def get_hash(self, ply: int) -> int:
        return int(self.hashes[ply])

    @jitable
    def write_features(self, ply: int, player_index: int, features: Array) -> None:
        threat_counts, opponent_index = self.cell_threats.threat_counts, 1 - player_index
        own_counts = self.packed_counts[ply, player_index]
        other_counts = self.packed_counts[ply, opponent_index]
        if len(threat_counts.column_heights):
            own_counts, other_counts = threat_counts.count_column_threats(
                player_index, own_counts, other_counts, -1
            )
        features[0] = player_index
        offset = 1 + self.write_block(ply, player_index, own_counts, features[1:])
        self.write_block(ply, opponent_index, other_counts, features[offset:])

    @jitable
    def write_block(self, ply: int, player_index: int, packed_counts: int, features: Array) -> int:
        """Write the features of one player, and return their number."""
        copy_elements(self.cell_features[ply, player_index], features)
        class_counts, rest = self.class_counts[ply, player_index, 1:], features[len(self.cells) :]
        for index in range(len(class_counts)):
            rest[index] = self.layout.buckets[np.uint32(class_counts[index])]
        rest = rest[len(class_counts) :]
        for field in range(FIELD_COUNT):
            cap = self.cell_threats.patterns.count_caps[field]
            count = min(packed_counts >> FIELD_BITS * field & FIELD_MASK, cap)
            rest[field] = max(0, 2 * count - player_index)
        heights, height = self.cell_threats.threat_counts.column_heights, self.geometry.height
        for column in range(len(heights)):
            column_bits = self.packed_counts[ply, player_index] >> column * height
            rest[FIELD_COUNT + column] = (column_bits & (1 << height) - 1) >> heights[column] & 3
        return len(self.cells) + len(class_counts) + FIELD_COUNT + len(heights)


@lru_cache(maxsize=4)
def build_layout(board: Board) -> tuple[FeatureLayout, TableOffsets]:
    """Return the layout of `board`, and table offsets that place the prior weights at 0."""
    best_levels, second_levels = np.array(list_threat_types(board))[:, :2].T
    if board.has_gravity:
        groups = np.array(
            list(map(compute_cell_increment, best_levels, second_levels, strict=True))
        )
        keys = groups * (best_levels >= LACKS_1)
    else:
        keys = (best_levels * (1 + best_levels.max()) + second_levels) * (best_levels >= LACKS_3)
    classes = np.unique(keys, return_inverse=True)[1]
    threat_classes = np.array(
        [classes, classes + classes.max() * (classes > 0) * board.has_gravity]
    )
    cell_values = (PIECE_VALUE + classes) * (classes > 0) * board.has_gravity
    offsets = compute_table_offsets(board, 0)._replace(prior=0)
    block_sizes = np.concatenate(
        [
            np.full(board.cell_count, 1 + max(PIECE_VALUE, int(cell_values.max()))),
            np.full(threat_classes.max(), 1 + len(BUCKET_THRESHOLDS)),
            1 + 2 * build_threat_patterns(board).count_caps,
            np.full(offsets.column.shape[1], 4),
        ]
    )
    layout = FeatureLayout(
        threat_classes.astype(np.uint16),
        cell_values.astype(np.int16),
        (np.arange(board.cell_count) // board.width % 2 * board.has_gravity).astype(np.uint8),
        np.digitize(np.arange(board.cell_count + 1), BUCKET_THRESHOLDS).astype(np.int16),
        np.concatenate([[2], block_sizes, block_sizes]),
        generate_zobrist_keys(board.cell_count),
    )
    return layout, offsets


def create_board_position(board: Board) -> BoardPosition:
    """Return a position of `board` with a uniform prior. Call `reset` before using it."""
    (layout, offsets), ply_count = build_layout(board), board.cell_count + 1
    cell_threats = create_cell_threat_features(board, offsets)
    has_prior = board.action_count > MAX_UNPRUNED_MOVES
    return BoardPosition(
        board.geometry,
        layout,
        np.zeros(board.cell_count, np.int64),
        cell_threats,
        np.zeros(2 * cell_threats.patterns.type_count * has_prior, np.float32),
        np.zeros(board.cell_count),
        np.zeros(board.cell_count, np.int64),
        np.full(ply_count, UNDECIDED),
        np.zeros(ply_count, np.int64),
        np.zeros((ply_count, 2, board.cell_count), np.int16),
        np.zeros((ply_count, 2, board.cell_count), np.uint16),
        np.zeros((ply_count, 2, 1 + layout.threat_classes.max()), np.int16),
        np.zeros((ply_count, 2), np.int64),
    )
