"""Small games that no built-in game resembles. Each is enumerated without compilation."""

from functools import cache
from random import Random

import numpy as np

import tuirl
from tuirl.environments.base import open_environment
from tuirl.environments.board.two_player import GameState

PASS = 12


def list_flips(state, player, cell):
    flips = []
    for row_step, column_step in [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1)]:
        row, column, run = cell // 4 + row_step, cell % 4 + column_step, []
        while 0 <= row < 3 and 0 <= column < 4 and state[4 * row + column] == 2 - player:
            run.append(4 * row + column)
            row, column = row + row_step, column + column_step
        if 0 <= row < 3 and 0 <= column < 4 and state[4 * row + column] == 1 + player:
            flips += run
    return flips


def list_placements(state, player):
    return [cell for cell in range(12) if not state[cell] and list_flips(state, player, cell)]


class Reversi(tuirl.Game):
    """Othello on 3 rows of 4 cells."""

    action_count, max_length, shape = 13, 16, (3, 4)

    @staticmethod
    def create_initial_state():
        return np.array([0, 0, 0, 0, 0, 2, 1, 0, 0, 1, 2, 0])

    @staticmethod
    def is_legal(state, player, action):
        if action == PASS:
            return not list_placements(state, player)
        return not state[action] and bool(list_flips(state, player, action))

    @staticmethod
    def apply_action(state, player, action):
        if action != PASS:
            state[[action, *list_flips(state, player, action)]] = player + 1

    @staticmethod
    def get_result(state, player):
        if list_placements(state, 0) or list_placements(state, 1):
            return -1.0
        return (1 + np.sign((state == player + 1).sum() - (state == 2 - player).sum())) / 2


def is_pawn_move(state, player, action):
    source, target = divmod(action, 9)
    distance = abs(target % 3 - source % 3)
    is_forward = target // 3 - source // 3 == 2 * player - 1
    expected_target = (0, 2 - player, -1)[distance]
    return state[source] == player + 1 and is_forward and state[target] == expected_target


class Hexapawn(tuirl.Game):
    """An action is 9 × source + target."""

    action_count, max_length, shape = 81, 8, (3, 3)

    @staticmethod
    def create_initial_state():
        return np.array([2, 2, 2, 0, 0, 0, 1, 1, 1])

    @staticmethod
    def is_legal(state, player, action):
        return is_pawn_move(state, player, action)

    @staticmethod
    def apply_action(state, player, action):
        state[action // 9], state[action % 9] = 0, player + 1

    @staticmethod
    def get_result(state, player):
        has_arrived = player + 1 in state[6 * player : 6 * player + 3]
        can_reply = any(is_pawn_move(state, 1 - player, action) for action in range(81))
        return 1.0 if has_arrived or not can_reply else -1.0


class Stamps(tuirl.Game):
    """Action 2 × cell + n fills the cell with a piece of player n. Actions 8 and 9 skip a turn."""

    action_count, max_length, shape = 10, 3, (2, 2)

    @staticmethod
    def create_initial_state():
        return np.zeros(5, np.int64)

    @staticmethod
    def is_legal(state, player, action):
        return action >= 8 or not state[action // 2]

    @staticmethod
    def apply_action(state, player, action):
        state[4] += 1
        if action < 8:
            state[action // 2] = 1 + action % 2

    @staticmethod
    def get_result(state, player):
        return 0.5 if state[4] == 3 else -1.0


class Matches(tuirl.Game):
    """Take one to three matches. Taking the last one loses."""

    action_count, max_length = 3, 10

    @staticmethod
    def create_initial_state():
        return np.array([10])

    @staticmethod
    def is_legal(state, player, action):
        return action < state[0]

    @staticmethod
    def apply_action(state, player, action):
        state[0] -= action + 1

    @staticmethod
    def get_result(state, player):
        return 0.0 if state[0] == 0 else -1.0


load_game = cache(open_environment)


def play_random_games(game_class, game_count):
    rng = Random(1)
    for _ in range(game_count):
        game = GameState(load_game(game_class))
        while not game.is_terminal:
            game.apply_action(rng.choice(game.get_legal_actions()))
        yield game
