"""The policy network's input features: a move's four lines and the threats on and near them.

Each feature is a row index of the embedding table. Saves require that the indices never change.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.k_in_a_row import DIRECTIONS, EMPTY, Board
from tuirl.jit.decorators import jitable
from tuirl.learners.board.ntuple.features.cell_threats import CellThreatFeatures
from tuirl.learners.board.ntuple.features.threat_patterns import (
    LACKS_2_TWICE,
    LACKS_3_TWICE,
    LEVEL_CODES,
    MAX_RUN_LENGTH,
    OFF_BOARD,
    PLAYER_CODE_BITS,
    build_threat_patterns,
    get_neighbour_offsets,
    list_threat_types,
)

DIRECTION_COUNT, LEVEL_COUNT, RAY_LENGTH = len(DIRECTIONS), len(LEVEL_CODES), MAX_RUN_LENGTH - 1
MAX_THREAT_DISTANCE = 6
"""Threats at this distance or more share one displacement bucket."""
MAX_THREATS = 48
MAX_FEATURE_ROWS = 2 + 2 * DIRECTION_COUNT + 8 * DIRECTION_COUNT * RAY_LENGTH + MAX_THREATS

# The row offset of each feature group. Row 0 is padding and stays zero.
PAIR_OFFSET = 1
NEIGHBOUR_OFFSET = PAIR_OFFSET + LEVEL_COUNT**2
THREAT_OFFSET = NEIGHBOUR_OFFSET + 4 * LEVEL_COUNT * RAY_LENGTH * LEVEL_COUNT
THREAT_COUNT_OFFSET = THREAT_OFFSET + 2 * LEVEL_COUNT**2 * (MAX_THREAT_DISTANCE + 1) ** 2


class PolicyFeatures(NamedTuple):
    """Lookup tables for policy features.

    A relative player is 0 for the mover and 1 for the opponent.
    """

    threat_levels: Ints
    """Indexed by line pattern and player."""
    line_rows: Ints
    """By line pattern and player, the embedding row of that exact pattern."""
    top_levels: Ints
    """The two highest threat levels of each threat type."""
    rays: Ints
    """By cell and signed direction, the next RAY_LENGTH cells, or -1 beyond the edge."""
    displacements: Ints
    """The displacement bucket of each pair of cells."""
    row_count: int

    @jitable
    def list_threats(self, cell_threats: CellThreatFeatures, cells: Ints, threats: Ints) -> int:
        """Write each threatening cell and its base row to `threats`, and return their count."""
        threat_count = 0
        for cell in range(len(cells)):
            cell_state = cell_threats.cell_states[cell]
            for relative_player in range(2):
                threat_type = (
                    cell_state.opponent_type if relative_player else cell_state.player_type
                )
                best_level, second_level = (
                    self.top_levels[threat_type, 0],
                    self.top_levels[threat_type, 1],
                )
                if (
                    best_level >= LACKS_2_TWICE
                    and cells[cell] == EMPTY
                    and threat_count < MAX_THREATS
                ):
                    table_index = (
                        relative_player * LEVEL_COUNT + best_level
                    ) * LEVEL_COUNT + second_level
                    threats[threat_count, 0] = cell
                    threats[threat_count, 1] = (
                        THREAT_OFFSET + table_index * (MAX_THREAT_DISTANCE + 1) ** 2
                    )
                    threat_count += 1
        return threat_count

    @jitable
    def list_rows(
        self,
        cell_threats: CellThreatFeatures,
        cells: Ints,
        player_index: int,
        move: int,
        threats: Ints,
        rows: Ints,
    ) -> int:
        """Write the features of `move` in the last evaluated position to `rows`; return their
        count.
        """
        cached_counts, threat_counts = cell_threats.count_cache[0], cell_threats.threat_counts
        rows[0] = THREAT_COUNT_OFFSET + threat_counts.get_count_index(cached_counts.player_counts)
        rows[1] = (
            THREAT_COUNT_OFFSET
            + cell_threats.patterns.count_vector_count
            + threat_counts.get_count_index(cached_counts.opponent_counts)
        )
        row_count = 2
        for index in range(len(threats)):
            rows[row_count], row_count = (
                threats[index, 1] + self.displacements[move, threats[index, 0]],
                row_count + 1,
            )
        for direction in range(DIRECTION_COUNT):
            line_pattern = cell_threats.line_patterns[DIRECTION_COUNT * move + direction]
            rows[row_count] = (
                PAIR_OFFSET
                + self.threat_levels[line_pattern, player_index] * LEVEL_COUNT
                + self.threat_levels[line_pattern, 1 - player_index]
            )
            rows[row_count + 1], row_count = (
                self.line_rows[line_pattern, player_index],
                row_count + 2,
            )
            for relative_player in range(2):
                row_count = self.list_neighbours(
                    cell_threats,
                    cells,
                    player_index,
                    move,
                    direction,
                    relative_player,
                    rows,
                    row_count,
                )
        return row_count

    @jitable
    def list_neighbours(
        self,
        cell_threats: CellThreatFeatures,
        cells: Ints,
        player_index: int,
        move: int,
        direction: int,
        relative_player: int,
        rows: Ints,
        row_count: int,
    ) -> int:
        """Append rows for threats that cross the line through `move`, and return the new
        `row_count`.

        These features represent threat sequences at the empty cells of `relative_player`'s line. If
        that line is a strong threat, the other player replies on it, so their crossing threats are
        included.
        """
        line_level = self.threat_levels[
            cell_threats.line_patterns[DIRECTION_COUNT * move + direction],
            player_index ^ relative_player,
        ]
        for ray in range(2 * direction, 2 * direction + 2):
            for step in range(RAY_LENGTH):
                cell = self.rays[move, ray, step]
                if cell < 0 or cells[cell] == 2 - (player_index ^ relative_player):
                    break
                if cells[cell] != EMPTY:
                    continue
                cell_state, line_pattern = (
                    cell_threats.cell_states[cell],
                    cell_threats.line_patterns[DIRECTION_COUNT * cell + direction],
                )
                for reply_flag in range(1 + (line_level >= LACKS_2_TWICE)):
                    threat_owner = relative_player ^ reply_flag
                    threat_type = (
                        cell_state.opponent_type if threat_owner else cell_state.player_type
                    )
                    is_top_level_on_line = (
                        self.threat_levels[line_pattern, player_index ^ threat_owner]
                        == self.top_levels[threat_type, 0]
                    )
                    crossing_level = self.top_levels[threat_type, int(is_top_level_on_line)]
                    if crossing_level >= LACKS_3_TWICE:
                        table_index = (
                            2 * relative_player + reply_flag
                        ) * LEVEL_COUNT + crossing_level
                        rows[row_count] = (
                            NEIGHBOUR_OFFSET
                            + (table_index * RAY_LENGTH + step) * LEVEL_COUNT
                            + line_level
                        )
                        row_count += 1
        return row_count


@lru_cache(maxsize=4)
def build_policy_features(board: Board) -> PolicyFeatures:
    patterns, run_length = build_threat_patterns(board), min(board.line_length, MAX_RUN_LENGTH)
    player_codes = np.stack(
        [patterns.codes & (1 << PLAYER_CODE_BITS) - 1, patterns.codes >> PLAYER_CODE_BITS], axis=1
    )
    line_offset = THREAT_COUNT_OFFSET + 2 * patterns.count_vector_count
    line_ids = compute_line_ids(run_length)
    ys, xs = np.divmod(np.arange(board.cell_count), board.width)
    steps = np.array(
        [
            [sign * component for component in direction]
            for direction in DIRECTIONS
            for sign in (1, -1)
        ]
    )
    y, x = (
        coordinates[:, None, None] + step[:, None] * np.arange(1, RAY_LENGTH + 1)
        for coordinates, step in zip((ys, xs), steps.T, strict=True)
    )
    is_on_board = (y >= 0) & (y < board.height) & (x >= 0) & (x < board.width)
    row_distances, column_distances = (
        np.abs(coordinates[:, None] - coordinates) for coordinates in (ys, xs)
    )
    major_distances, minor_distances = (
        np.maximum(row_distances, column_distances),
        np.minimum(row_distances, column_distances),
    )
    return PolicyFeatures(
        np.searchsorted(LEVEL_CODES, np.arange(LEVEL_CODES[-1] + 1)).astype(np.int16)[player_codes],
        (line_offset + line_ids).astype(np.int32),
        np.array([threat_type[:2] for threat_type in list_threat_types(board)]),
        np.where(is_on_board, y * board.width + x, -1),
        np.where(
            major_distances < MAX_THREAT_DISTANCE,
            major_distances * (MAX_THREAT_DISTANCE + 1) + minor_distances,
            MAX_THREAT_DISTANCE,
        ).astype(np.int8),
        line_offset + int(line_ids.max()) + 1,
    )


def compute_line_ids(run_length: int) -> Ints:
    """Return IDs by line pattern and player.

    Mirror images share an ID; impossible patterns get 0.
    """
    neighbour_count = len(get_neighbour_offsets(run_length))
    shifts, half_patterns = (
        2 * np.arange(neighbour_count),
        np.array([*np.ndindex(*[4] * (neighbour_count // 2))]),
    )
    # Ordered from the centre.
    half_patterns = half_patterns[
        (np.diff((half_patterns == OFF_BOARD).astype(int)) >= 0).all(axis=1)
    ]
    left, right = np.indices((len(half_patterns), len(half_patterns))).reshape(2, -1)
    high, low = np.maximum(left, right), np.minimum(left, right)
    full_patterns, line_ids = (
        np.hstack([half_patterns[left, ::-1], half_patterns[right]]),
        np.zeros((4**neighbour_count, 2), np.int64),
    )
    for player_index, digits in enumerate(
        (np.array([0, 1, 2, OFF_BOARD]), np.array([0, 2, 1, OFF_BOARD]))
    ):
        line_ids[(digits[full_patterns] << shifts).sum(axis=1), player_index] = (
            high * (high + 1) // 2 + low
        )
    return line_ids
