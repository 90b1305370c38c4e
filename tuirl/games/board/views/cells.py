"""The renderer of any game with a grid. It derives all that it shows from the rules."""

from typing import Any

from rich.cells import cell_len
from textual.content import Content

from tuirl.environments.board.tactics import create_tactics
from tuirl.environments.board.two_player import PLAYER_INDICES, GameState, TwoPlayerGame
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.views.cell_buffer import (
    BOARD_BACKGROUND,
    CURSOR_BACKGROUND,
    GRID_STYLE,
    BoardBuffer,
)
from tuirl.games.board.views.cell_selection import CellSelection, Coordinates
from tuirl.games.board.views.grid import MINIMAL_SCALES, GridLayout, Scale
from tuirl.games.board.views.pieces import SIDE_COLOURS, STONE_SHAPES
from tuirl.games.board.views.plain import PlainRenderer
from tuirl.games.board.views.renderer import BoardRenderer

LEGAL_MARKER, CHANGED_MARKER, CAPTURED_MARKER = "+", "'", "×"
CHANGED_BACKGROUND = "$primary 36%"


def create_default_renderer(environment: TwoPlayerGame) -> BoardRenderer[Any]:
    return (CellRenderer if environment.shape else PlainRenderer)(environment)


class CellRenderer(BoardRenderer[TwoPlayerGame]):
    legend = (
        ("( )", "the last move"),
        (f"{CHANGED_MARKER} {CAPTURED_MARKER}", "other cells that it changed"),
        (LEGAL_MARKER, "where you may move"),
    )

    def __init__(self, environment: TwoPlayerGame) -> None:
        super().__init__(environment)
        self._selection = CellSelection(GameState(environment))
        self._cursor_coordinates: Coordinates = (
            self._selection.row_count // 2,
            self._selection.column_count // 2,
        )

    def _get_selection(self, game: GameState[Any]) -> CellSelection:
        if self._selection.game.moves != game.moves:
            self._selection = CellSelection(game)
        return self._selection

    def get_piece_symbol(self, player_index: int, side: int) -> str:
        return STONE_SHAPES[side]

    def draw_board(self, view_model: BoardViewModel, width: int, height: int) -> BoardBuffer:
        selection = self._get_selection(view_model.game)
        return CellLayout(view_model, selection, width, height).draw_board()

    def get_initial_cursor(self) -> int:
        return -1

    def move_cursor(
        self, game: GameState[Any], cursor: int, row_offset: int, column_offset: int
    ) -> int:
        selection = self._get_selection(game)
        if cursor not in selection.paths:
            nearest_move = selection.find_nearest_move(self._cursor_coordinates, 0, 0)
            if nearest_move is None:
                return cursor
            cursor = nearest_move
        if not (row_offset or column_offset):
            return cursor
        move = selection.find_nearest_move(
            selection.get_coordinates(cursor), row_offset, column_offset
        )
        return cursor if move is None else move

    def confirm_move(self, game: GameState[Any], move: int) -> bool:
        selection = self._get_selection(game)
        if move in selection.paths:
            self._cursor_coordinates = selection.get_coordinates(move)
        return selection.confirm_move(move)

    def has_selection(self, game: GameState[Any]) -> bool:
        return bool(self._get_selection(game).selected_cells)

    def clear_selection(self) -> None:
        self._selection.selected_cells = ()

    def get_instruction(self, game: GameState[Any]) -> str:
        if create_tactics(game).is_forced_pass():
            return "You have no move. ⏎ passes."
        if self.has_selection(game):
            return "Now finish the move, or press esc."
        return ""


class CellLayout(GridLayout):
    """Pieces on a field of dots, with the last move, the legal moves and a row of buttons."""

    def __init__(
        self, view_model: BoardViewModel, selection: CellSelection, width: int, height: int
    ) -> None:
        game, self.selection = view_model.game, selection
        self.cells = game.environment.get_cells(game.state)
        self.previous_cells = game.environment.get_cells(game.states[-2:][0])
        self.extra_text = game.environment.format_extra_state(game.state)
        self.margin = (4, int(bool(self.extra_text)), 1)
        self.last_path = selection.last_path
        is_active = not view_model.is_waiting and view_model.cursor in selection.paths
        self.cursor = view_model.cursor if is_active else None
        self.cursor_cell = None if self.cursor is None else selection.get_next_cell(self.cursor)
        focus_cells = [self.cursor_cell, *selection.selected_cells[-1:], *self.last_path[-1:], 0]
        super().__init__(
            view_model, width, height, next(cell for cell in focus_cells if cell is not None)
        )

    def list_scales(self) -> list[Scale]:
        return [
            Scale(14, 14, 11, 10),
            Scale(12, 12, 9, 8),
            Scale(10, 10, 9, 8),
            Scale(8, 8, 7, 6),
            Scale(7, 6, 5, 4),
            Scale(6, 6, 5, 4),
            Scale(4, 4, 3, 3),
            Scale(4, 2, 1, 1),
            *MINIMAL_SCALES,
        ]

    def draw_board(self) -> BoardBuffer:
        bottom_y = self.top + self.grid_height
        self.buffer.fill_background(
            range(self.left - 1, self.left + self.grid_width),
            range(self.top, bottom_y),
            BOARD_BACKGROUND,
        )
        if self.extra_text:
            text = Content(self.extra_text).truncate(self.buffer.width, ellipsis=True).plain
            self.buffer.write_centered(self.top - 1, text, "bold")
        self.draw_row_labels(self.left - 4)
        self.draw_column_labels(bottom_y)
        for cell in self.list_visible_cells():
            self._draw_cell(cell)
        for cell in self.last_path:
            self.draw_brackets(cell, "()", "bold $text")
        self._draw_piece_counts()
        if self.cursor is not None:
            self._draw_choices(self.cursor)
            self._draw_buttons(min(bottom_y + 1, self.buffer.height - 1))
        self._draw_move_labels()
        return self.buffer

    def _draw_cell(self, cell: int) -> None:
        value = int(self.cells[cell])
        is_changed = value != self.previous_cells[cell]
        is_side_effect = is_changed and cell not in self.last_path
        if value - 1 in PLAYER_INDICES:
            self.draw_piece(
                cell, value - 1, f"bold {SIDE_COLOURS[self.view_model.get_side(value - 1)]}"
            )
        elif value:
            self.write_cell_label(cell, str(value), "bold")
        else:
            self.write_cell_label(
                cell, *((CAPTURED_MARKER, "$text") if is_side_effect else ("·", GRID_STYLE))
            )
        if is_changed:
            self._fill_cell(cell, CHANGED_BACKGROUND)
        if is_side_effect and value:
            x = self.get_piece_x(cell) + self.scale.piece_width
            self.buffer.write_text(x, self.get_piece_pixel_y(cell) // 2, CHANGED_MARKER, "$text")

    def _draw_piece_counts(self) -> None:
        game, x = self.view_model.game, self.left + self.grid_width + 1
        for player_index in PLAYER_INDICES:
            side = self.view_model.get_side(player_index)
            text = f"{STONE_SHAPES[side]} {create_tactics(game).count_pieces(player_index)}"
            if x + len(text) <= self.buffer.width:
                y = self.top if side else self.top + self.grid_height - 1
                self.buffer.write_text(x, y, text, SIDE_COLOURS[side])

    def _draw_choices(self, cursor: int) -> None:
        """Mark the cells that can be selected next, and the cells that `cursor` would change."""
        selection, candidates = self.selection, self.selection.list_candidates()
        colour = SIDE_COLOURS[self.view_model.cursor_side]
        # A click outside the candidates starts another selection. The first region of a cell wins.
        for move in sorted(
            selection.paths, key=lambda move: (move not in candidates, move != cursor)
        ):
            if (cell := selection.get_next_cell(move)) is None or not self.is_visible(cell):
                continue
            self.buffer.add_click_region(*self.get_cell_region(cell), move)
            if move in candidates and (selection.selected_cells or not self.cells[cell]):
                self.write_cell_label(cell, LEGAL_MARKER, f"bold {colour}")
        tinted_cells = (
            selection.changes[cursor] if selection.is_last_step(cursor) else [self.cursor_cell]
        )
        for cell in (*tinted_cells, *selection.selected_cells):
            if cell is not None:
                self._fill_cell(cell, CURSOR_BACKGROUND)
        for cell in selection.selected_cells:
            self.draw_brackets(cell, "<>", f"bold {colour}")
        if self.cursor_cell is not None:
            self.draw_brackets(self.cursor_cell, "[]", f"bold {colour}")

    def _draw_buttons(self, y: int) -> None:
        """Draw the moves without a cell in row `y`, scrolled so that the cursor is visible."""
        view_model, buffer = self.view_model, self.buffer
        game, labels = view_model.game, {}
        is_pass = create_tactics(game).is_forced_pass()
        for move in self.selection.list_button_moves():
            name = "pass" if is_pass else game.environment.format_move(move)
            text = f"{name} {(view_model.format_label(move, 6) or [''])[0]}".strip()
            labels[move] = f"[ {text} ]" if move == self.cursor else f"  {text}  "
        if not labels:
            return
        moves, slot_width = [*labels], max(map(cell_len, labels.values())) + 1
        page_size = max(1, (buffer.width - 2) // slot_width)
        start = (moves.index(self.cursor) if self.cursor in moves else 0) // page_size * page_size
        page = moves[start : start + page_size]
        buffer.write_text(0, y, "◂" * bool(start) + " " * (buffer.width - bool(start)))
        buffer.write_text(buffer.width - 1, y, "▸" * (start + page_size < len(moves)))
        for index, move in enumerate(page):
            x = (buffer.width - len(page) * slot_width + 1) // 2 + index * slot_width
            style = (
                f"bold reverse {SIDE_COLOURS[view_model.cursor_side]}"
                if move == self.cursor
                else f"on {CURSOR_BACKGROUND}"
            )
            buffer.write_text(x, y, labels[move], style)
            buffer.add_click_region(range(x, x + slot_width), range(y, y + 1), move)

    def _draw_move_labels(self) -> None:
        """Draw values on the cell that selects a move next, and markers on its last cell.

        Where moves share a cell, a marker or else the highest value is drawn last.
        """
        view_model, selection = self.view_model, self.selection
        width, candidates = (
            max(self.scale.piece_width, self.scale.cell_width - 2),
            selection.list_candidates(),
        )
        for move in sorted(
            view_model.list_labelled_moves(),
            key=lambda move: (move in view_model.markers, view_model.values.get(move, 0)),
        ):
            path, cell = selection.paths[move], selection.get_next_cell(move)
            if move in view_model.markers and path:
                cell = path[-1]
            elif move not in candidates:
                continue
            if cell is not None and (label := view_model.format_label(move, width)):
                self.write_cell_label(cell, *label)

    def _fill_cell(self, cell: int, colour: str) -> None:
        if self.is_visible(cell):
            x, rows = self.get_piece_x(cell), self.get_cell_region(cell)[1]
            self.buffer.fill_background(range(x, x + self.scale.piece_width), rows, colour)
