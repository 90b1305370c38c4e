"""The renderer of a game without a grid: its state as text, above a list of the legal moves."""

from typing import Any

from rich.cells import cell_len, chop_cells, set_cell_size

from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.views.cell_buffer import (
    BOARD_BACKGROUND,
    CURSOR_BACKGROUND,
    MUTED_STYLE,
    BoardBuffer,
)
from tuirl.games.board.views.pieces import SIDE_COLOURS
from tuirl.games.board.views.renderer import MAX_DIGIT_KEYS, BoardRenderer

LABEL_WIDTH = 6
MIN_LIST_HEIGHT, MAX_CENTRED_LIST_HEIGHT = 4, 12


class PlainRenderer(BoardRenderer[TwoPlayerGame]):
    @property
    def digit_key_count(self) -> int:
        action_count = self.environment.action_count
        return action_count if action_count <= MAX_DIGIT_KEYS else 0

    def move_cursor(
        self, game: GameState[Any], cursor: int, row_offset: int, column_offset: int
    ) -> int:
        moves = game.get_legal_actions() or [cursor]
        index = min(sum(move < cursor for move in moves), len(moves) - 1)
        return moves[(index + row_offset + column_offset) % len(moves)]

    def draw_board(self, view_model: BoardViewModel, width: int, height: int) -> BoardBuffer:
        buffer, game = BoardBuffer(width, height), view_model.game
        lines = [
            part
            for line in self.environment.format_diagram(game.state, {})
            for part in chop_cells(line, max(2, width - 4)) or [""]
        ][: max(1, height - MIN_LIST_HEIGHT - 4)]
        list_height = min(self.environment.action_count + 1, MAX_CENTRED_LIST_HEIGHT)
        top = max(0, height - len(lines) - 4 - list_height) // 2
        text_width = max(map(cell_len, lines))
        left, padding = (width - text_width) // 2, max(2, (min(width, 30) - text_width) // 2)
        for y, line in enumerate(lines, top + 1):
            buffer.write_text(left, y, line, "bold")
        bottom = top + len(lines) + 2
        buffer.fill_background(
            range(left - padding, left + text_width + padding), range(top, bottom), BOARD_BACKGROUND
        )
        if game.moves and len(lines) == 1:
            text = f"it was {self.environment.format_state(game.states[-2])}"
            buffer.write_centered(bottom, text, MUTED_STYLE)
        self._draw_moves(buffer, view_model, bottom + 2)
        return buffer

    def _draw_moves(self, buffer: BoardBuffer, view_model: BoardViewModel, top: int) -> None:
        """List the page of legal moves that has the cursor or a marker, with their next states."""
        game, environment = view_model.game, self.environment
        if not (moves := game.get_legal_actions()):
            return
        page_size = max(1, buffer.height - top - (len(moves) > buffer.height - top))
        focus_moves = [move for move in (view_model.cursor, *view_model.markers) if move in moves]
        start = moves.index((focus_moves or moves)[0]) // page_size * page_size
        page = moves[start : start + page_size]
        names = [
            f"[{move + 1}] " * bool(self.digit_key_count) + environment.format_move(move)
            for move in page
        ]
        outcomes = [
            f"  → {environment.format_state(game.copy_with_moves(move).state)}" for move in page
        ]
        name_width, outcome_width = (max(map(cell_len, texts)) for texts in (names, outcomes))
        outcome_width *= 3 + name_width + outcome_width + LABEL_WIDTH <= buffer.width
        row_width = 3 + name_width + outcome_width + LABEL_WIDTH
        x = max(0, (buffer.width - row_width) // 2)
        for y, (move, name, outcome) in enumerate(zip(page, names, outcomes, strict=True), top):
            is_selected = not view_model.is_waiting and move == view_model.cursor
            style = f"bold {SIDE_COLOURS[view_model.cursor_side]}" * is_selected
            buffer.write_text(x, y, f"{' ▸'[is_selected]} {name}", style)
            buffer.write_text(
                x + 2 + name_width, y, set_cell_size(outcome, outcome_width), MUTED_STYLE
            )
            if label := view_model.format_label(move, LABEL_WIDTH):
                buffer.write_text(x + row_width - LABEL_WIDTH, y, *label)
            if is_selected:
                buffer.fill_background(range(x, x + row_width), range(y, y + 1), CURSOR_BACKGROUND)
            buffer.add_click_region(range(buffer.width), range(y, y + 1), move)
        if len(page) < len(moves):
            text = f"moves {start + 1}-{start + len(page)} of {len(moves)}"
            buffer.write_centered(top + page_size, text, MUTED_STYLE)
