"""Renderers for k-in-a-row boards: a tic-tac-toe grid, a board with gravity and a Go-style
board.
"""

from tuirl.environments.board.k_in_a_row import EMPTY, Board
from tuirl.environments.board.two_player import GameState
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.views.cell_buffer import (
    BOARD_BACKGROUND,
    CURSOR_BACKGROUND,
    DIM_OPACITY,
    GRID_STYLE,
    MUTED_STYLE,
    BoardBuffer,
)
from tuirl.games.board.views.grid import MINIMAL_SCALES, GridLayout, Scale
from tuirl.games.board.views.pieces import CROSS, RING, SIDE_COLOURS, STONE_SHAPES
from tuirl.games.board.views.renderer import MAX_DIGIT_KEYS, BoardRenderer


class GridBoardRenderer(BoardRenderer[Board]):
    legend = (("( )", "the last move"), ("» «", "a winning line"))

    @property
    def goal_text(self) -> str:
        return f"Get {self.environment.line_length} in a row."

    @property
    def digit_key_count(self) -> int:
        return (
            min(MAX_DIGIT_KEYS, self.environment.action_count)
            if self.environment.is_enumerable or self.environment.has_gravity
            else 0
        )

    def get_piece_symbol(self, player_index: int, side: int) -> str:
        return (
            self.environment.player_names[player_index]
            if self.environment.is_enumerable
            else STONE_SHAPES[side]
        )

    def draw_board(self, view_model: BoardViewModel, width: int, height: int) -> BoardBuffer:
        layout_class = (
            GravityLayout
            if self.environment.has_gravity
            else TicTacToeLayout
            if self.environment.is_enumerable
            else GoBoardLayout
        )
        return layout_class(view_model, width, height).draw_board()

    def move_cursor(
        self, game: GameState[Board], cursor: int, row_offset: int, column_offset: int
    ) -> int:
        width, row_count = (
            self.environment.width,
            self.environment.action_count // self.environment.width,
        )
        row, column = divmod(cursor, width)
        return max(0, min(row + row_offset, row_count - 1)) * width + max(
            0, min(column + column_offset, width - 1)
        )

    def get_initial_cursor(self) -> int:
        width, row_count = (
            self.environment.width,
            self.environment.action_count // self.environment.width,
        )
        return row_count // 2 * width + width // 2


class LineBoardLayout(GridLayout):
    """Base class of the k-in-a-row layouts. A subclass implements `draw_background`."""

    def __init__(self, view_model: BoardViewModel, width: int, height: int) -> None:
        self.view_model = view_model
        self.board: Board = view_model.game.environment
        self.played_cells = self.board.get_played_cells(view_model.game.moves)
        last_cell = self.played_cells[-1] if self.played_cells else 0
        cursor = view_model.cursor
        focus_cell = last_cell if cursor is None else self._get_landing_cell(cursor)
        super().__init__(view_model, width, height, focus_cell)

    def draw_background(self) -> None:
        """Draw the grid lines, coordinates and tints, and register the click regions."""
        raise NotImplementedError

    def draw_board(self) -> BoardBuffer:
        view_model, game, buffer = self.view_model, self.view_model.game, self.buffer
        self.draw_background()
        label_width = max(self.scale.piece_width, self.scale.cell_width - 2)
        for move in view_model.list_labelled_moves():
            if label := view_model.format_label(move, label_width):
                self.write_cell_label(self._get_landing_cell(move), *label)
        has_landed = view_model.drop_fraction >= 1
        winning_cells = self.board.get_winning_cells(game.state) if has_landed else []
        for cell in filter(self.is_visible, self.played_cells):
            player_index = int(game.state[cell]) - 1
            colour = SIDE_COLOURS[view_model.get_side(player_index)]
            style = (
                f"{colour}{DIM_OPACITY}"
                if winning_cells and cell not in winning_cells
                else f"bold {colour}"
            )
            self.draw_piece(cell, player_index, style)
        for cell in winning_cells:
            self.draw_brackets(cell, "»«", "bold $text", self.scale.piece_height // 8)
        if self.played_cells and has_landed and not winning_cells:
            self.draw_brackets(self.played_cells[-1], "()", "bold $text")
        if view_model.cursor is not None:
            self.draw_cursor(view_model.cursor)
        return buffer

    def draw_cursor(self, move: int) -> None:
        self.draw_brackets(move, "[]", f"bold {SIDE_COLOURS[self.view_model.cursor_side]}")

    def _get_landing_cell(self, move: int) -> int:
        cell = self.board.get_target_cell(self.view_model.game.state, move)
        return move if cell < 0 else cell


class TicTacToeLayout(LineBoardLayout):
    """The tic-tac-toe layout. X is always the first player, while colours are assigned by side."""

    margin = (0, 0, -1)

    def list_scales(self) -> list[Scale]:
        sizes = [
            (row_count, 2 * row_count - (2 if row_count < 7 else 4))
            for row_count in range(11, 2, -2)
        ]
        return [
            Scale(2 * row_count + 3, 2 * row_count + 2, piece_size, piece_size)
            for row_count, piece_size in sizes
        ] + [Scale(6, 4, 1, 1)]

    def get_piece_shape(self, player_index: int) -> str:
        return (CROSS, RING if self.scale.piece_height > 1 else "O")[player_index]

    def get_piece_x(self, cell: int) -> int:
        return (
            self.get_cell_region(cell)[0].start
            + (self.scale.cell_width - 1 - self.scale.piece_width) // 2
        )

    def get_piece_pixel_y(self, cell: int) -> int:
        return super().get_piece_pixel_y(cell) - 1

    def draw_background(self) -> None:
        for cell in self.list_visible_cells():
            columns, rows = self.get_cell_region(cell)
            self.buffer.add_click_region(columns, rows, cell)
            has_right_border, has_bottom_border = cell % 3 < 2, cell < 6
            for y in rows[:-1]:
                self.buffer.write_text(columns[-1], y, "┃" * has_right_border, GRID_STYLE)
            border = "━" * (len(columns) - 1) + "╋" * has_right_border
            self.buffer.write_text(columns[0], rows[-1], border * has_bottom_border, GRID_STYLE)
            should_show_key = (
                self.view_model.cursor is not None and not self.view_model.format_label(cell, 1)
            )
            if should_show_key and self.view_model.game.state[cell] == EMPTY:
                self.buffer.write_label(
                    self.get_piece_x(cell),
                    self.get_centre_y(cell),
                    self.scale.piece_width,
                    f"{cell + 1}",
                    MUTED_STYLE,
                )

    def draw_cursor(self, move: int) -> None:
        columns, rows = (span[: max(1, len(span) - 1)] for span in self.get_cell_region(move))
        self.buffer.fill_background(columns, rows, CURSOR_BACKGROUND)
        corners_by_row = {rows[0]: "┌┐", rows[-1]: "└┘"} if len(rows) > 1 else {rows[0]: "[]"}
        for y, corners in corners_by_row.items():
            self.buffer.write_text(
                columns[0], y, corners[0], f"bold {SIDE_COLOURS[self.view_model.cursor_side]}"
            )
            self.buffer.write_text(
                columns[-1], y, corners[1], f"bold {SIDE_COLOURS[self.view_model.cursor_side]}"
            )


class GravityLayout(LineBoardLayout):
    """The layout of a board with gravity, drawn as an upright frame.

    A column's letter is below it. During play, its digit key is above it.
    """

    margin = (4, 1, 2)

    def list_scales(self) -> list[Scale]:
        large_scales = [
            Scale(piece_size + gap, piece_size + 1, piece_size, piece_size)
            for piece_size in range(12, 2, -1)
            for gap in (2, 1)
        ]
        return large_scales + MINIMAL_SCALES

    def draw_background(self) -> None:
        buffer, bottom_y = self.buffer, self.top + self.grid_height
        start = self.get_piece_x(self.visible_columns[0]) - 2
        end = self.get_piece_x(self.visible_columns[-1]) + self.scale.piece_width + 1
        buffer.fill_background(range(start + 1, end), range(self.top, bottom_y), BOARD_BACKGROUND)
        for y in range(self.top, bottom_y):
            buffer.write_text(start, y, "┃", GRID_STYLE)
            buffer.write_text(end, y, "┃", GRID_STYLE)
        buffer.write_text(start, bottom_y, f"┗{'━' * (end - start - 1)}┛", GRID_STYLE)
        self.draw_column_labels(bottom_y + 1)
        self.draw_row_labels(start - 3)
        for column in self.visible_columns:
            buffer.add_click_region(self.get_cell_region(column)[0], range(buffer.height), column)
            if self.view_model.cursor is not None and column < MAX_DIGIT_KEYS:
                x, width = self.get_piece_x(column), self.scale.piece_width
                buffer.write_label(x, self.top - 1, width, str(column + 1), MUTED_STYLE)
        for cell in self.list_visible_cells():
            if self.view_model.game.state[cell] == EMPTY:
                buffer.write_label(
                    self.get_piece_x(cell),
                    self.get_centre_y(cell),
                    self.scale.piece_width,
                    "·",
                    GRID_STYLE,
                )

    def get_piece_pixel_y(self, cell: int) -> int:
        """Return the top pixel row of the piece in `cell`, offset so that the last row touches the
        frame.
        """
        pixel_y = super().get_piece_pixel_y(cell)
        return pixel_y + (
            len(self.visible_rows) * self.scale.cell_height % 2
            if self.scale.piece_height > 1
            else 0
        )

    def draw_piece(self, cell: int, player_index: int, style: str) -> None:
        drop_height = (
            self.get_piece_pixel_y(cell) - 2 * self.top if cell == self.played_cells[-1] else 0
        )
        pixel_y = self.get_piece_pixel_y(cell) - round(
            drop_height * (1 - self.view_model.drop_fraction**2)
        )
        pixel_y -= pixel_y % 2 * (self.scale.piece_height == 1)
        self.buffer.draw_piece(
            self.get_piece_x(cell),
            pixel_y,
            self.get_piece_shape(player_index),
            *self.scale[2:],
            style,
        )

    def draw_cursor(self, move: int) -> None:
        x, columns = self.get_piece_x(move), self.scale.piece_width
        arrow = "▼" * (2 - columns % 2)
        self.buffer.write_label(
            x, self.top - 1, columns, arrow, f"bold {SIDE_COLOURS[self.view_model.cursor_side]}"
        )
        self.buffer.fill_background(
            range(x, x + columns), range(self.top, self.top + self.grid_height), CURSOR_BACKGROUND
        )


class GoBoardLayout(LineBoardLayout):
    """The layout in which stones are drawn on grid intersections."""

    margin = (4, 0, 1)

    def list_scales(self) -> list[Scale]:
        large_scales = [
            Scale(14, 14, 13, 12),
            Scale(10, 10, 9, 8),
            Scale(7, 6, 5, 4),
            Scale(6, 6, 5, 4),
        ]
        return [*large_scales, Scale(4, 4, 3, 3), *MINIMAL_SCALES]

    def _get_visible_size(self, scale: Scale) -> tuple[int, int]:
        """Return the column and row counts that fit at `scale`.

        Only stones reach the text row below the last grid line, so the column labels can take it.
        """
        column_count, row_count = super()._get_visible_size(scale)
        can_share_last_row = (
            scale.piece_height > 1
            and self.board.height * scale.cell_height <= 2 * self.buffer.height
        )
        return column_count, self.board.height if can_share_last_row else row_count

    def draw_board(self) -> BoardBuffer:
        buffer = super().draw_board()
        y = min(self.top + self.grid_height, buffer.height - 1)
        buffer.write_text(0, y, " " * buffer.width)  # Stones on row 1 are cut off at the edge.
        self.draw_column_labels(y)
        return buffer

    def draw_background(self) -> None:
        buffer, scale, board = self.buffer, self.scale, self.board
        buffer.fill_background(
            range(self.left - 1, self.left + self.grid_width),
            range(self.top, self.top + self.grid_height),
            BOARD_BACKGROUND,
        )
        self.draw_row_labels(self.left - 4)
        for cell in self.list_visible_cells():
            buffer.add_click_region(*self.get_cell_region(cell), cell)
            x, y = self.get_piece_x(cell) + scale.piece_width // 2, self.get_centre_y(cell)
            row, column = divmod(cell, board.width)
            if scale.piece_height == 1:
                buffer.write_text(x, y, "·", GRID_STYLE)
                continue
            edge_row = (row > 0) + (row == board.height - 1)
            edge_column = (column > 0) + (column == board.width - 1)
            buffer.write_text(x, y, ("┌┬┐", "├┼┤", "└┴┘")[edge_row][edge_column], GRID_STYLE)
            buffer.write_text(
                x + 1,
                y,
                "─" * (scale.cell_width - 1) * (column < self.visible_columns[-1]),
                GRID_STYLE,
            )
            for row_offset in range(
                1, scale.cell_height // 2 if row < self.visible_rows[-1] else 0
            ):
                buffer.write_text(x, y + row_offset, "│", GRID_STYLE)
