import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl.environments.board.k_in_a_row import (
    Board,
    create_four_in_a_row,
    create_gomoku,
    create_sized_gomoku,
    create_tictactoe,
)
from tuirl.environments.board.nim import Nim
from tuirl.environments.board.two_player import GameState
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.views.renderer import create_renderer

SIDE_LENGTHS = st.integers(3, 15)
ENVIRONMENTS = (
    st.just(Nim())
    | st.just(create_tictactoe())
    | st.builds(Board, st.just("any"), SIDE_LENGTHS, SIDE_LENGTHS, st.just(3))
)
CANVAS_SIZES = [(42, 18), (84, 34)]
"""The canvas sizes in terminals of 80x24 and 140x40."""


def draw_view_model(view_model, size):
    buffer = create_renderer(view_model.game.environment).draw_board(view_model, *size)
    return buffer, ["".join(text for text, _ in line) for line in buffer.to_lines()]


@given(
    ENVIRONMENTS | st.just(create_four_in_a_row()),
    st.integers(26, 190),
    st.integers(13, 62),
    st.data(),
)
def test_renderer_fits_canvas_and_maps_marker_click_to_move(environment, width, height, data):
    move = data.draw(st.sampled_from(GameState(environment).get_legal_actions()))
    buffer, rows = draw_view_model(
        BoardViewModel(GameState(environment), cursor=move, markers={move: "★"}), (width, height)
    )
    assert [len(row) for row in rows] == [width] * height
    (y,) = (y for y, row in enumerate(rows) if "★" in row)
    assert buffer.get_move_at(rows[y].index("★"), y) == move


@given(ENVIRONMENTS, st.integers(1, 30), st.integers(1, 14))
def test_renderer_accepts_tiny_canvas(environment, width, height):
    assert (
        len(
            draw_view_model(
                BoardViewModel(GameState(environment, [0, 4]), cursor=1), (width, height)
            )[1]
        )
        == height
    )


@pytest.mark.parametrize("size", CANVAS_SIZES)
def test_full_size_gomoku_shows_all_cells(size):
    buffer, _ = draw_view_model(BoardViewModel(GameState(create_sized_gomoku(15, 15))), size)
    assert {buffer.get_move_at(x, y) for x, y in np.ndindex(size)} == {None, *range(225)}


@given(st.integers(4, 15), SIDE_LENGTHS, st.integers(26, 190), st.integers(13, 62), st.data())
def test_axis_labels_spell_name_of_marked_cell(column_count, row_count, width, height, data):
    board = Board("any", column_count, row_count, 3)
    move = data.draw(st.integers(0, board.action_count - 1))
    view_model = BoardViewModel(GameState(board), cursor=move, markers={move: "★"})
    _, rows = draw_view_model(view_model, (width, height))
    ((x, y),) = ((row.index("★"), y) for y, row in enumerate(rows) if "★" in row)
    letters = "".join(row[x] for row in rows if row[x].isalpha())
    assert letters + "".join(filter(str.isdigit, rows[y])) == board.format_move(move)


@pytest.mark.parametrize("size", CANVAS_SIZES)
def test_gravity_board_shows_column_letters_and_digit_keys(size):
    _, rows = draw_view_model(BoardViewModel(GameState(create_four_in_a_row()), cursor=3), size)
    first_row, *_, last_row = filter(None, (row.replace(" ", "") for row in rows))
    assert (first_row.replace("▼▼", "▼"), last_row) == ("123▼567", "abcdefg")


@pytest.mark.parametrize("size", CANVAS_SIZES)
def test_stones_on_bottom_row_do_not_overlap_column_letters(size):
    _, rows = draw_view_model(BoardViewModel(GameState(create_gomoku(), range(72, 81))), size)
    assert [row.split() for row in rows if "a" in row] == [[*"abcdefghi"]]


def decode_pixels(rows):
    """Return the quadrant block characters in `rows` as a boolean pixel array."""
    codes = np.array([[max(0, " ▘▝▀▖▌▞▛▗▚▐▜▄▙▟█".find(glyph)) for glyph in row] for row in rows])
    pixels = np.zeros((2 * len(rows), 2 * len(rows[0])), bool)
    for bit, (y, x) in enumerate(np.ndindex(2, 2)):
        pixels[y::2, x::2] = codes >> bit & 1
    return pixels


@pytest.mark.parametrize("size", CANVAS_SIZES)
@pytest.mark.parametrize(
    ("board", "moves"),
    [(create_four_in_a_row(), [3, 4] * 4), (create_gomoku(), [4, 5, 13, 14, 22, 23, 31, 32, 40])],
)
def test_pieces_are_separate_connected_and_distinct_without_colour(board, moves, size):
    from scipy.ndimage import label

    moves = moves[:7] if board.has_gravity else moves
    # Covers the last-move marker and the winning-line marker.
    for ply_count in (len(moves) - 1, len(moves)):
        buffer, rows = draw_view_model(BoardViewModel(GameState(board, moves[:ply_count])), size)
        pieces, piece_count = label(decode_pixels(rows), np.ones((3, 3)))
        assert piece_count == ply_count
        assert len(set(np.bincount(pieces.ravel())[1:])) == 2
    marked_moves = {
        buffer.get_move_at(row.index("»") + 2, y) for y, row in enumerate(rows) if "»" in row
    }
    assert marked_moves == set(moves[::2])


def test_human_pieces_render_identically_for_either_player_index():
    first, second = (
        GameState(create_four_in_a_row(), [0, 6]),
        GameState(create_four_in_a_row(), [6, 0]),
    )
    left_halves = [
        [line[:20] for line in draw_view_model(view_model, CANVAS_SIZES[0])[0].rows]
        for view_model in (
            BoardViewModel(first, 0, drop_fraction=0.9),
            BoardViewModel(second.copy_with_moves(6), 1, drop_fraction=0.9),
        )
    ]
    assert left_halves[0] == left_halves[1]


def test_dropped_piece_descends_with_drop_fraction():
    def get_top_pixel_y(drop_fraction):
        rows = draw_view_model(
            BoardViewModel(GameState(create_four_in_a_row(), [3]), drop_fraction=drop_fraction),
            CANVAS_SIZES[0],
        )[1]
        return decode_pixels(rows).any(axis=1).argmax()

    assert get_top_pixel_y(0) < get_top_pixel_y(0.5) < get_top_pixel_y(0.9) < get_top_pixel_y(1)


def test_nim_cursor_visits_exactly_legal_moves():
    renderer, rng, game, cursor = (
        create_renderer(Nim()),
        np.random.default_rng(1),
        GameState(Nim(), [6]),
        5,
    )
    visited_moves = set()
    for _ in range(300):
        cursor = renderer.move_cursor(
            game, cursor, *[(0, 1), (0, -1), (1, 0), (-1, 0)][rng.integers(4)]
        )
        visited_moves.add(cursor)
    assert sorted(visited_moves) == game.get_legal_actions()
