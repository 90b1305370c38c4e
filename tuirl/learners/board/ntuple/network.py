"""An n-tuple network: a position's logit is the sum of one weight from each of many tables.

The logit is for the player who moved last, and tanh(logit) is the expected result, from -1 to 1
(Lucas, "Learning to play Othello with n-tuple systems", 2008).
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.board.k_in_a_row import EMPTY, Board, BoardGeometry
from tuirl.jit.decorators import jitable
from tuirl.learners.board.ntuple.features.cell_threats import (
    CellThreatFeatures,
    create_cell_threat_features,
)
from tuirl.learners.board.ntuple.features.offsets import TableOffsets, compute_table_offsets
from tuirl.learners.board.ntuple.features.policy_features import build_policy_features
from tuirl.learners.board.ntuple.features.tuples import PIECE_COUNT_BASE, create_layout
from tuirl.learners.board.ntuple.policy import PolicyNetwork, create_policy_network
from tuirl.learners.board.search.value_function import MASKED_LOGIT, MAX_LOGIT, WIN_LOGIT

INITIAL_STEP_SIZE = 8.0
"""The total change of untrained tuple weights for an error of 1 and an alpha of 1."""
MAX_UNPRUNED_MOVES = 36
"""The action count up to which evaluating every move is cheap."""
WEIGHTS_PER_CELL = 5
"""The number of weights per empty cell."""
UPDATE_BUFFER_SIZE = 16381
"""The slot count of a thread's update buffer; prime, so one pattern in two tables does not collide.

It is small enough that most buffered updates are evicted within two games, even for rare patterns.
"""
BUFFERED_UPDATE_DTYPE = np.dtype(
    (
        np.record,
        [("weight_index", "u4"), ("gradient", "f4"), ("error_sum", "f4"), ("max_gradient", "f4")],
    )
)
FEATURE_DTYPE = np.dtype(
    (np.record, [("weight_index", np.uint32), ("value", float), ("step_scale", float)]), align=True
)


class TupleIndex(NamedTuple):
    """A layout as index arrays. They are unsigned, which avoids numba's negative-index check."""

    empty_indices: Ints
    """Each tuple's weight index on an empty board, into the concatenated tables."""
    step_scales: Floats
    """Each tuple's step-size scale."""
    offsets: Ints
    """CSR offsets into `tuple_ids` and `increments`, indexed by cell."""
    tuple_ids: Ints
    increments: Ints
    """By player, the amount that a piece adds to the weight index of each of `tuple_ids`."""
    line_count: int
    """The number of leading tuples that count the pieces in a winning line."""
    weight_count: int
    """The number of tuple weights per player. The order is X's, O's, then all other weights."""


@lru_cache(maxsize=4)
def build_tuple_index(board: Board) -> tuple[TupleIndex, TableOffsets]:
    empty_indices: list[int] = []
    raw_scales: list[float] = []
    links = []
    offset, tables = 0, create_layout(board)
    for table in tables:
        for cells in table.cell_tuples:
            links += [
                (cell, len(empty_indices), *increments)
                for cell, increments in table.get_increments(cells).items()
            ]
            empty_indices.append(offset + table.get_empty_index())
            raw_scales.append(1 / math.sqrt(len(table.cell_tuples)))
        offset += table.size
    cell, tuple_ids, *increments = np.array(sorted(links), np.uint32).T.copy()
    offsets = np.searchsorted(cell, np.arange(board.cell_count + 1)).astype(np.uint32)
    step_scales, line_count = (
        INITIAL_STEP_SIZE * np.array(raw_scales) / math.fsum(raw_scales),
        len(tables[0].cell_tuples),
    )
    tuple_index = TupleIndex(
        np.array(empty_indices, np.uint32),
        step_scales,
        offsets,
        tuple_ids,
        np.array(increments),
        line_count,
        offset,
    )
    return tuple_index, compute_table_offsets(board, 2 * offset)


class Network(NamedTuple):
    """The weights, which are shared between threads, and one thread-local position."""

    geometry: BoardGeometry
    tuple_index: TupleIndex
    weights: Array
    error_sums: Array
    """The accumulated absolute error of each weight."""
    cells: Ints
    weight_indices: Ints
    """Each tuple's weight index in the current position."""
    cell_threats: CellThreatFeatures
    policy: PolicyNetwork
    update_buffer: Array
    """Pending weight updates by slot. Empty unless the weights are shared between threads."""
    # Scratch buffers, because compiled functions do not allocate.
    active_weights: Floats
    prior_logits: Floats
    features: Array
    feature_slots: Ints
    """For each cell-table weight, its 1-based index in `features`, or 0 if absent."""

    @jitable
    def clear(self) -> None:
        for cell in range(len(self.cells)):
            self.cells[cell] = EMPTY
        for index in range(len(self.weight_indices)):
            self.weight_indices[index] = self.tuple_index.empty_indices[index]
        self.cell_threats.clear()

    @jitable
    def place_piece(self, cell: int, player_index: int) -> None:
        tuple_index = self.tuple_index
        self.cells[cell] = player_index + 1
        for link_index in range(tuple_index.offsets[cell], tuple_index.offsets[cell + 1]):
            self.weight_indices[tuple_index.tuple_ids[link_index]] += tuple_index.increments[
                player_index, link_index
            ]
        self.cell_threats.update_cell(cell, player_index, 1)

    @jitable
    def remove_piece(self, cell: int, player_index: int) -> None:
        tuple_index = self.tuple_index
        self.cells[cell] = EMPTY
        for link_index in range(tuple_index.offsets[cell], tuple_index.offsets[cell + 1]):
            self.weight_indices[tuple_index.tuple_ids[link_index]] -= tuple_index.increments[
                player_index, link_index
            ]
        self.cell_threats.update_cell(cell, player_index, -1)

    @jitable
    def evaluate_position(self, player_index: int) -> float:
        """Return the logit of the current position for `player_index`, who moved last."""
        return self.sum_local_weights(player_index) + self.cell_threats.sum_global_weights(
            self.weights, self.cells, player_index
        )

    @jitable
    def sum_local_weights(self, player_index: int) -> float:
        """Return the part of the logit that a move changes only locally: tuple and cell weights."""
        total, weights = 0.0, self.weights[player_index * self.tuple_index.weight_count :]
        for index in range(len(self.weight_indices)):
            self.active_weights[index] = weights[self.weight_indices[index]]
            total += self.active_weights[index]
        return total + self.cell_threats.sum_cell_weights(self.weights, self.cells, player_index)

    @jitable
    def has_winning_threat(self, player_index: int) -> bool:
        """Return whether an open line of `player_index` lacks one piece; cheaper than testing
        moves.
        """
        threat_index, has_threat = (
            (self.geometry.line_length - 1) * (PIECE_COUNT_BASE if player_index else 1),
            False,
        )
        for line in range(self.tuple_index.line_count):
            has_threat |= self.weight_indices[line] == threat_index
        return has_threat

    @jitable
    def find_winning_move(self, player_index: int) -> int:
        """Return a move that completes a line for `player_index`, or -1."""
        return self.cell_threats.find_winning_move(self.geometry, self.cells, player_index)

    @jitable
    def evaluate_moves(self, ply: int, logits: Floats, prior_margin: float) -> float:
        """Write the logit after each move to `logits`, and return the maximum.

        With more than MAX_UNPRUNED_MOVES moves, a move whose prior is more than `prior_margin`
        below the best is masked.
        """
        tuple_index, player_index, min_prior = self.tuple_index, ply % 2, -math.inf
        weights, increments = (
            self.weights[player_index * tuple_index.weight_count :],
            tuple_index.increments[player_index],
        )
        base_logit, can_win, max_logit = (
            self.sum_local_weights(player_index),
            self.has_winning_threat(player_index),
            MASKED_LOGIT,
        )
        if len(logits) > MAX_UNPRUNED_MOVES and prior_margin < math.inf:
            min_prior = (
                self.cell_threats.compute_prior_logits(
                    self.weights, self.cells, player_index, self.prior_logits
                )
                - prior_margin
            )
        for move in range(len(logits)):
            cell = self.geometry.get_target_cell(self.cells, move)
            if cell < 0:
                logits[move] = MASKED_LOGIT
            elif can_win and self.geometry.is_winning_cell(self.cells, cell, player_index + 1):
                logits[move] = WIN_LOGIT - ply
            elif ply + 1 == len(self.cells):
                logits[move] = 0.0
            elif self.prior_logits[cell] < min_prior:
                logits[move] = MASKED_LOGIT
            else:
                logit = base_logit
                for link_index in range(tuple_index.offsets[cell], tuple_index.offsets[cell + 1]):
                    tuple_id = tuple_index.tuple_ids[link_index]
                    logit += (
                        weights[self.weight_indices[tuple_id] + increments[link_index]]
                        - self.active_weights[tuple_id]
                    )
                logit += self.cell_threats.compute_move_delta(
                    self.weights, self.cells, cell, player_index
                )
                logits[move] = max(-MAX_LOGIT, min(logit, MAX_LOGIT))
            max_logit = max(max_logit, logits[move])
        return max_logit


def count_policy_rows(board: Board) -> int:
    """Return the policy table's row count, or 0 for a board with few moves, which needs no
    policy.
    """
    return build_policy_features(board).row_count if board.action_count > MAX_UNPRUNED_MOVES else 0


def create_network(
    board: Board, weights: Array, error_sums: Array, *, is_shared: bool = False
) -> Network:
    """Return a network for `weights` with an empty board. `is_shared` enables update buffering."""
    tuple_index, offsets = build_tuple_index(board)
    cell_threats, tuple_count = (
        create_cell_threat_features(board, offsets),
        len(tuple_index.empty_indices),
    )
    return Network(
        board.geometry,
        tuple_index,
        weights,
        error_sums,
        np.zeros(board.cell_count, np.int64),
        tuple_index.empty_indices.copy(),
        cell_threats,
        create_policy_network(board, weights[offsets.end :], error_sums[offsets.end :]),
        np.zeros(UPDATE_BUFFER_SIZE * is_shared, BUFFERED_UPDATE_DTYPE),
        np.zeros(tuple_count),
        np.zeros(board.cell_count),
        np.zeros(
            tuple_count
            + len(cell_threats.threat_counts.weight_indices)
            + WEIGHTS_PER_CELL * board.cell_count,
            FEATURE_DTYPE,
        ),
        np.zeros(offsets.end - 2 * tuple_index.weight_count, np.uint16),
    )
