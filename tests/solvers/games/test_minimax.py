"""Tests of the exact solvers against a recursive reference implementation."""

from functools import cache

import numpy as np
import pytest

from tuirl.environments.board.k_in_a_row import create_tictactoe
from tuirl.environments.board.nim import Nim
from tuirl.environments.board.positions import enumerate_positions
from tuirl.solvers.games.minimax import (
    compute_minimax_values,
    compute_outcome_probabilities,
    compute_score_against_random,
    count_losing_lines,
    count_total_losing_lines,
)
from tuirl.solvers.games.opponents import get_baseline_policy

BOARD = create_tictactoe()
LINES = ["012", "345", "678", "036", "147", "258", "048", "246"]


@cache
def compute_reference_value(cells):
    if any({cells[int(i)] for i in line} in ({1}, {2}) for line in LINES):
        return 1
    piece = 2 - cells.count(0) % 2
    next_states = [(*cells[:i], piece, *cells[i + 1 :]) for i in range(9) if not cells[i]]
    return 1 - max(map(compute_reference_value, next_states), default=0.5)


def test_minimax_matches_reference_in_every_position():
    expected = [
        compute_reference_value(tuple(cells))
        for cells in enumerate_positions(BOARD).states.tolist()
    ]
    assert compute_minimax_values(BOARD).tolist() == expected


def test_random_policy_losing_lines_equal_all_opponent_wins():
    random_policy = get_baseline_policy(BOARD, "random")
    assert (
        count_losing_lines(BOARD, random_policy, 0),
        count_losing_lines(BOARD, random_policy, 1),
    ) == (77_904, 131_184)


def test_count_losing_lines_detects_single_suboptimal_move():
    policy = get_baseline_policy(BOARD, "perfect").copy()
    assert count_losing_lines(BOARD, policy, 0) == count_losing_lines(BOARD, policy, 1) == 0
    policy[enumerate_positions(BOARD).get_trajectory([0])[-1], 1] = True
    assert count_losing_lines(BOARD, policy, 1) > 0


def test_random_play_outcome_probabilities_match_known_values():
    probabilities = compute_outcome_probabilities(
        BOARD, get_baseline_policy(BOARD, "random"), 0, get_baseline_policy(BOARD, "random")
    )
    assert probabilities == pytest.approx((737 / 1260, 121 / 420))


@pytest.mark.parametrize(
    ("moves", "expected"), [([0, 3, 1, 4], [2]), ([0, 4, 1], [2]), ([0, 4, 8], [1, 2, 3, 5, 6, 7])]
)
def test_short_sighted_baseline_wins_and_blocks_but_ignores_forks(moves, expected):
    position = enumerate_positions(BOARD).get_position_index(moves)
    assert (
        np.flatnonzero(get_baseline_policy(BOARD, "short-sighted")[position]).tolist() == expected
    )


def test_minimax_value_is_win_exactly_when_nim_sum_is_zero():
    """Bouton's theorem."""
    nim_sums = np.bitwise_xor.reduce(enumerate_positions(Nim()).states, axis=1)
    assert compute_minimax_values(Nim()).tolist() == (nim_sums == 0).tolist()


def test_count_losing_lines_excludes_forced_losses_but_counts_missed_wins():
    nim, table = Nim(), enumerate_positions(Nim())
    policy = get_baseline_policy(nim, "perfect").copy()
    assert compute_outcome_probabilities(nim, policy, 1, policy) == (0, pytest.approx(1))
    assert count_total_losing_lines(nim, policy) == 0
    blunder_position = table.get_position_index([0])
    policy[blunder_position] = table.legal_mask[blunder_position]
    assert count_losing_lines(nim, policy, 0) == 0 < count_losing_lines(nim, policy, 1)


@pytest.mark.parametrize("environment", [BOARD, Nim()])
def test_score_against_random_equals_mean_expected_score(environment):
    policy, random_policy = (
        get_baseline_policy(environment, "short-sighted"),
        get_baseline_policy(environment, "random"),
    )
    scores = [
        compute_outcome_probabilities(
            environment, policy, player_index, random_policy
        ).expected_score
        for player_index in (0, 1)
    ]
    assert compute_score_against_random(environment, policy) == pytest.approx(sum(scores) / 2)
