"""Tests of users' games that are enumerated, and of the errors in a file of rules."""

import pickle
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest

from tuirl import Agent, Game, UsageError
from tuirl.environments.base import open_environment, resolve_environment
from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import GameState
from tuirl.solvers.games.minimax import MAX_PATH_COUNT, compute_opening_values, count_losing_lines

MATCHES_NAME = "matches@7f147d"
"""Saves depend on this digest."""
RESULT = "1.0 if state[0] == 0 else -1.0"
UPDATE = "state[0] -= action + 1"


def test_agent_learns_to_leave_multiples_of_four(write_matches):
    agent = Agent.create(write_matches(), seed=1)
    assert not agent.solved
    agent.learner.run(10**6, 1000, compiled=False)
    assert [agent.best_moves(moves) for moves in ([], [0], [2], [0, 2])] == [[1], [0], [2], [1]]


def test_first_move_in_small_game_does_not_import_numba(write_matches):
    code = f"import sys, tuirl; tuirl.Agent.create({write_matches()!r}).choose([])\n"
    subprocess.run([sys.executable, "-c", code + "assert 'numba' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("action_count = 3", "action_count: int = 3  # A comment."),
        ("np.array([10])", "[10]"),
        ("np.array([10])", "np.full(1, 10.0)"),
        ("np.array([10])", "np.array([10], np.uint8)"),
        (RESULT, "-1 if np.count_nonzero(state) else 1"),
        ("@staticmethod\n    def is_legal(", "def is_legal(self, "),
        ("@staticmethod\n    def is_legal(", "@classmethod\n    def is_legal(cls, "),
        ("@staticmethod\n    def is_legal(", "def is_legal("),
    ],
)
def test_equivalent_rules_are_the_same_game(write_matches, old, new):
    assert open_environment(write_matches(old, new)).name == MATCHES_NAME


def test_file_with_bom_and_crlf_is_the_same_game_as_its_class(write_matches):
    path = write_matches(encoding="utf-8-sig", newline="\r\n")
    environment = open_environment(path)
    assert environment == open_environment(runpy.run_path(path)["Matches"])
    assert environment.name == MATCHES_NAME


def test_pickled_agent_reloads_its_file(write_matches):
    data = pickle.dumps(Agent.create(write_matches()))
    write_matches()
    assert pickle.loads(data).choose([2, 2, 2]) == 0


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("action < state[0]", "action < <", "line 14: SyntaxError"),
        ("import tuirl", "import tuirl, absent", "line 2: ModuleNotFoundError"),
        ("def is_legal", "def legal", "line 4: Matches must define is_legal"),
        ("action_count = 3", "", "line 4: Matches must define action_count"),
        ("max_length = 10", "max_length = 0", "line 6: max_length must be a whole number"),
        ("max_length = 10", "max_length = 10; shape = 2, 2", "shape must be (rows, columns)"),
        ("(state, player):", "(state):", "line 21: get_result must be a method of (state, player)"),
        ("[10]", "[[10]]", "line 9: create_initial_state must give 1 to 10,000 integers"),
        ("[10]", "[-1]", "line 9: create_initial_state must give integers from 0 up, not -1"),
        ("state[0]\n", "state[action]\n", "line 14: IndexError: index 1 is out of bounds"),
        ("action < state[0]", "action + 3 < state[0]", "line 14: is_legal allows no legal action"),
        ("return action <", "state[0] += 1; return action <", "line 14: is_legal must not modify"),
        ("action < state[0]", "True", "line 18: apply_action makes an element of the state negat"),
        (UPDATE, "return state - 1", "line 18: apply_action must modify the state in place"),
        (UPDATE, "state[0] -= np.random.randint(1, action + 2)", "must depend only on the state"),
        (UPDATE, "pass", "line 22: get_result does not end the game within max_length = 10"),
        ("max_length = 10", "max_length = 9", "line 22: get_result does not end the game"),
        (RESULT, "-1 if state[0] else 2", "line 22: get_result must return 1, 0.5, 0 or -1, not 2"),
        (RESULT, "state[0] == 0", "line 22: get_result must return 1, 0.5, 0 or -1, not False"),
        (RESULT, "None", "line 22: get_result must return 1, 0.5, 0 or -1, not None"),
        (
            "\n\n    @",
            "\n    def format_action(action): return 'ab'[action]\n    @",
            "line 7: IndexError: string index out of range (action 2)",
        ),
        ("(tuirl.Game)", "", "must define one subclass of tuirl.Game, not 0"),
        ("\nclass", "class Other(tuirl.Game): pass\nclass", "Other on line 3, Matches on line 4"),
        (
            "\n\n    @",
            "\n    def list_legal_actions(state, player, actions): actions[0] = 0; return 1\n    @",
            "line 7: list_legal_actions disagrees with is_legal about action 1",
        ),
    ],
)
def test_faulty_rules_are_reported_in_one_line(write_matches, old, new, expected):
    with pytest.raises(UsageError, match=rf"\Amatches\.py.*{re.escape(expected)}.*\Z"):
        open_environment(write_matches(old, new))


def test_infinite_loop_is_reported_with_its_line(write_matches, monkeypatch):
    monkeypatch.setattr("tuirl.environments.board.user.survey.CALL_TIMEOUT_SECONDS", 0.1)
    with pytest.raises(UsageError, match="line 18: the call timed out"):
        open_environment(write_matches(UPDATE, "while True: pass"))


def test_value_of_state_depends_on_player_in_asymmetric_game(write_matches):
    # Only player 0 may take three matches.
    path = write_matches("action < state[0]", "action < min(state[0], 3 - player)")
    agent = Agent.create(path, seed=1)
    agent.learner.run(10**6, 1000, compiled=False)
    assert GameState(agent.world, [0]).get_legal_actions() == [0, 1]
    assert agent.best_moves([2, 1, 0, 0]) == [2]


class OptionalPass(Game):
    """Action 1 passes, and any other loses."""

    action_count, max_length = 4, 12

    def create_initial_state(self):
        return [1]

    def is_legal(self, state, player, action):
        return True

    def apply_action(self, state, player, action):
        state[0] = action == 1

    def get_result(self, state, player):
        return -1 if state[0] else 0


def test_repeating_game_is_drawn_at_max_length():
    environment = open_environment(OptionalPass)
    assert compute_opening_values(environment) == {0: 0, 1: 0.5, 2: 0, 3: 0}
    assert GameState(environment, [1] * 12).get_score(0) == 0.5


class LongOptionalPass(OptionalPass):
    """Any action but 0 passes. There are 9**700 games, which exceeds the range of a float."""

    action_count, max_length = 10, 700

    def apply_action(self, state, player, action):
        state[0] = action > 0


def test_count_of_losing_lines_saturates_instead_of_overflowing():
    environment = open_environment(LongOptionalPass)
    legal_mask = enumerate_positions(environment).legal_mask
    assert count_losing_lines(environment, legal_mask, 0) == int(MAX_PATH_COUNT)


class Detour(Game):
    """Player 0 wins at once with action 0, and after 41 plies with 1. Action 2 is a mistake.

    After the mistake, player 1 wins with action 0 and loses with any other.
    """

    action_count, max_length = 3, 43

    def create_initial_state(self):
        return [0, 0]  # The first action, and the ply.

    def is_legal(self, state, player, action):
        return True

    def apply_action(self, state, player, action):
        if state[1] == 0:
            state[0] = action
        elif state[0] == 2 and action:
            state[0] = 0
        state[1] += 1

    def get_result(self, state, player):
        if state[0] == 0 or state[1] == 41:
            return 1 - player
        return 1 if state[0] == state[1] == 2 else -1


def test_few_avoidable_losses_are_counted_beside_many_forced_ones():
    environment = open_environment(Detour)
    legal_mask = enumerate_positions(environment).legal_mask
    counts = [count_losing_lines(environment, legal_mask, 1, moves) for moves in ([], [1], [2])]
    assert counts == [2, 0, 2]


class TicTacToe(Game):
    shape, action_count, max_length = (3, 3), 9, 9
    LINES = resolve_environment("tictactoe").lines.tolist()

    def create_initial_state(self):
        return np.zeros(9)

    def is_legal(self, state, player, action):
        return state[action] == 0

    def apply_action(self, state, player, action):
        state[action] = player + 1

    def get_result(self, state, player):
        cells = state.tolist()
        if any(cells[a] == cells[b] == cells[c] == player + 1 for a, b, c in self.LINES):
            return 1
        return 0.5 if all(cells) else -1


def test_tictactoe_has_published_position_counts():
    table = enumerate_positions(open_environment(TicTacToe))
    assert (len(table.states), len(set(table.canonical_ids))) == (5478, 765)
