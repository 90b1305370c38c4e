"""Lookup tables of how close an empty cell is to completing a line, by direction and player.

The tables classify cells into threat types and count the types on the board. They follow from the
rules alone; the value of each type and count is learned.
"""

from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.k_in_a_row import DIRECTIONS, Board

MAX_RUN_LENGTH = 5
"""The cap on the line length used for threat patterns."""
OFF_BOARD = 3
"""A neighbour is encoded as a base-4 digit: empty, X, O or off the board."""

BLOCKED, LACKS_4, LACKS_3, LACKS_3_TWICE, LACKS_2, LACKS_2_TWICE, LACKS_2_THRICE = range(7)
LACKS_1, LACKS_1_TWICE, COMPLETES = range(7, 10)
"""Threat levels: with the cell filled, the pieces its best open line lacks, and in how many
lines.
"""
THREAT_LEVELS = np.array(
    [
        [COMPLETES] * 3,
        [LACKS_1, LACKS_1_TWICE, LACKS_1_TWICE],
        [LACKS_2, LACKS_2_TWICE, LACKS_2_THRICE],
        [LACKS_3, LACKS_3_TWICE, LACKS_3_TWICE],
        [LACKS_4] * 3,
        [BLOCKED] * 3,
    ]
)
LEVEL_LABELS = (".", "4", "3", "33", "2", "22", "222", "1", "11", "win")
LEVEL_CODES = np.array([0, 1, 5, 21, 55, 153, 368, 856, 1424, 2603])
"""Indexed by threat level. Every multiset of four has a unique sum, which is an order-free key."""
PLAYER_CODE_BITS = 16
"""The bits per player in a cell's code. X uses the low bits and O the high bits."""

FIELD_BITS = 8
"""The bits per count in the packed counts, which form one integer so that one addition updates
them.
"""
FIELD_COUNT = 6
CELL_COUNT_CAPS = (2, 3, 1, 1, 2, 2)
COLUMN_COUNT_CAPS = (2, 1, 2, 2, 0, 0)
"""The values at which the counts saturate."""
COARSE_FIELD_COUNT = 3
STAGE_COUNT = FIELD_COUNT + 1


class ThreatPatterns(NamedTuple):
    empty_line_patterns: Ints
    """By cell and direction, the base-4 pattern of the neighbours on an empty board."""
    offsets: Ints
    """CSR offsets into `line_indices` and `increments`, indexed by cell."""
    line_indices: Ints
    """The (cell, direction) index of each line pattern that contains the cell."""
    increments: Ints
    """The amount that an X in the cell adds to that line pattern. An O adds twice as much."""
    codes: Ints
    """By line pattern, its contribution to the code of its centre cell."""
    threat_types: Ints
    """The threat type, indexed by one player's bits of a cell code."""
    type_count: int
    min_active_type: int
    """Threat types below this have none of the player's pieces in any open line."""
    count_increments: Ints
    """By threat type, a cell's contribution to the player's packed counts."""
    shifts: Ints
    """By cell, the left shift of its increment. With column features, each cell has its own bit."""
    column_increments: Ints
    """A column's packed counts, indexed by its height and both players' line-completing cells."""
    count_caps: Ints
    count_vector_count: int
    coarse_indices: Ints
    """By count index, the index formed from only the first COARSE_FIELD_COUNT counts."""
    coarse_count: int
    stages: Ints
    """By count index, the index of the first non-zero count."""


def has_column_features(board: Board) -> bool:
    return board.has_gravity and board.cell_count < 63 and board.height < 8


def list_threat_types(board: Board) -> list[tuple[int, ...]]:
    """Return each threat type's levels, highest first. With gravity, only the top two are kept."""
    level_combinations = combinations_with_replacement(
        range(len(LEVEL_CODES)), 2 if board.has_gravity else len(DIRECTIONS)
    )
    return sorted(levels[::-1] for levels in level_combinations)


@lru_cache(maxsize=4)
def build_threat_patterns(board: Board) -> ThreatPatterns:
    run_length, type_list = min(board.line_length, MAX_RUN_LENGTH), list_threat_types(board)
    type_indices = {threat_type: index for index, threat_type in enumerate(type_list)}
    threat_types = np.zeros(len(DIRECTIONS) * LEVEL_CODES[-1] + 1, np.uint16)
    for levels in combinations_with_replacement(range(len(LEVEL_CODES)), len(DIRECTIONS)):
        threat_types[LEVEL_CODES[list(levels)].sum()] = type_indices[
            levels[::-1][: len(type_list[0])]
        ]
    rows, columns = np.divmod(np.arange(board.cell_count), board.width)
    if has_column_features(board):
        count_caps, column_increments = COLUMN_COUNT_CAPS, compute_column_increments(board.height)
        count_increments = np.array(
            [threat_type[0] == COMPLETES for threat_type in type_list], np.int64
        )
        shifts = (columns + 1) * board.height - 1 - rows
    else:
        count_caps, column_increments = CELL_COUNT_CAPS, np.zeros(0, np.int64)
        count_increments, shifts = (
            np.array([compute_cell_increment(*threat_type[:2]) for threat_type in type_list]),
            0 * rows,
        )
    sizes = np.array(count_caps) + 1
    return ThreatPatterns(
        *build_neighbour_index(board, run_length),
        compute_pattern_codes(run_length),
        threat_types,
        len(type_list),
        sum(threat_type[0] <= LACKS_4 for threat_type in type_list),
        count_increments,
        shifts,
        column_increments,
        np.array(count_caps),
        int(sizes.prod()),
        np.arange(sizes.prod()) // sizes[COARSE_FIELD_COUNT:].prod(),
        int(sizes[:COARSE_FIELD_COUNT].prod()),
        np.array([np.flatnonzero([*counts, 1])[0] for counts in np.ndindex(*sizes)]),
    )


def get_neighbour_offsets(run_length: int) -> list[int]:
    return [offset for offset in range(1 - run_length, run_length) if offset]


def build_neighbour_index(board: Board, run_length: int) -> tuple[Ints, Ints, Ints, Ints]:
    line_patterns, links = np.zeros(board.cell_count * len(DIRECTIONS), np.uint32), []
    for line_index, (row, column, direction) in enumerate(np.ndindex(board.height, board.width, 4)):
        row_step, column_step = DIRECTIONS[direction]
        for digit, offset in enumerate(get_neighbour_offsets(run_length)):
            y, x = row + offset * row_step, column + offset * column_step
            if 0 <= y < board.height and 0 <= x < board.width:
                links.append((y * board.width + x, line_index, 4**digit))
            else:
                line_patterns[line_index] += OFF_BOARD * 4**digit
    cells, line_indices, increments = np.array(sorted(links), np.uint32).T.copy()
    return (
        line_patterns,
        np.searchsorted(cells, np.arange(board.cell_count + 1)).astype(np.uint32),
        line_indices,
        increments,
    )


def compute_pattern_codes(run_length: int) -> Ints:
    neighbour_count = len(get_neighbour_offsets(run_length))
    digits = np.indices([4] * neighbour_count, np.uint8).reshape(neighbour_count, -1)[::-1]
    codes = np.zeros(4**neighbour_count, np.int64)
    for player_index in (0, 1):
        # An opponent's piece or an off-board cell counts as more than any line can lack.
        gaps = (digits == 0) + np.uint8(MAX_RUN_LENGTH) * (
            (digits > 0) & (digits != player_index + 1)
        )
        missing_counts = np.array(
            [sum(gaps[start : start + run_length - 1]) for start in range(run_length)]
        )
        min_missing = missing_counts.min(axis=0)
        line_counts = np.minimum((missing_counts == min_missing).sum(axis=0), 3)
        codes += (
            LEVEL_CODES[THREAT_LEVELS[np.minimum(min_missing, MAX_RUN_LENGTH), line_counts - 1]]
            << player_index * PLAYER_CODE_BITS
        )
    return codes.astype(np.int32)


def compute_cell_increment(best_level: int, second_level: int) -> int:
    """Return the packed increment of the first group that a cell's top two threat levels match."""
    groups = (
        best_level == COMPLETES,
        best_level == LACKS_1_TWICE or second_level == LACKS_1,
        best_level == LACKS_1 and second_level >= LACKS_2_TWICE,
        second_level >= LACKS_2_TWICE,
        best_level == LACKS_1,
        best_level >= LACKS_2_TWICE,
    )
    return 1 << FIELD_BITS * groups.index(True) if any(groups) else 0


def compute_column_increments(height: int) -> Ints:
    """Return the packed counts of every column pattern of `height` cells.

    Only the player's line-completing cells up to the opponent's lowest one count. The groups are:
    the next playable cell, two adjacent cells, an odd row, and an even row.
    """
    column_heights, player_bits, opponent_bits = np.indices(
        (height + 1, 1 << height, 1 << height)
    ).reshape(3, -1)
    reachable_threats = player_bits & (opponent_bits ^ (opponent_bits - 1))
    deferred_threats, odd_rows = reachable_threats & ~(1 << column_heights), int("01" * height, 2)
    groups = (
        player_bits & 1 << column_heights,
        reachable_threats & player_bits >> 1,
        deferred_threats & odd_rows,
        deferred_threats & ~odd_rows,
    )
    increments: Ints = (1 << FIELD_BITS * np.arange(len(groups))) @ (np.array(groups) > 0)
    return increments
