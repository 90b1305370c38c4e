"""Any legal move of any game can be seen and chosen, with the keys and with the mouse."""

from itertools import product

import numpy as np
import pytest

from tests.games.board.any_game.sample_games import (
    PASS,
    Hexapawn,
    Matches,
    Reversi,
    Stamps,
    load_game,
    play_random_games,
)
from tuirl.environments.board.two_player import GameState
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.views.move_input import DIRECTION_OFFSETS
from tuirl.games.board.views.renderer import create_renderer

GAME_CLASSES = [Reversi, Hexapawn, Stamps, Matches]
CANVAS_SIZE = (42, 18)


def render_rows(game, size=CANVAS_SIZE, **fields):
    buffer = create_renderer(game.environment).draw_board(BoardViewModel(game, **fields), *size)
    return ["".join(text for text, _ in line) for line in buffer.to_lines()]


def list_playable_moves(game, list_cursors):
    """Return the moves that some sequence of confirmed cursors plays."""
    moves, pending_sequences = set(), [[]]
    for sequence in pending_sequences:
        renderer = create_renderer(game.environment)
        cursor = renderer.move_cursor(game, renderer.get_initial_cursor(), 0, 0)
        for cursor in sequence:
            renderer.confirm_move(game, cursor)
        for next_cursor in list_cursors(renderer, game, cursor):
            trial = create_renderer(game.environment)
            if [trial.confirm_move(game, move) for move in (*sequence, next_cursor)][-1]:
                moves.add(next_cursor)
            elif not sequence:
                pending_sequences.append([next_cursor])
    return sorted(moves)


def list_key_cursors(renderer, game, cursor):
    cursors = [cursor]
    for origin in cursors:
        offsets = DIRECTION_OFFSETS.values()
        cursors += {renderer.move_cursor(game, origin, *offset) for offset in offsets} - {*cursors}
    return cursors


def list_mouse_cursors(renderer, game, cursor):
    buffer = renderer.draw_board(BoardViewModel(game, cursor=cursor), *CANVAS_SIZE)
    return {buffer.get_move_at(x, y) for x, y in np.ndindex(CANVAS_SIZE)} - {None}


@pytest.mark.parametrize("list_cursors", [list_key_cursors, list_mouse_cursors])
@pytest.mark.parametrize("game_class", GAME_CLASSES)
def test_input_reaches_exactly_the_legal_moves(game_class, list_cursors):
    for finished_game in play_random_games(game_class, 3):
        for game in finished_game.get_state_history()[:-1]:
            assert list_playable_moves(game, list_cursors) == game.get_legal_actions()


@pytest.mark.parametrize("game_class", GAME_CLASSES)
def test_board_fits_any_canvas(game_class):
    (finished_game,) = play_random_games(game_class, 1)
    for game, size in product(finished_game.get_state_history(), [(1, 1), (9, 4), (84, 34)]):
        moves = game.get_legal_actions()
        fields = {"cursor": max(moves, default=None), "values": dict.fromkeys(moves, 0.5)}
        assert [*map(len, render_rows(game, size, **fields))] == [size[0]] * size[1]


def test_board_marks_last_move_flipped_piece_and_legal_moves():
    rows = render_rows(GameState(load_game(Reversi), [4]), (22, 5), cursor=0)
    assert [row[:-4].split() for row in rows[:4]] == [
        ["3", "[+]", "·", "+", "·"],
        ["2", "(●)", "●'", "●", "·"],
        ["1", "+", "●", "○", "·"],
        [*"abcd"],
    ]


@pytest.mark.parametrize(
    ("game_class", "expected_names"),
    [
        (Reversi, {0: "a3", 11: "d1", PASS: "pass"}),
        (Hexapawn, {9 * 6 + 3: "a1-a2", 9 * 2 + 4: "c3-b2"}),
        (Stamps, {0: "a2 option 1", 7: "b1 option 2", 8: "action 8"}),
    ],
)
def test_actions_are_named_by_their_cells(game_class, expected_names):
    format_move = load_game(game_class).format_move
    assert {move: format_move(move) for move in expected_names} == expected_names


async def test_enter_plays_a_forced_pass(run_app, get_screen_text):
    game = next(game for game in play_random_games(Reversi, 20) if PASS in game.moves)
    opening = game.moves[: game.moves.index(PASS)]
    setup = {"opening": opening, "seat": len(opening) % 2}
    async with run_app(game.environment, setup=setup) as pilot:
        assert "You have no move. ⏎ passes." in get_screen_text(pilot)
        assert "[ pass ]" in get_screen_text(pilot)
        await pilot.press("enter")
        assert pilot.app.screen.controller.game.moves[len(opening)] == PASS


async def test_piece_is_selected_before_its_destination(run_app, get_screen_text):
    async with run_app(load_game(Hexapawn)) as pilot:
        game = pilot.app.screen.controller.game
        await pilot.press("enter")
        assert "Now finish the move" in get_screen_text(pilot)
        await pilot.press("escape", "right", "enter")
        assert game.moves == []
        await pilot.press("enter")
        assert game.moves[0] == 9 * 8 + 5


def test_state_after_the_cells_is_shown_above_the_board():
    game = GameState(load_game(Stamps), [8, 0])
    assert "state 2" in [row.strip() for row in render_rows(game)]
    assert game.environment.format_diagram(game.state, {})[-1] == "state 2"
    assert "state" not in "".join(render_rows(GameState(load_game(Reversi))))


async def test_docstring_is_shown_verbatim_in_the_panel_and_the_help(run_app, get_screen_text):
    class Markup(Matches):
        """Take [b]1*2*3[/b] <matches>.

        The last match loses.
        """

        def create_initial_state(self):
            return [7]

    async with run_app(load_game(Markup)) as pilot:
        assert "Take [b]1*2*3[/b] <matches>." in get_screen_text(pilot)
        assert "The last match loses." not in get_screen_text(pilot)
        await pilot.press("?")
        await pilot.pause()
        assert "Take [b]1*2*3[/b] <matches>." in get_screen_text(pilot)
        assert "The last match loses." in get_screen_text(pilot)
