"""Features of threats that intersect at a cell, which straight tuples cannot represent.

Each empty cell has a threat type per player, determined by its threat levels in the four
directions. Each type indexes weights.

`CellThreatFeatures` updates the types incrementally as pieces are placed and removed. From them it
computes a position's logit, the change that a move would make to it, the prior logits that prune
moves, and the indices of the weights to train.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.board.k_in_a_row import EMPTY, Board, BoardGeometry
from tuirl.jit.decorators import jitable
from tuirl.learners.board.ntuple.features.offsets import TableOffsets
from tuirl.learners.board.ntuple.features.threat_counts import (
    ThreatCountFeatures,
    create_threat_count_features,
)
from tuirl.learners.board.ntuple.features.threat_patterns import (
    COMPLETES,
    LEVEL_CODES,
    PLAYER_CODE_BITS,
    STAGE_COUNT,
    ThreatPatterns,
    build_threat_patterns,
)

PLAYER_CODE_MASK = (1 << PLAYER_CODE_BITS) - 1
MIN_COMPLETING_CODE = int(LEVEL_CODES[COMPLETES])
PRIOR_STEP_SIZE = 0.1
CELL_STATE_DTYPE = np.dtype(
    (
        np.record,
        [
            ("code", np.int64),
            ("value", float),
            ("player_type", np.uint32),
            ("opponent_type", np.uint32),
        ],
    )
)
"""A cell's code, with its value and both threat types as cached by `sum_cell_weights`."""
CELL_CHANGE_DTYPE = np.dtype(
    (np.record, [("cell", np.uint32), ("player_type", np.uint32), ("opponent_type", np.uint32)])
)
COUNT_CACHE_DTYPE = np.dtype(
    (np.record, [("player_counts", np.int64), ("opponent_counts", np.int64), ("stage", np.int64)])
)


class CellThreatFeatures(NamedTuple):
    """Incrementally updated threat features.

    `player_index` is the player whose move is evaluated.
    """

    patterns: ThreatPatterns
    offsets: TableOffsets
    line_patterns: Ints
    cell_states: Array
    threat_counts: ThreatCountFeatures
    count_cache: Array
    """One record: both players' packed counts from the last `sum_cell_weights`, and their stage."""
    stage_sum_cache: Floats
    """The cached `sum_stage_weights` result per stage, or NaN if not yet computed."""
    changes: Array
    """Scratch buffer for the cells whose threat types a move would change."""

    @jitable
    def clear(self) -> None:
        for cell in range(len(self.cell_states)):
            self.cell_states[cell].code = 0
        for line_index in range(len(self.line_patterns)):
            self.line_patterns[line_index] = self.patterns.empty_line_patterns[line_index]
            self.cell_states[line_index >> 2].code += self.patterns.codes[
                self.line_patterns[line_index]
            ]
        for column in range(len(self.threat_counts.column_heights)):
            self.threat_counts.column_heights[column] = 0

    @jitable
    def update_cell(self, cell: int, player_index: int, sign: int) -> None:
        """Add a piece of `player_index` to `cell` if `sign` is 1, or remove it if `sign` is -1."""
        patterns = self.patterns
        for link_index in range(patterns.offsets[cell], patterns.offsets[cell + 1]):
            line_index = patterns.line_indices[link_index]
            old_pattern = self.line_patterns[line_index]
            self.line_patterns[line_index] = (
                old_pattern + np.int64(sign * (player_index + 1)) * patterns.increments[link_index]
            )
            self.cell_states[line_index >> 2].code += (
                patterns.codes[self.line_patterns[line_index]] - patterns.codes[old_pattern]
            )
        if len(self.threat_counts.column_heights):
            self.threat_counts.column_heights[cell % len(self.threat_counts.column_heights)] += sign

    @jitable
    def get_threat_types(self, code: int, player_index: int) -> tuple[int, int]:
        player_code, opponent_code = (
            code >> player_index * PLAYER_CODE_BITS & PLAYER_CODE_MASK,
            code >> (1 - player_index) * PLAYER_CODE_BITS & PLAYER_CODE_MASK,
        )
        return int(self.patterns.threat_types[np.uint32(player_code)]), int(
            self.patterns.threat_types[np.uint32(opponent_code)]
        )

    @jitable
    def can_complete_line(self, cell: int, player_index: int) -> bool:
        """Return False if a piece in `cell` cannot complete a line.

        True may be a false positive.
        """
        return bool(
            self.cell_states[cell].code >> player_index * PLAYER_CODE_BITS & PLAYER_CODE_MASK
            >= MIN_COMPLETING_CODE
        )

    @jitable
    def find_winning_move(self, geometry: BoardGeometry, cells: Ints, player_index: int) -> int:
        """Return a move that completes a line for `player_index`, or -1."""
        for move in range(geometry.width if geometry.has_gravity else len(cells)):
            cell = geometry.get_target_cell(cells, move)
            is_candidate = cell >= 0 and self.can_complete_line(cell, player_index)
            if is_candidate and geometry.is_winning_cell(cells, cell, player_index + 1):
                return move
        return -1

    @jitable
    def get_cell_weight_indices(
        self, cell: int, player_index: int, player_type: int, opponent_type: int
    ) -> tuple[int, int, int]:
        """Return the weight indices of `cell` for `player_type`, `opponent_type` and the pair."""
        offset, type_count = self.offsets.cell[player_index, cell], self.patterns.type_count
        return (
            offset + player_type,
            offset + type_count + opponent_type,
            offset + (2 + player_type) * type_count + opponent_type,
        )

    @jitable
    def get_cell_value(
        self, weights: Array, cell: int, player_index: int, player_type: int, opponent_type: int
    ) -> float:
        player_weight_index, opponent_weight_index, joint_weight_index = (
            self.get_cell_weight_indices(cell, player_index, player_type, opponent_type)
        )
        value = (
            np.float64(weights[np.uint32(player_weight_index)])
            + weights[np.uint32(opponent_weight_index)]
        )
        return float(value + weights[np.uint32(joint_weight_index)])

    @jitable
    def get_stage_weight_indices(
        self, player_index: int, stage: int, player_type: int, opponent_type: int
    ) -> tuple[int, int]:
        """Return a cell's two weight indices for `stage`; a threat's value depends on the
        initiative.
        """
        offset = self.offsets.stage[player_index] + 2 * self.patterns.type_count * stage
        return offset + player_type, offset + self.patterns.type_count + opponent_type

    @jitable
    def get_stage_value(
        self, weights: Array, player_index: int, stage: int, player_type: int, opponent_type: int
    ) -> float:
        player_weight_index, opponent_weight_index = self.get_stage_weight_indices(
            player_index, stage, player_type, opponent_type
        )
        return float(
            np.float64(weights[np.uint32(player_weight_index)])
            + weights[np.uint32(opponent_weight_index)]
        )

    @jitable
    def sum_cell_weights(self, weights: Array, cells: Ints, player_index: int) -> float:
        """Return the weight sum of the empty cells, excluding threat-count and stage weights."""
        total, player_counts, opponent_counts, count_increments = (
            0.0,
            0,
            0,
            self.patterns.count_increments,
        )
        for cell in range(len(cells)):
            if cells[cell] == EMPTY:
                cell_state, shift = self.cell_states[cell], self.patterns.shifts[cell]
                cell_state.player_type, cell_state.opponent_type = threat_types = (
                    self.get_threat_types(cell_state.code, player_index)
                )
                cell_state.value = self.get_cell_value(
                    weights, cell, player_index, threat_types[0], threat_types[1]
                )
                total += cell_state.value
                player_counts, opponent_counts = (
                    player_counts + (count_increments[cell_state.player_type] << shift),
                    opponent_counts + (count_increments[cell_state.opponent_type] << shift),
                )
        self.count_cache[0].player_counts, self.count_cache[0].opponent_counts = (
            player_counts,
            opponent_counts,
        )
        for stage in range(len(self.stage_sum_cache)):
            self.stage_sum_cache[stage] = np.nan
        return total

    @jitable
    def sum_stage_weights(
        self, weights: Array, cells: Ints, player_index: int, stage: int
    ) -> float:
        if np.isnan(self.stage_sum_cache[stage]):
            total = 0.0
            for cell in range(len(cells)):
                if cells[cell] == EMPTY:
                    cell_state = self.cell_states[cell]
                    total += self.get_stage_value(
                        weights,
                        player_index,
                        stage,
                        cell_state.player_type,
                        cell_state.opponent_type,
                    )
            self.stage_sum_cache[stage] = total
        return float(self.stage_sum_cache[stage])

    @jitable
    def compute_move_delta(
        self, weights: Array, cells: Ints, cell: int, player_index: int
    ) -> float:
        """Return the change to the last `sum_cell_weights` if `cell` is played, plus the global
        weights.
        """
        patterns, played_state, count_increments, change_count = (
            self.patterns,
            self.cell_states[cell],
            self.patterns.count_increments,
            0,
        )
        delta, shift = -played_state.value, patterns.shifts[cell]
        player_counts = self.count_cache[0].player_counts - (
            count_increments[played_state.player_type] << shift
        )
        opponent_counts = self.count_cache[0].opponent_counts - (
            count_increments[played_state.opponent_type] << shift
        )
        for link_index in range(patterns.offsets[cell], patterns.offsets[cell + 1]):
            line_index = patterns.line_indices[link_index]
            neighbour_cell, old_pattern = np.uint32(line_index >> 2), self.line_patterns[line_index]
            new_pattern = np.uint32(
                old_pattern + (player_index + 1) * patterns.increments[link_index]
            )
            code_delta = patterns.codes[new_pattern] - patterns.codes[old_pattern]
            if code_delta and cells[neighbour_cell] == EMPTY:
                cell_state, change, shift = (
                    self.cell_states[neighbour_cell],
                    self.changes[change_count],
                    patterns.shifts[neighbour_cell],
                )
                player_type, opponent_type = self.get_threat_types(
                    cell_state.code + code_delta, player_index
                )
                change.cell, change.player_type, change.opponent_type, change_count = (
                    neighbour_cell,
                    player_type,
                    opponent_type,
                    change_count + 1,
                )
                delta += (
                    self.get_cell_value(
                        weights, change.cell, player_index, player_type, opponent_type
                    )
                    - cell_state.value
                )
                player_counts += (
                    count_increments[change.player_type] - count_increments[cell_state.player_type]
                    << shift
                )
                opponent_counts += (
                    count_increments[change.opponent_type]
                    - count_increments[cell_state.opponent_type]
                    << shift
                )
        count_value, stage = self.threat_counts.evaluate_counts(
            weights, player_index, player_counts, opponent_counts, cell
        )
        delta += count_value + self.sum_stage_weights(weights, cells, player_index, stage)
        for index in range(change_count):
            change = self.changes[index]
            cell_state = self.cell_states[change.cell]
            delta += self.get_stage_value(
                weights, player_index, stage, change.player_type, change.opponent_type
            )
            delta -= self.get_stage_value(
                weights, player_index, stage, cell_state.player_type, cell_state.opponent_type
            )
        return float(
            delta
            - self.get_stage_value(
                weights, player_index, stage, played_state.player_type, played_state.opponent_type
            )
        )

    @jitable
    def sum_global_weights(self, weights: Array, cells: Ints, player_index: int) -> float:
        """Return the threat-count and stage weight sum for the position of the last
        `sum_cell_weights`.
        """
        cached_counts = self.count_cache[0]
        count_value, cached_counts.stage = self.threat_counts.evaluate_counts(
            weights, player_index, cached_counts.player_counts, cached_counts.opponent_counts, -1
        )
        return count_value + self.sum_stage_weights(
            weights, cells, player_index, cached_counts.stage
        )

    @jitable
    def get_prior_weight_indices(self, cell: int, player_index: int) -> tuple[int, int]:
        player_type, opponent_type = self.get_threat_types(
            self.cell_states[cell].code, player_index
        )
        return (
            self.offsets.prior + player_type,
            self.offsets.prior + self.patterns.type_count + opponent_type,
        )

    @jitable
    def compute_prior_logits(
        self, weights: Array, cells: Ints, player_index: int, prior_logits: Floats
    ) -> float:
        """Write each cell's log odds of being the best move to `prior_logits`; return the
        maximum.
        """
        max_logit = -np.inf
        for cell in range(len(cells)):
            prior_logits[cell] = -np.inf
            if cells[cell] == EMPTY:
                player_weight_index, opponent_weight_index = self.get_prior_weight_indices(
                    cell, player_index
                )
                prior_logits[cell] = (
                    np.float64(weights[np.uint32(player_weight_index)])
                    + weights[np.uint32(opponent_weight_index)]
                )
                max_logit = max(max_logit, prior_logits[cell])
        return max_logit

    @jitable
    def update_prior(
        self,
        weights: Array,
        cells: Ints,
        player_index: int,
        best_cell: int,
        prior_logits: Floats,
        rng: Generator,
    ) -> None:
        """Increase the prior weights of `best_cell`, and decrease those of a sampled cell.

        The cell is sampled from the softmax of the prior logits, so this is a stochastic gradient
        step on the log likelihood of `best_cell`. `prior_logits` is a scratch buffer.
        """
        max_logit = self.compute_prior_logits(weights, cells, player_index, prior_logits)
        total, sampled_cell = 0.0, best_cell
        for cell in range(len(prior_logits)):
            total += math.exp(prior_logits[cell] - max_logit)
            prior_logits[cell] = total
        threshold = rng.random() * total
        for cell in range(len(prior_logits)):
            if prior_logits[cell] > threshold:
                sampled_cell = cell
                break
        for cell, step in ((best_cell, PRIOR_STEP_SIZE), (sampled_cell, -PRIOR_STEP_SIZE)):
            for weight_index in self.get_prior_weight_indices(cell, player_index):
                weights[weight_index] = np.float64(weights[weight_index]) + step


def create_cell_threat_features(board: Board, offsets: TableOffsets) -> CellThreatFeatures:
    patterns, cell_states = (
        build_threat_patterns(board),
        np.zeros(board.cell_count, CELL_STATE_DTYPE),
    )
    cell_states["code"] = (
        patterns.codes[patterns.empty_line_patterns].reshape(board.cell_count, -1).sum(axis=1)
    )
    return CellThreatFeatures(
        patterns,
        offsets,
        patterns.empty_line_patterns.copy(),
        cell_states,
        create_threat_count_features(patterns, offsets),
        np.zeros(1, COUNT_CACHE_DTYPE),
        np.zeros(STAGE_COUNT**2),
        np.zeros(board.cell_count, CELL_CHANGE_DTYPE),
    )
