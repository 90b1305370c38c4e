"""Tests of the habits that are reported for scripted players."""

from random import Random

import pytest
from scipy import stats

from benchmarks.player_model import choose_beside_last, choose_without_diagonals
from benchmarks.rivals import choose_casual_move, choose_keen_move
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.learners.board.player_model.habits import (
    FALSE_DISCOVERY_RATE,
    MIN_GAME_COUNT,
    compute_hypergeometric_pmf,
    count_discoveries,
    find_habits,
)
from tuirl.learners.replay_buffer import GameRecord


def choose_random_move(game, rng):
    return rng.choice(game.get_winning_moves() or game.get_legal_actions())


def play_games(board, human, seed, rival=choose_casual_move, game_count=15):
    rng, records = Random(seed), []
    for index in range(game_count):
        game = GameState(board)
        while not game.is_terminal:
            game.apply_action((human if game.current_player == index % 2 else rival)(game, rng))
        records.append(GameRecord(index + 1, tuple(game.moves), 1 - index % 2, 0))
    return records


@pytest.mark.parametrize("world", ["four-in-a-row", "gomoku"])
@pytest.mark.parametrize(
    ("human", "expected"),
    [(choose_without_diagonals, "misses_diagonals"), (choose_beside_last, "follows_rival")],
)
def test_find_habits_names_planted_habit_only_with_enough_games(world, human, expected):
    board = resolve_environment(world)
    games = play_games(board, human, 0)
    assert find_habits(board, games)[0].name == expected
    assert find_habits(board, games[: MIN_GAME_COUNT - 1]) == []


@pytest.mark.parametrize("human", [choose_casual_move, choose_keen_move, choose_random_move])
def test_find_habits_reports_nothing_for_players_without_one(human):
    board = resolve_environment("four-in-a-row")
    assert not any(find_habits(board, play_games(board, human, seed)) for seed in range(4))


def test_find_habits_counts_blocks_by_direction():
    board = resolve_environment("tictactoe")
    diagonal_loss = GameRecord(1, (0, 1, 4, 2, 8), 0, 1)
    blocked_row = GameRecord(2, (0, 4, 1, 2, 6, 3, 5, 7, 8), 0, 0.5)
    habit = find_habits(board, [blocked_row, diagonal_loss] * 10)[0]
    assert habit.name == "misses_diagonals"
    assert habit.text.startswith("You block 0 of 10 threats on a diagonal, and 20 of 20 along")
    assert (habit.moves, habit.played_move, habit.missed_move) == ((0, 1, 4), 2, 8)


def test_find_habits_works_without_lines():
    nim = resolve_environment("nim")

    def choose_same_heap(game, rng):
        heaps, moves = nim.move_table[:, 0], game.get_legal_actions()
        same_heap = [move for move in moves if game.moves and heaps[move] == heaps[game.moves[-1]]]
        return (game.get_winning_moves() or same_heap or moves)[0]

    for human, expected in ((choose_same_heap, ["follows_rival"]), (choose_random_move, [])):
        games = play_games(nim, human, 0, choose_random_move, 40)
        assert [habit.name for habit in find_habits(nim, games)] == expected


@pytest.mark.parametrize("seed", range(5))
def test_statistics_match_scipy(seed):
    rng = Random(seed)
    p_values = sorted(rng.random() ** 6 for _ in range(8))
    is_accepted = stats.false_discovery_control(p_values) <= FALSE_DISCOVERY_RATE
    assert count_discoveries(p_values) == is_accepted.sum()
    total = rng.randint(1, 2000)
    hit_count, draw_count = rng.randint(0, total), rng.randint(0, total)
    expected = stats.hypergeom.pmf(range(draw_count + 1), total, hit_count, draw_count)
    assert compute_hypergeometric_pmf(total, hit_count, draw_count) == pytest.approx(expected)
