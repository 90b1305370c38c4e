import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl.environments.base import resolve_environment
from tuirl.environments.board.k_in_a_row import Board, create_four_in_a_row, create_tictactoe
from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import GameState
from tuirl.errors import UsageError


def test_tictactoe_position_and_game_counts_match_known_values():
    table = enumerate_positions(create_tictactoe())
    game_counts = table.is_terminal.astype(int)
    for position in reversed(np.flatnonzero(~table.is_terminal)):
        game_counts[position] = game_counts[
            table.next_positions[position][table.legal_mask[position]]
        ].sum()
    assert (len(table.is_terminal), len(set(table.canonical_ids)), game_counts[0]) == (
        5478,
        765,
        255_168,
    )


@given(st.permutations(range(9)))
def test_position_table_matches_game_state(move_order):
    game, table = GameState(create_tictactoe()), enumerate_positions(create_tictactoe())
    for move in itertools.takewhile(lambda _: not game.is_terminal, move_order):
        game.apply_action(move)
        position = table.get_trajectory(game.moves)[-1]
        assert table.states[position].tolist() == game.state.tolist()
        assert (table.is_terminal[position], table.results[position] == 1) == (
            game.is_terminal,
            game.winner is not None,
        )


@given(st.integers(3, 7), st.integers(3, 7), st.integers(3, 5), st.booleans(), st.randoms())
def test_winner_is_set_exactly_when_line_is_complete(width, height, line_length, has_gravity, rng):
    game = GameState(
        Board(
            "any", width, height, line_length := min(line_length, max(width, height)), has_gravity
        )
    )
    while not game.is_terminal:
        game.apply_action(rng.choice(game.get_legal_actions()))
        grid = game.state.reshape(height, width)
        diagonals = [view.diagonal(k) for view in (grid, grid[::-1]) for k in range(-height, width)]
        text = " ".join("".join(map(str, cells)) for cells in [*grid, *grid.T, *diagonals])
        assert [
            player_index for player_index in (0, 1) if str(player_index + 1) * line_length in text
        ] == ([] if game.winner is None else [game.winner])


def test_gravity_places_piece_in_lowest_empty_cell():
    assert np.flatnonzero(GameState(create_four_in_a_row(), [3, 3, 0]).state).tolist() == [
        31,
        35,
        38,
    ]


@pytest.mark.parametrize(
    ("board", "moves", "expected_message"),
    [
        (create_tictactoe(), [4, 4], "taken"),
        (create_tictactoe(), [9], "from 0 to 8"),
        (create_tictactoe(), [-1], "from 0 to 8"),
        (create_tictactoe(), [0, 3, 1, 4, 2, 5], "after the end"),
        (create_four_in_a_row(), [0] * 7, "full column"),
    ],
)
def test_game_state_rejects_illegal_move(board, moves, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        GameState(board, moves)


@pytest.mark.parametrize("name", ["tictactoe:16x3:3", "tictactoe:2x2:2", "tictactoe:4x4:5"])
def test_board_rejects_out_of_range_dimensions(name):
    with pytest.raises(UsageError, match="must be from 3"):
        resolve_environment(name)


def test_positions_are_ordered_by_ply_and_state_code():
    table = enumerate_positions(create_tictactoe())
    keys = [(np.count_nonzero(state), state @ 3 ** np.arange(9)) for state in table.states]
    assert keys == sorted(keys)
    assert table.state_ids.tolist() == list(range(5478))


def test_enumerate_positions_rejects_large_board():
    with pytest.raises(UsageError, match="positions to list"):
        enumerate_positions(create_four_in_a_row())


@pytest.mark.parametrize(
    ("environment_name", "move", "expected"),
    [
        ("gomoku:15x15", 112, "h8"),
        ("gomoku:15x15", 14, "o15"),
        ("gomoku", 72, "a1"),
        ("tictactoe:6x4:4", 7, "b3"),
        ("four-in-a-row", 2, "column c"),
        ("tictactoe", 0, "the top left"),
    ],
)
def test_format_move_uses_board_notation(environment_name, move, expected):
    assert resolve_environment(environment_name).format_move(move) == expected
