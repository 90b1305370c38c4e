"""Draws a position of ultimate tic-tac-toe. Every mark is a glyph, so that none needs colour."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from textual.geometry import Region

from tuirl.environments.board.ultimate import Ultimate
from tuirl.environments.board.ultimate_tactics import UltimateTactics, format_board
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.ultimate.geometry import ROW_LABEL_WIDTH, Geometry
from tuirl.games.board.views.cell_buffer import (
    CURSOR_BACKGROUND,
    DIM_OPACITY,
    GRID_STYLE,
    MUTED_STYLE,
    BoardBuffer,
)
from tuirl.games.board.views.pieces import CROSS, RING, SIDE_COLOURS


class JoinedFrame(NamedTuple):
    junctions: tuple[str, str, str]
    """The corners and junctions, arranged as in a grid of 2x2 frames."""
    edges: str
    """The horizontal and the vertical edge."""


PLAIN_FRAME = JoinedFrame(("╭┬╮", "├┼┤", "╰┴╯"), "─│")
LIVE_FRAME = JoinedFrame(("┏┳┓", "┣╋┫", "┗┻┛"), "━┃")
TARGET_FRAME = "╔╗╚╝═║"
"""The four corners, and the horizontal and vertical edges."""
LIVE_OPACITY, WON_OPACITY = " 13%", " 7%"


class UltimateLayout:
    def __init__(
        self, view_model: BoardViewModel, width: int, height: int, *, is_choosing_board: bool
    ) -> None:
        """With `is_choosing_board` the digit keys are drawn on boards, and otherwise on cells."""
        self.view_model, self.game = view_model, view_model.game
        self.is_choosing_board = is_choosing_board and not view_model.is_waiting
        self.environment: Ultimate = self.game.environment
        self.tactics = UltimateTactics(self.game)
        self.pieces: list[int] = self.environment.get_pieces(self.game.state).tolist()
        self.buffer, self.geometry = BoardBuffer(width, height), Geometry(width, height)
        self.scale = self.geometry.scale
        self.cursor = None if view_model.is_waiting else view_model.cursor
        is_cursor_legal = self.cursor in self.game.get_legal_actions()
        self.next_tactics = self.tactics.look_ahead(self.cursor or 0) if is_cursor_legal else None
        """The position after the cursor's move, or None if there is no such move."""
        self.labels = {
            move: label
            for move in view_model.list_labelled_moves()
            if (label := view_model.format_label(move, max(1, min(5, self.scale.cell_width))))
        }

    def draw_board(self) -> BoardBuffer:
        self._draw_frames()
        for board in range(9):
            self._draw_small_board(board)
        if self.cursor is not None:
            self._fill_region(self.geometry.get_cell_region(self.cursor), CURSOR_BACKGROUND)
            self._draw_brackets(self.cursor, "[]", f"bold {self._get_mover_colour()}")
        if self.geometry.has_coordinates:
            self._draw_coordinates()
        if self.geometry.has_caption:
            self._draw_caption()
        return self.buffer

    def _draw_frames(self) -> None:
        """Draw the plain frames first, because a marked frame may share a border with one."""
        tactics, next_player = self.tactics, 1 - self.game.current_player
        target_board, mover_colour = self._get_target_board(), self._get_mover_colour()
        next_colour, live_boards = self._get_colour(next_player), tactics.live_boards
        self._draw_joined_frames(range(9), PLAIN_FRAME, GRID_STYLE)
        if target_board is not None:
            self._draw_frame(target_board, TARGET_FRAME, next_colour)
        for board in live_boards:
            interior = self.geometry.get_interior_region(board)
            self._fill_region(interior, mover_colour + LIVE_OPACITY)
        if tactics.has_free_choice:
            live_boards = [board for board in live_boards if board != target_board]
        self._draw_joined_frames(live_boards, LIVE_FRAME, f"bold {mover_colour}")
        self._draw_joined_frames(tactics.list_winning_boards(), LIVE_FRAME, f"bold {next_colour}")
        if target_board is not None:
            self._draw_target_title(target_board)
        for board in tactics.live_boards if self.is_choosing_board else ():
            region, key = self.geometry.get_board_region(board), str(board + 1)
            self.buffer.write_text(
                region.x + 1,
                region.y,
                key if self.scale.padding else f" {key} ",
                f"bold reverse {self._get_mover_colour()}",
            )

    def _get_target_board(self) -> int | None:
        """Return the board that the cursor's move selects, which is closed in a free choice."""
        if not (after := self.next_tactics) or not after.live_boards:
            return None
        return after.game.moves[-1] % 9 if after.has_free_choice else after.live_boards[0]

    def _draw_target_title(self, board: int) -> None:
        """Write the title of the target `board`, unless it has one for having just closed."""
        last_boards = [move // 9 for move in self.game.moves[-1:]]
        if board in self.tactics.closed_boards and board in last_boards:
            return
        next_player = 1 - self.game.current_player
        is_free_choice = self.next_tactics and self.next_tactics.has_free_choice
        title = f"{self._get_symbol(next_player)} {'free' if is_free_choice else 'next'}"
        self._draw_title(board, title, f"bold {self._get_colour(next_player)}")

    def _draw_joined_frames(self, boards: Sequence[int], glyphs: JoinedFrame, style: str) -> None:
        """Draw a frame around each of `boards`, with junctions where they share a corner."""
        regions = [*map(self.geometry.get_board_region, boards)]
        for board, region in zip(boards, regions, strict=True):
            corners = ""
            for y, x in product((region.y, region.bottom - 1), (region.x, region.right - 1)):
                adjacent_regions = [other for other in regions if other.contains(x, y)]
                bounds = Region.from_union(adjacent_regions)
                row = (y > bounds.y) + (y == bounds.bottom - 1)
                corners += glyphs.junctions[row][(x > bounds.x) + (x == bounds.right - 1)]
            self._draw_frame(board, corners + glyphs.edges, style)

    def _draw_frame(self, board: int, glyphs: str, style: str) -> None:
        region = self.geometry.get_board_region(board)
        edge = glyphs[4] * (region.width - 2)
        self.buffer.write_text(region.x, region.y, glyphs[0] + edge + glyphs[1], style)
        self.buffer.write_text(region.x, region.bottom - 1, glyphs[2] + edge + glyphs[3], style)
        for y in region.line_range[1:-1]:
            self.buffer.write_text(region.x, y, glyphs[5], style)
            self.buffer.write_text(region.right - 1, y, glyphs[5], style)

    def _draw_title(self, board: int, title: str, style: str) -> None:
        """Write `title` in the top border of `board`, to the right of its digit key."""
        region = self.geometry.get_board_region(board)
        text = title if self.scale.padding else f" {title} "
        key_width = self.is_choosing_board * (1 if self.scale.padding else 3)
        x = region.x + max((region.width - len(text)) // 2, 1 + key_width)
        self.buffer.write_text(x, region.y, text, style)

    def _draw_small_board(self, board: int) -> None:
        game, winner = self.game, self.tactics.get_board_winner(board)
        for move in range(9 * board, 9 * board + 9):
            region = self.geometry.get_cell_region(move)
            region = region.grow((0, 1, self.scale.has_grid_lines, 0))
            self.buffer.add_click_region(region.column_range, region.line_range, move)
        if winner is not None:
            interior = self.geometry.get_interior_region(board)
            self._fill_region(interior, self._get_colour(winner) + WON_OPACITY)
        is_closed = board in self.tactics.closed_boards
        has_last_move = bool(game.moves) and game.moves[-1] // 9 == board
        if is_closed and (game.is_terminal or not has_last_move):
            self._draw_closed_board(board, winner)
            if has_last_move:
                name = self.environment.format_move(game.moves[-1])
                self._draw_title(board, f"({name})", "bold $text")
            return
        # A board that has just closed keeps its cells for one ply, to show how it closed.
        self._draw_cells(board, is_closed)
        if has_last_move:
            self._draw_brackets(game.moves[-1], "()", "bold $text")
        if winner is not None:
            title = f"{self._get_symbol(winner)} won"
            self._draw_title(board, title, f"bold reverse {self._get_colour(winner)}")
        elif is_closed:
            self._draw_title(board, "drawn", f"reverse {MUTED_STYLE}")

    def _draw_closed_board(self, board: int, winner: int | None) -> None:
        interior = self.geometry.get_interior_region(board)
        centre_y = interior.y + interior.height // 2
        if winner is None:
            for y in interior.line_range:
                self.buffer.write_text(interior.x, y, "╱" * interior.width, GRID_STYLE)
            self.buffer.write_label(interior.x, centre_y, interior.width, " drawn ", MUTED_STYLE)
            return
        winning_boards, colour = self.tactics.list_winning_boards(), self._get_colour(winner)
        style = colour + DIM_OPACITY if winning_boards and board not in winning_boards else colour
        size = min(2 * interior.height - 2 * (interior.height > 3), interior.width - 1)
        self._draw_sprite(interior, winner, size, style)
        if board in winning_boards:
            inset = max(0, (interior.width - size) // 2 - 2)
            self.buffer.write_text(interior.x + inset, centre_y, "»", "bold $text")
            self.buffer.write_text(interior.right - 1 - inset, centre_y, "«", "bold $text")

    def _draw_cells(self, board: int, is_closed: bool) -> None:
        if self.scale.has_grid_lines:
            self._draw_grid_lines(board)
        winning_cells = self.tactics.list_winning_cells(board)
        has_cell_keys = (
            self.cursor is not None
            and self.cursor // 9 == board
            and board in self.tactics.live_boards
            and not (self.is_choosing_board or self.view_model.values)
        )
        for cell, move in enumerate(range(9 * board, 9 * board + 9)):
            region = self.geometry.get_cell_region(move)
            if piece := self.pieces[move]:
                colour = self._get_colour(piece - 1)
                is_dim = (is_closed and cell not in winning_cells) or self.game.winner is not None
                style = colour + DIM_OPACITY if is_dim else f"bold {colour}"
                self._draw_sprite(region, piece - 1, self.scale.piece_size, style)
                continue
            label = self.labels.get(move) or (
                (str(cell + 1), MUTED_STYLE)
                if has_cell_keys
                else ("·" * (not self.scale.has_grid_lines), GRID_STYLE)
            )
            self.buffer.write_label(region.x, region.y + region.height // 2, region.width, *label)

    def _draw_grid_lines(self, board: int) -> None:
        interior = self.geometry.get_interior_region(board)
        for row, y in enumerate(interior.line_range, 1):
            fill, separator = " │" if row % (self.scale.cell_height + 1) else "─┼"
            line = separator.join([fill * self.scale.cell_width] * 3)
            self.buffer.write_text(interior.x + 1, y, line[1:-1], GRID_STYLE)

    def _draw_sprite(self, region: Region, player_index: int, size: int, style: str) -> None:
        """Draw a piece that is `size` pixels high in the centre of `region`."""
        width = size | 1
        shape = (CROSS, RING)[player_index] if size > 1 else self._get_symbol(player_index)
        x, pixel_y = region.x + (region.width - width) // 2, 2 * region.y + region.height
        self.buffer.draw_piece(x, pixel_y - (size + 1) // 2, shape, width, size, style)

    def _draw_brackets(self, move: int, brackets: str, style: str) -> None:
        region = self.geometry.get_cell_region(move)
        label_width = len(self.labels[move][0]) if move in self.labels else 1
        content_width = max(label_width, self.scale.piece_size) | 1
        x, y = region.x + (region.width - content_width) // 2, region.y + region.height // 2
        self.buffer.write_text(x - 1, y, brackets[0], style)
        self.buffer.write_text(x + content_width, y, brackets[1], style)

    def _draw_coordinates(self) -> None:
        """Label each row and column from the cells of the main diagonal."""
        for index in range(9):
            move = 36 * (index // 3) + 4 * (index % 3)
            region, name = self.geometry.get_cell_region(move), self.environment.format_move(move)
            x, y = self.geometry.left - ROW_LABEL_WIDTH, region.y + region.height // 2
            self.buffer.write_text(x, y, name[1], MUTED_STYLE)
            x = region.x + region.width // 2
            self.buffer.write_text(x, self.geometry.bottom, name[0], MUTED_STYLE)

    def _draw_caption(self) -> None:
        for text in self._list_captions():
            if len(text) <= self.buffer.width:
                y = self.geometry.bottom + self.geometry.has_coordinates
                player_index = self.game.current_player ^ bool(self.next_tactics)
                self.buffer.write_centered(y, text, self._get_colour(player_index))
                return

    def _list_captions(self) -> list[str]:
        """Return descriptions of the cursor's move, or else of the position, longest first."""
        mover, receiver = (self._get_symbol(self.game.current_player ^ index) for index in (0, 1))
        if not (after := self.next_tactics):
            if self.cursor is not None and self.cursor // 9 in self.tactics.live_boards:
                return [f"{self.environment.format_move(self.cursor)} is taken"]
            if self.cursor is not None and self.cursor // 9 in self.tactics.closed_boards:
                return [f"{format_board(self.cursor // 9)} is closed", "this board is closed"]
            boards = self.tactics.live_boards
            targets = ["any open board"] if boards[1:] else map(format_board, boards)
            return [f"{mover} plays in {target}" for target in targets]
        move = after.game.moves[-1]
        name = self.environment.format_move(move)
        if after.game.is_terminal:
            return [f"{name} ends the game"]
        if after.has_free_choice:
            return [f"{name} gives {receiver} a free choice"]
        target = format_board(after.live_boards[0])
        return [
            f"{name} sends {receiver} to {target}",
            f"sends {receiver} to {target.removesuffix(' board')}",
        ]

    def _fill_region(self, region: Region, colour: str) -> None:
        self.buffer.fill_background(region.column_range, region.line_range, colour)

    def _get_colour(self, player_index: int) -> str:
        return SIDE_COLOURS[self.view_model.get_side(player_index)]

    def _get_mover_colour(self) -> str:
        return self._get_colour(self.game.current_player)

    def _get_symbol(self, player_index: int) -> str:
        return self.environment.player_names[player_index]
