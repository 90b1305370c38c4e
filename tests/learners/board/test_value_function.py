"""Search on a game without a board, through the `ValueFunction` interface alone."""

import math
from typing import NamedTuple

import numpy as np
import pytest

from tuirl.learners.board.search.alpha_beta import create_search, run_iterative_deepening
from tuirl.learners.board.search.value_function import MASKED_LOGIT, MAX_LOGIT, WIN_LOGIT

MAX_TAKEN = 3


class SubtractionGame(NamedTuple):
    """Each move takes 1 to 3 counters, and all non-terminal positions have a logit of 0."""

    counts: np.ndarray
    """By ply, the number of counters that remain."""
    last_move_result: float
    """The result for the player who takes the last counter: 1, 0 or -1."""
    depth_cost_per_logit: float = 2.0

    @property
    def action_count(self):
        return MAX_TAKEN

    @property
    def max_game_length(self):
        return len(self.counts) - 1

    def reset(self):
        pass

    def apply_action(self, ply, action):
        self.counts[ply + 1] = self.counts[ply] - action - 1

    def undo_action(self, ply):
        pass

    def get_hash(self, ply):
        return 2 * self.counts[ply] + ply % 2 + 1

    def is_last_ply(self, ply):
        return False

    def evaluate_moves(self, ply, logits, prior_margin):
        count = self.counts[ply]
        logits[:] = MASKED_LOGIT
        if count == 0:
            return -self.last_move_result * (WIN_LOGIT - ply)
        logits[:count] = 0.0
        if count <= MAX_TAKEN:
            logits[count - 1] = self.last_move_result * (WIN_LOGIT - ply)
        return logits.max()

    def apply_policy(self, ply, logits):
        pass


def search_root_values(count, last_move_result):
    search = create_search(SubtractionGame(np.full(count + 1, count), last_move_result), 64)
    search_function = run_iterative_deepening(compiled=False)
    assert search_function(search, np.zeros(0, np.int64), 100_000, math.inf, True)
    return search.completed_root_values


@pytest.mark.parametrize(("last_move_result", "losing_remainder"), [(1, 0), (-1, 1)])
@pytest.mark.parametrize("count", range(5, 11))
def test_search_solves_subtraction_game(count, last_move_result, losing_remainder):
    values = search_root_values(count, last_move_result)
    if count % 4 == losing_remainder:
        assert values.max() < -MAX_LOGIT
    else:
        assert values.max() > MAX_LOGIT
        assert (count - values.argmax() - 1) % 4 == losing_remainder


def test_search_stops_at_drawn_terminal_positions():
    assert search_root_values(5, 0).tolist() == [0, 0, 0]
