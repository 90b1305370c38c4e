from dataclasses import replace

import numpy as np
import pytest

from tuirl.games.maze.puzzles.book import find_puzzle
from tuirl.games.maze.puzzles.judge import Judge
from tuirl.games.maze.puzzles.objective import compute_outcome_probabilities
from tuirl.games.maze.puzzles.puzzle import Objective, Piece

RIGHT = 1


def compute_rightward_outcomes(rows, moves, slip=0.0):
    puzzle = replace(
        find_puzzle("toll"), map=rows, rules={"slip": slip}, aim=Objective("home", moves, chance=1)
    )
    policy = np.eye(4)[[RIGHT] * len(puzzle.map_cells)]
    return compute_outcome_probabilities(puzzle, puzzle.maze, policy)


@pytest.mark.parametrize(
    ("rows", "expected_outcome"),
    [
        ("S12G", None),
        ("S21G", "order"),
        ("S1G2", "flag"),
        ("SFVG", "flowers"),
        ("S...G", "never"),
        ("SXG ...", "pit"),
    ],
)
def test_deterministic_policy_has_one_outcome(rows, expected_outcome):
    assert compute_rightward_outcomes(rows, 3) == {expected_outcome: 1}


def test_outcome_probabilities_match_hand_calculation():
    """Each move reaches the goal with probability 0.5, the pit with 0.25, and stays with 0.25."""
    assert compute_rightward_outcomes("SG X#", 2, slip=0.5) == pytest.approx(
        {None: 0.5 + 0.25 * 0.5, "pit": 0.25 + 0.25 * 0.25, "never": 0.25 * 0.25}
    )


@pytest.mark.parametrize("seed", [1, 500])
@pytest.mark.parametrize("last_cell", [(4, 5), (4, 3)])
def test_placements_with_same_cheapest_route_are_both_accepted(seed, last_cell):
    pieces = [
        Piece("fine", 9 * row + column) for row, column in [(2, 4), (0, 7), (2, 7), last_cell]
    ]
    assert Judge(replace(find_puzzle("grand-tour"), seed=seed)).compute_verdict(pieces).is_solved


def test_tie_between_routes_fails_on_every_seed():
    judge = Judge(replace(find_puzzle("toll"), map="S. FG"))
    for seed in range(4):
        attempt = judge.create_attempt([], seed)
        assert not attempt.run_to_completion()
        assert attempt.success_probability == 0.5


def test_verdict_follows_majority_and_not_first_seed():
    """An untrained learner's only move reaches the goal on about one seed in four."""
    puzzle = replace(find_puzzle("bad-example"), map="SG", aim=Objective("home", 1))
    judge = Judge(puzzle)
    results = [judge.create_attempt([], seed).run_to_completion() for seed in range(24)]
    verdicts = [Judge(replace(puzzle, seed=seed)).compute_verdict([]) for seed in range(16)]
    expected = [sum(results[seed : seed + 9]) >= 5 for seed in range(16)]
    assert [verdict.is_solved for verdict in verdicts] == expected != results[:16]
    assert [results[verdict.seed] for verdict in verdicts] == expected


def test_late_piece_is_absent_from_practice():
    puzzle = find_puzzle("old-mistake")
    assert Judge(puzzle).compute_verdict(puzzle.solution).is_solved
    early_puzzle = replace(puzzle, late=(), map="S..G ....", rules=puzzle.rules | {"pit": -99})
    for late, expected_reason in (((), "home"), (("pit",), None)):
        attempt = Judge(replace(early_puzzle, late=late)).create_attempt([Piece("pit", 1)], 0)
        attempt.run_to_completion()
        assert attempt.failure_reasons[0] == expected_reason
