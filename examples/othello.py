"""Othello. Play it with: tuirl play othello.py"""

import numpy as np

import tuirl

PASS = 64
DIRECTIONS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


def count_flips(state, player, cell, row_step, column_step):
    """Return how many discs `player` flips in one direction by playing in `cell`."""
    row, column, count = cell // 8 + row_step, cell % 8 + column_step, 0
    while 0 <= row < 8 and 0 <= column < 8:
        disc = state[8 * row + column]
        if disc != 2 - player:
            return count if disc == player + 1 else 0
        row, column, count = row + row_step, column + column_step, count + 1
    return 0


def can_place(state, player, cell):
    return state[cell] == 0 and any(
        count_flips(state, player, cell, row_step, column_step)
        for row_step, column_step in DIRECTIONS
    )


def can_move(state, player):
    return any(can_place(state, player, cell) for cell in range(64))


class Othello(tuirl.Game):
    """Enclose a line of the other colour to flip it. Whoever has more discs at the end wins."""

    shape = (8, 8)
    action_count = 65  # A cell, counted in rows from the top left, or PASS.
    max_length = 120  # 60 discs, and at most one pass before each.

    @staticmethod
    def create_initial_state():
        state = np.zeros(64, np.int64)
        state[[28, 35]], state[[27, 36]] = 1, 2
        return state

    @staticmethod
    def is_legal(state, player, action):
        if action == PASS:
            return not can_move(state, player)
        return can_place(state, player, action)

    @staticmethod
    def apply_action(state, player, action):
        if action == PASS:
            return
        for row_step, column_step in DIRECTIONS:
            for distance in range(count_flips(state, player, action, row_step, column_step)):
                state[action + (distance + 1) * (8 * row_step + column_step)] = player + 1
        state[action] = player + 1

    @staticmethod
    def get_result(state, player):
        if can_move(state, 1 - player) or can_move(state, player):
            return -1
        lead = np.count_nonzero(state == player + 1) - np.count_nonzero(state == 2 - player)
        return 1 if lead > 0 else 0.5 if lead == 0 else 0
