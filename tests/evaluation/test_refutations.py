import msgspec
import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.board.k_in_a_row import create_four_in_a_row, create_tictactoe
from tuirl.environments.board.two_player import GameState
from tuirl.evaluation.refutations import (
    ReviewedWin,
    find_refutation,
    format_refutation_report,
    format_refutation_summary,
    review_human_wins,
)
from tuirl.fileio.npz import CorruptSaveError
from tuirl.learners.base import NO_LIMIT

CORNER_TRAP = [0, 4, 8, 2, 6, 3, 7]
EDGE_CELLS = {1, 3, 5, 7}


def test_human_win_is_refuted_after_training(tmp_path):
    rival = Agent.create("tictactoe", seed=1, imagined_games=0)
    rival.learn_from([4, 0, 8, 2, 1, 7, 6, 3, 5], seat=1)
    rival.learn_from(CORNER_TRAP, seat=1)
    assert format_refutation_report(review_human_wins(rival.learner), 3) == [
        "Your win may still work."
    ]
    rival.save(tmp_path / "rival.npz")
    rival = Agent.load(tmp_path / "rival.npz")
    rival.train(episodes=20_000)
    (win,) = wins = review_human_wins(rival.learner)
    assert (win.game, win.answer.opening, win.answer.was) == (2, [0, 4, 8], 2)
    assert win.answer.now in set(rival.best_moves([0, 4, 8])) <= EDGE_CELLS
    assert (
        "on move 4 it now takes the top edge, not the top right"
        in format_refutation_report(wins, 3)[1]
    )
    assert msgspec.json.decode(msgspec.json.encode(wins), type=list[ReviewedWin]) == wins


def test_find_refutation_rejects_other_block_of_fork():
    rival = Agent.create("tictactoe", seed=1, imagined_games=0)
    rival.learn_from(CORNER_TRAP, seat=1)
    assert 3 not in rival.best_moves(CORNER_TRAP[:5])
    assert find_refutation(rival.learner, GameState(create_tictactoe(), CORNER_TRAP)) is None


@pytest.mark.parametrize(
    ("refuted_count", "win_count", "expected"),
    [
        (9, 11, "9 of your 11 wins no longer work"),
        (1, 2, "1 of your 2 wins no longer works"),
        (0, 3, "It has no answer yet to your 3 wins"),
        (30, 30, "30 of your last 30 wins no longer work"),
        (0, 0, ""),
    ],
)
def test_refutation_summary_reports_counts(refuted_count, win_count, expected):
    assert (
        format_refutation_summary(
            [ReviewedWin(index, index < refuted_count or None, "") for index in range(win_count)]
        )
        == expected
    )


class FixedPreferenceLearner:
    """A stub learner that prefers `column` once column 0 holds three pieces."""

    def __init__(self, column):
        self.column = column

    def get_move_values(self, game):
        is_threatened = game.moves.count(0) == 3
        return {
            move: 0.5 + 0.3 * (is_threatened and move == self.column)
            for move in game.get_legal_actions()
        }

    def get_best_moves(self, game):
        return [max(values := self.get_move_values(game), key=values.get)]


@pytest.mark.parametrize(("column", "is_refuted"), [(0, True), (5, False)])
def test_find_refutation_rejects_move_that_loses_to_same_line(column, is_refuted):
    refutation = find_refutation(
        FixedPreferenceLearner(column), GameState(create_four_in_a_row(), [0, 1, 0, 2, 0, 6, 0])
    )
    assert (refutation and (refutation.was, refutation.now)) == ((6, 0) if is_refuted else None)


def test_training_replays_human_games_regardless_of_slicing():
    def train_and_count_visits(has_human_game, slice_count, compiled=True):
        rival = Agent.create("tictactoe", seed=1, imagined_games=0)
        if has_human_game:
            rival.learn_from(CORNER_TRAP, seat=1)
        for _ in range(slice_count):
            rival.learner.run(3000 // slice_count, NO_LIMIT, compiled=compiled)
        return rival.learner.arrays["visits"][rival.learner.get_row_indices()]

    fork_position = Agent.create("tictactoe").learner.position_table.get_position_index(
        CORNER_TRAP[:5]
    )
    assert train_and_count_visits(True, 1)[fork_position] > 5 * (
        1 + train_and_count_visits(False, 1)[fork_position]
    )
    assert (
        train_and_count_visits(True, 1).tolist()
        == train_and_count_visits(True, 1000, compiled=False).tolist()
    )


@pytest.mark.parametrize("move", [-1, 4, 9])
def test_load_rejects_illegal_game_in_replay_buffer(tmp_path, move):
    rival, path = Agent.create("tictactoe", seed=1), tmp_path / "rival.npz"
    rival.learn_from(CORNER_TRAP, seat=1)
    rival.save(path)
    members = dict(np.load(path))
    members["remembered_moves"][0, 2] = move
    np.savez(path, **members)
    with pytest.raises(CorruptSaveError, match="remembered"):
        Agent.load(path)


def test_find_refutation_rejects_tied_moves_on_large_board():
    learner = FixedPreferenceLearner(0)
    learner.get_best_moves = lambda _: [0, 5]
    lost_game = GameState(create_four_in_a_row(), [0, 1, 0, 2, 0, 6, 0])
    assert find_refutation(learner, lost_game) is None
