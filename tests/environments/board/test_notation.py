from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl.environments.base import resolve_environment
from tuirl.environments.board.notation import Notation
from tuirl.environments.board.two_player import GameState
from tuirl.errors import UsageError
from tuirl.gameplay.shared_games import format_shared_line, read_shared_game

WORLDS = ["tictactoe", "nim", "four-in-a-row", "gomoku:15x15", "tictactoe:5x5:4", "ultimate"]


def parse_moves(world, text):
    return Notation(resolve_environment(world)).parse_game(text).game.moves


@pytest.mark.parametrize(
    "text",
    [
        "b2 a3 c1",
        " B2,A3 ;\nc1. ",
        "“b2 a3 c1”",
        "'b2', 'a3', 'c1'",
        "1. b2 a3 2. c1",
        "1.b2 2.a3 3.c1",
        "1. b2 2. a3 3. c1 4.",
        "1) b2 1... a3 2: c1 1-0",
        "1 b2 a3 2 c1",
        "b2a3c1",
        "b2-a3-c1",
        "│ b2 a3 │\n│ c1 │",
        "centre, the top left, Bottom Right",
        "4 0 8",
        "4, 0, 8.",
        "[4, 0, 8]",
        "(4, 0, 8)",
        '"4,0,8"',
        "1. 4 0 2. 8",
        "b2 0 c1",
    ],
)
def test_parse_game_accepts_typed_variants(text):
    assert parse_moves("tictactoe", text) == [4, 0, 8]


@pytest.mark.parametrize(
    ("world", "text", "expected_moves"),
    [
        ("nim", "a3 C1, 2 from B", [2, 7, 4]),
        ("nim", "1 from A, 1 from B", [0, 3]),
        ("four-in-a-row", "ddc column G", [3, 3, 2, 6]),
        ("gomoku:15x15", "h8a15o1", [112, 0, 224]),
        ("ultimate", "e5 d6 a9", [40, 36, 0]),
        ("ultimate", "40 36 0", [40, 36, 0]),
    ],
)
def test_parse_game_reads_each_game(world, text, expected_moves):
    assert parse_moves(world, text) == expected_moves


@pytest.mark.parametrize(
    ("world", "text", "expected_message"),
    [
        ("tictactoe", "b2 B2", "move 2, 'B2', is taken"),
        ("tictactoe", "4 4", "move 2, '4', the index of the centre, is taken"),
        ("tictactoe", "b2 z9", "move 2, 'z9', is unknown"),
        ("tictactoe", "5 9", "move 2, '9', is out of range: a number is a move index from 0"),
        ("tictactoe", "1:", "move 1, '1:', is unknown"),
        ("tictactoe", "-1", "move 1, '-1', is out of range"),
        ("tictactoe", "4.0", "move 1 is numbered 4"),
        ("tictactoe", "1. b2 a1 4. c3", "move 3 is numbered 4"),
        ("tictactoe", "0 3 1 4 2 c2", "move 6, 'c2', comes after the end"),
        ("tictactoe", " '' ", "no moves"),
        ("four-in-a-row", "aaaaaaa", "move 7, 'a', is a full column"),
        ("four-in-a-row", "4453", "move 1, '4453', is out of range"),
        ("ultimate", "e5 a9", "move 2, 'a9', is outside the board that .*, d4 to f6"),
        ("ultimate", "40 40", "move 2, '40', the index of e5, is taken"),
        ("ultimate", "36 4 37 13 38 22 39", "move 7, '39', the index of d5, is in a closed board"),
        ("nim", "A2 A2", "move 2, 'A2', is 2 from A, which has fewer"),
    ],
)
def test_parse_game_names_bad_move_and_cause(world, text, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        parse_moves(world, text)


@pytest.mark.parametrize(
    ("names", "expected_text", "typed_text", "expected_moves"),
    [
        ("1,2,3", "1 3", "1 2", [0, 1]),
        ("1,2,3", "1 3", "[1, 2]", [1, 2]),
        ("take 1,take 2,take 3", "take-1 take-3", "Take 2, take-1 2", [1, 0, 2]),
        ("a,A,b", "0 2", "1 b", [2]),
        ("$x,y,z", "0 2", "1 0", [1, 0]),
    ],
)
def test_notation_handles_custom_move_names(names, expected_text, typed_text, expected_moves):
    board = resolve_environment("four-in-a-row")
    move_names = [*names.split(","), *"defg"]

    @dataclass(frozen=True)
    class RenamedBoard(type(board)):
        def format_move(self, move):
            return move_names[move]

        format_short_move = format_move

    notation = Notation(RenamedBoard("renamed", 7, 6, 4, has_gravity=True))
    assert notation.format_moves([0, 2]) == expected_text
    assert notation.parse_game(typed_text).game.moves == expected_moves


@given(st.sampled_from(WORLDS), st.integers(1, 60), st.randoms(use_true_random=True))
def test_shared_line_round_trips(world, ply_count, rng):
    game = GameState(resolve_environment(world))
    while len(game.moves) < ply_count and not game.is_terminal:
        game.apply_action(rng.choice(game.get_legal_actions()))
    request = read_shared_game(f"look: `{format_shared_line(game)}` your turn!", None)
    assert request.environment == game.environment
    assert request.setup["moves" if game.is_terminal else "opening"] == game.moves


@given(st.sampled_from(WORLDS), st.text("ab12349 .,:)-[]\"'\n…²٣", max_size=12))
def test_read_shared_game_raises_only_usage_errors(world, text):
    try:
        request = read_shared_game(text, resolve_environment(world))
    except UsageError as error:
        message = str(error)
    else:
        message = request.mode
    assert len(message.splitlines()) == 1
