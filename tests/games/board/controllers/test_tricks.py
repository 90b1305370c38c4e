import pytest

from tuirl.environments.board.k_in_a_row import create_four_in_a_row, create_tictactoe
from tuirl.environments.board.nim import Nim
from tuirl.environments.board.two_player import GameState
from tuirl.games.board.controllers.tricks import classify_win, find_forced_win_ply, list_tricks

TICTACTOE_TRICK_GAMES = {
    "Along the wall": [0, 3, 1, 8, 2],
    "Down the middle": [3, 0, 4, 8, 5],
    "Long diagonal": [0, 1, 4, 5, 8],
    "Bluff": [0, 3, 1, 4, 8, 7, 2],
    "Corner trap": [0, 4, 8, 2, 6, 3, 7],
    "Triangle fork": [0, 1, 4, 8, 6, 3, 2],
    "Wedge fork": [4, 1, 0, 8, 3, 5, 6],
    "Windmill fork": [1, 0, 3, 2, 4, 5, 7],
    "Hook fork": [8, 7, 1, 5, 0, 6, 4],
    "Arrowhead fork": [5, 4, 1, 7, 2, 6, 0],
    "Counter-fork": [2, 0, 7, 3, 6, 8, 4],
}
NIM_TRICK_GAMES = {
    "Clean sweep": [6, 2, 11],
    "Last pair": [10, 6, 1, 0, 7],
    "Mirror": [11, 3, 2, 5],
    "Staircase": [10, 4, 2, 3, 7, 3],
    "Never in doubt": [1, 5, 11, 3, 0],
}


@pytest.mark.parametrize(
    ("environment", "games"),
    [(create_tictactoe(), TICTACTOE_TRICK_GAMES), (Nim(), NIM_TRICK_GAMES)],
)
def test_classify_win_finds_every_trick_under_all_symmetries(environment, games):
    assert [trick.name for trick in list_tricks(environment)] == list(games)
    for name, moves in games.items():
        assert classify_win(GameState(environment, moves)).name == name
        for permutation in environment.symmetries if environment == create_tictactoe() else ():
            assert classify_win(GameState(environment, permutation[moves])).name == name


def test_find_forced_win_ply_detects_corner_trap_after_second_corner():
    assert (
        find_forced_win_ply(GameState(create_tictactoe(), TICTACTOE_TRICK_GAMES["Corner trap"]))
        == 4
    )


def test_classify_win_returns_none_on_large_board():
    assert classify_win(GameState(create_four_in_a_row(), [0, 1, 0, 1, 0, 1, 0])) is None
