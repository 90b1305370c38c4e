import pytest

from benchmarks.ultimate_players import replay_moves
from tuirl.environments.board.two_player import GameState
from tuirl.environments.board.ultimate import Ultimate
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.ultimate.geometry import SCALES, Geometry
from tuirl.games.board.views.renderer import create_renderer

CANVAS_SIZES = [
    (26, 14),
    (34, 16),
    (42, 14),
    (42, 18),
    (42, 24),
    (60, 24),
    (85, 34),
    (85, 44),
    (150, 64),
]


def draw_lines(game, size=(42, 18), **fields):
    buffer = create_renderer(Ultimate()).draw_board(BoardViewModel(game, **fields), *size)
    return ["".join(text for text, _ in line) for line in buffer.to_lines()]


def get_board_text(lines, board):
    region = Geometry(len(lines[0]), len(lines)).get_board_region(board)
    return "\n".join(line[region.x : region.right] for line in lines[region.y : region.bottom])


def list_boards_with(lines, text):
    return [board for board in range(9) if text in get_board_text(lines, board)]


def test_position_is_readable_from_glyphs_alone():
    assert draw_lines(GameState(Ultimate(), [40, 38, 22, 36]), cursor=5)[1:] == [
        "  ┏━━━━━━━━━━━┓╭───────────╮╭───────────╮ ",
        "9 ┃ 1   2   3 ┃│ ·   ·   · ││ ·   ·   · │ ",
        "8 ┃ 4   5  [6]┃│ ·   ·   · ││ ·   X   · │ ",
        "7 ┃ 7   8   9 ┃│ ·   ·   · ││ ·   ·   · │ ",
        "  ┗━━━━━━━━━━━┛╰───────────╯╰───────────╯ ",
        "  ╭───────────╮╭───────────╮╔═ O next ══╗ ",
        "6 │ ·   ·   · ││(O)  ·   O │║ ·   ·   · ║ ",
        "5 │ ·   ·   · ││ ·   X   · │║ ·   ·   · ║ ",
        "4 │ ·   ·   · ││ ·   ·   · │║ ·   ·   · ║ ",
        "  ╰───────────╯╰───────────╯╚═══════════╝ ",
        "  ╭───────────╮╭───────────╮╭───────────╮ ",
        "3 │ ·   ·   · ││ ·   ·   · ││ ·   ·   · │ ",
        "2 │ ·   ·   · ││ ·   ·   · ││ ·   ·   · │ ",
        "1 │ ·   ·   · ││ ·   ·   · ││ ·   ·   · │ ",
        "  ╰───────────╯╰───────────╯╰───────────╯ ",
        "    a   b   c    d   e   f    g   h   i   ",
        "       c8 sends O to the right board      ",
    ]


def test_frames_and_closed_boards_follow_the_rules(sample_games):
    for game in sample_games[0].get_state_history()[:-1] + sample_games[1].get_state_history()[:-1]:
        position = replay_moves(game.moves)
        cursor, lines = position.list_moves()[-1], draw_lines(game)
        assert list_boards_with(lines, "┃") == sorted({move // 9 for move in position.list_moves()})
        for board in set(range(9)) - {move // 9 for move in game.moves[-1:]}:
            text = get_board_text(lines, board)
            is_x, is_o = (mask >> board & 1 for mask in position.board_masks)
            is_drawn = position.closed_mask >> board & 1 and not (is_x or is_o)
            assert ("▐█▌" in text, "▟▀▀▀▙" in text, "drawn" in text) == (is_x, is_o, is_drawn)
        target_boards = sorted({move // 9 for move in position.apply_move(cursor).list_moves()})
        title = f"{'OX'[position.player]} {'free' if len(target_boards) > 1 else 'next'}"
        expected_boards = [cursor % 9] if len(target_boards) > 1 else target_boards
        last_board = game.moves[-1] // 9 if game.moves else None
        if expected_boards == [last_board] and position.closed_mask >> last_board & 1:
            expected_boards = []  # The title of a board that has just closed takes precedence.
        assert list_boards_with(draw_lines(game, cursor=cursor), title) == expected_boards


def test_free_choice_preview_marks_only_the_closed_board():
    lines = draw_lines(GameState(Ultimate(), [36, 4, 37, 13, 38, 21, 33]), cursor=58)
    assert list_boards_with(lines, "║") == list_boards_with(lines, "X free") == [4]
    assert list_boards_with(lines, "┃") == [6]


def test_live_frames_with_shared_borders_have_junctions():
    lines = draw_lines(GameState(Ultimate()), (26, 14))
    corner_rows = ["".join(filter("┏┳┓┣╋┫┗┻┛".__contains__, line)) for line in lines]
    assert [*filter(None, corner_rows)] == ["┏┳┳┓", "┣╋╋┫", "┣╋╋┫", "┗┻┻┛"]


def test_finished_game_marks_winning_line_and_last_move(sample_games):
    game = next(game for game in sample_games if game.winner is not None)
    lines = draw_lines(game)
    boards = list_boards_with(lines, "»")
    assert len(boards) == 3
    assert replay_moves(game.moves)._replace(board_masks=[sum(1 << b for b in boards)] * 2).is_lost
    name = game.environment.format_move(game.moves[-1])
    assert list_boards_with(lines, f"({name})") == [game.moves[-1] // 9]


def test_canvas_sizes_cover_every_scale():
    assert {Geometry(*size).scale for size in CANVAS_SIZES} == set(SCALES)


@pytest.mark.parametrize("size", CANVAS_SIZES, ids=str)
def test_every_cell_is_drawn_where_a_click_plays_it(size):
    game, renderer = GameState(Ultimate()), create_renderer(Ultimate())
    for move in range(0, 81, 8):
        buffer = renderer.draw_board(BoardViewModel(game, markers={move: "★"}), *size)
        (coordinates,) = [
            (x, y)
            for y, row in enumerate(buffer.rows)
            for x, cell in enumerate(row)
            if cell[0] == "★"
        ]
        assert buffer.get_move_at(*coordinates) == move


@pytest.mark.parametrize("size", [(0, 0), (1, 1), (10, 40), (200, 3), *CANVAS_SIZES], ids=str)
def test_drawing_fills_exactly_the_canvas(sample_games, size):
    game = sample_games[0].copy_at_ply(len(sample_games[0].moves) - 1)
    moves = game.get_legal_actions()
    lines = draw_lines(game, size, cursor=moves[0], values=dict.fromkeys(moves, 0.5))
    assert [len(line) for line in lines] == [size[0]] * size[1]


def test_values_replace_digit_keys():
    values = {36 + cell: cell / 10 for cell in range(9) if cell != 4}
    lines = draw_lines(GameState(Ultimate(), [40]), cursor=36, values=values, markers={44: "★"})
    assert get_board_text(lines, 4).splitlines()[1:4] == [
        "[.00].10 .20┃",
        "┃.30 (X) .50┃",
        "┃.60 .70  ★ ┃",
    ]


def test_cursor_starts_on_a_legal_move_and_arrows_cross_taken_cells(sample_games):
    renderer = create_renderer(Ultimate())
    for game in sample_games[0].get_state_history()[1:-1]:
        assert renderer.move_cursor(game, game.moves[-1], 0, 0) in game.get_legal_actions()
    game = GameState(Ultimate(), [40])
    assert renderer.move_cursor(game, renderer.move_cursor(game, 39, 0, 1), 0, 0) == 40
