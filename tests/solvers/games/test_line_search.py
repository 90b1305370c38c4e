import numpy as np
import pytest

from tuirl.environments.base import resolve_environment
from tuirl.solvers.games.line_search import COMPLETE_LINE_VALUE, find_best_cells


def search_best_move(environment_name, moves, depth):
    board = resolve_environment(environment_name)
    played_cells = np.array([board.get_played_cells(moves)])
    cells, values = find_best_cells(board, played_cells, depth, np.random.default_rng(0))
    return cells[0] % board.action_count, values[0]


@pytest.mark.parametrize("depth", [1, 4])
def test_line_search_prefers_win_to_block(depth):
    assert search_best_move("four-in-a-row", [0, 6, 0, 6, 0], depth)[0] == 0
    assert search_best_move("four-in-a-row", [0, 6, 0, 6, 0, 6], depth)[0] == 0
    assert search_best_move("four-in-a-row", [0, 6, 0, 6, 0, 6, 1], depth)[0] == 6


def test_line_search_finds_double_three_win_only_at_sufficient_depth():
    moves = [38, 0, 39, 8, 22, 72, 31, 80]
    move, value = search_best_move("gomoku", moves, 4)
    assert search_best_move("gomoku", moves, 1)[1] < COMPLETE_LINE_VALUE < value
    assert search_best_move("gomoku", [*moves, move], 4)[1] < -COMPLETE_LINE_VALUE
