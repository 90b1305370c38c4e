"""Tests of users' games that are compiled."""

from pathlib import Path

import numpy as np
import pytest

from tuirl import Game, TuirlError, UsageError
from tuirl.environments.base import open_environment
from tuirl.environments.board.two_player import GameState
from tuirl.environments.board.user import survey
from tuirl.evaluation.uct_ladder import UctLadder

ROOT = Path(__file__).parents[4]
OTHELLO_PATH = ROOT / "examples" / "othello.py"


def test_othello_has_published_move_counts():
    othello, counts = open_environment(OTHELLO_PATH), []
    states = othello.initial_state[None]
    for ply in range(6):
        masks = othello.get_legal_action_mask(states).T
        states = np.concatenate(
            [othello.apply_action(states[mask], move, ply % 2) for move, mask in enumerate(masks)]
        )
        counts.append(len(states))
    assert counts == [4, 12, 56, 244, 1396, 8200]


def test_othello_has_pinned_digest_and_four_symmetries():
    othello = open_environment(OTHELLO_PATH)
    assert (othello.name, othello.family) == ("othello@b3b2d7", "large game")
    assert othello.rules.feature_sizes.tolist() == [5] * 64 + [4]
    # The four opening moves are equivalent, and a pass stays a pass.
    assert sorted(othello.rules.action_symmetries[:, 19]) == GameState(othello).get_legal_actions()
    assert set(othello.rules.action_symmetries[:, 64]) == {64}


def test_manual_shows_othello_file_of_at_most_80_lines():
    source = OTHELLO_PATH.read_text("utf-8")
    assert source in (ROOT / "docs" / "reference" / "own-games.md").read_text("utf-8")
    assert len(source.splitlines()) <= 80


SIZE = 5
FORWARD_STEPS = {0: 1, 1: -1}
TARGET_COLUMNS = [[c for c in range(SIZE) if abs(c - column) <= 1] for column in range(SIZE)]
FAULT_INDEX, INDEX_FAULT, LOOP_FAULT = SIZE * SIZE, 1, 2
"""The state element that makes `apply_action` fail, which no game sets, and two of its values."""


class Breakthrough(Game):
    """Uses many features of Python that numba lacks. An action is a cell and a target column."""

    shape: tuple[int, int] = (SIZE, SIZE)
    action_count: int = SIZE**3
    max_length: int = 80
    feature_sizes = (11, 11)

    @staticmethod
    def create_initial_state():
        return [1] * 10 + [0] * 5 + [2] * 10 + [0]

    @staticmethod
    def get_target(player, action, size=SIZE):
        return (action // size**2 + FORWARD_STEPS[player]) * size + action % size

    @staticmethod
    def is_legal(state, player, action):
        cell, column = divmod(action, SIZE)
        if state[cell] != player + 1 or column not in TARGET_COLUMNS[cell % SIZE]:
            return False
        piece = state[Breakthrough.get_target(player, action)]
        return piece == 0 or (piece == 2 - player and column != cell % SIZE)

    @classmethod
    def apply_action(cls, state, player, action):
        state[action // SIZE], state[cls.get_target(player, action)] = 0, player + 1
        if state[FAULT_INDEX] == INDEX_FAULT:
            state[100] = 0
        while state[FAULT_INDEX] == LOOP_FAULT:
            pass

    def get_result(self, state, player):
        goal_row = state[:FAULT_INDEX].reshape(self.shape)[0 if player else SIZE - 1]
        if any(piece == player + 1 for piece in goal_row):
            return float(goal_row.astype(bool).any())
        actions = reversed(range(self.action_count))
        return 1.0 if all(not self.is_legal(state, 1 - player, a) for a in actions) else -1

    @staticmethod
    def write_features(state, player, features):
        for index, piece in enumerate((player + 1, 2 - player)):
            features[index] = sum(1 for cell in range(FAULT_INDEX) if state[cell] == piece)


@pytest.fixture(scope="module")
def breakthrough():
    return open_environment(Breakthrough)


def test_compiled_rules_match_the_class(breakthrough):
    rng, python_rules = np.random.default_rng(0), Breakthrough()
    assert breakthrough.rules.is_native
    for _ in range(5):
        game, state = GameState(breakthrough), np.array(Breakthrough.create_initial_state())
        while not game.is_terminal:
            player, features = game.current_player, np.zeros(2, np.int16)
            expected = [a for a in range(SIZE**3) if python_rules.is_legal(state, player, a)]
            assert game.get_legal_actions() == expected
            game.apply_action(rng.choice(expected))
            python_rules.apply_action(state, player, game.moves[-1])
            assert game.state[:-1].tolist() == state.tolist()
            assert game.is_terminal == (python_rules.get_result(state, player) == 1)
            breakthrough.rules.write_features(game.state, 1, features)
            assert features.tolist() == [(state == 2).sum(), (state == 1).sum()]


def test_slow_rules_play_fewer_rated_games(breakthrough, monkeypatch):
    # Listing runs at least three lines of `is_legal` for each action.
    assert breakthrough.native_lines_per_move > 3 * SIZE**3
    baselines = UctLadder(breakthrough).baselines
    monkeypatch.setattr(type(breakthrough), "native_lines_per_move", 1e6)
    assert UctLadder(breakthrough).baselines[-1].game_count < baselines[-1].game_count / 10


def test_only_the_mirror_image_is_detected_as_a_symmetry(breakthrough):
    _, mirror = breakthrough.rules.action_symmetries
    assert mirror[5 * SIZE + 1] == 9 * SIZE + 3


@pytest.mark.parametrize(
    ("fault", "statement", "cause"),
    [
        (INDEX_FAULT, "state[100] = 0", "IndexError"),
        (LOOP_FAULT, "== LOOP_FAULT:", "the call timed"),
    ],
)
def test_fault_inside_kernel_is_reported_with_its_line(
    breakthrough, monkeypatch, fault, statement, cause
):
    monkeypatch.setattr("tuirl.environments.board.user.interpreter.CALL_TIMEOUT_SECONDS", 0.1)
    lines = Path(__file__).read_text("utf-8").splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.endswith(statement))
    states = np.array([breakthrough.initial_state] * 2)
    states[1, FAULT_INDEX] = fault
    with pytest.raises(
        TuirlError, match=rf"\Atest_large_games.py, line ({line}|{line + 1}): {cause}"
    ):
        breakthrough.apply_action(states, 5 * SIZE, 0)


def test_large_game_that_cannot_be_compiled_is_reported_with_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "QUICK_ENUMERATION_SECONDS", 0.01)
    source = OTHELLO_PATH.read_text("utf-8")
    statement = "disc = state[8 * row + column]"
    (tmp_path / "slow.py").write_text(source.replace(statement, f"{statement}.tolist()"))
    line = source[: source.index(statement)].count("\n") + 1
    with pytest.raises(UsageError, match=rf"\Aslow.py, line {line}: cannot compile.*tolist.*\Z"):
        open_environment(tmp_path / "slow.py")
