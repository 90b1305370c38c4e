"""Lay out a board at the largest scale that fits, and draw its pieces and coordinates."""

from typing import NamedTuple

from tuirl.environments.board.move_paths import format_column
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.views.cell_buffer import MUTED_STYLE, BoardBuffer
from tuirl.games.board.views.pieces import STONE_SHAPES


class Scale(NamedTuple):
    """Cell and piece dimensions.

    A spare column and pixel separate pieces and leave space for markers.
    """

    cell_width: int
    """The horizontal distance between adjacent cells, in terminal columns."""
    cell_height: int
    """The vertical distance between adjacent cells, in pixels (half rows)."""
    piece_width: int
    piece_height: int
    """The piece height in pixels. A piece of height 1 is a single character."""


MINIMAL_SCALES = [Scale(3, 2, 1, 1), Scale(2, 2, 1, 1)]


class GridLayout:
    """The position of each cell of a game with a grid. A subclass implements `list_scales`."""

    margin = (0, 0, 0)
    """The margins: columns to the left of the cells, rows above them and rows below them."""

    def __init__(
        self, view_model: BoardViewModel, width: int, height: int, focus_cell: int
    ) -> None:
        """If the grid does not fit, the page that contains `focus_cell` is visible."""
        self.view_model, self.buffer = view_model, BoardBuffer(width, height)
        shape: tuple[int, int] = view_model.game.environment.shape
        self.row_count, self.column_count = shape
        board_size = (self.column_count, self.row_count)
        self.scale = scale = next(
            (
                candidate
                for candidate in self.list_scales()
                if self._get_visible_size(candidate) == board_size
            ),
            MINIMAL_SCALES[-1],
        )
        column_count, row_count = self._get_visible_size(scale)
        self.visible_columns = _get_page_range(
            focus_cell % self.column_count, column_count, self.column_count
        )
        self.visible_rows = _get_page_range(
            focus_cell // self.column_count, row_count, self.row_count
        )
        self.grid_width, self.grid_height = (
            column_count * scale.cell_width,
            (row_count * scale.cell_height + 1) // 2,
        )
        left_margin, top_margin, bottom_margin = self.margin
        self.left = max(left_margin, (width - self.grid_width + 1) // 2)
        self.top = top_margin + max(0, height - self.grid_height - top_margin - bottom_margin) // 2

    def list_scales(self) -> list[Scale]:
        """Return the supported scales, largest first."""
        raise NotImplementedError

    def get_piece_shape(self, player_index: int) -> str:
        return STONE_SHAPES[self.view_model.get_side(player_index)]

    def draw_piece(self, cell: int, player_index: int, style: str) -> None:
        self.buffer.draw_piece(
            self.get_piece_x(cell),
            self.get_piece_pixel_y(cell),
            self.get_piece_shape(player_index),
            *self.scale[2:],
            style,
        )

    def write_cell_label(self, cell: int, text: str, style: str) -> None:
        if self.is_visible(cell):
            x, y = self.get_piece_x(cell), self.get_centre_y(cell)
            self.buffer.write_label(x, y, self.scale.piece_width, text, style)

    def draw_brackets(self, cell: int, brackets: str, style: str, row_radius: int = 0) -> None:
        """Draw `brackets` on both sides of `cell`, so that they do not overlap its piece."""
        x, centre_y = self.get_piece_x(cell), self.get_centre_y(cell)
        for y in (
            range(centre_y - row_radius, centre_y + row_radius + 1) if self.is_visible(cell) else ()
        ):
            self.buffer.write_text(x - 1, y, brackets[0], style)
            self.buffer.write_text(x + self.scale.piece_width, y, brackets[1], style)

    def get_piece_x(self, cell: int) -> int:
        """Return the leftmost terminal column of the piece in `cell`."""
        column_index = cell % self.column_count - self.visible_columns[0]
        return (
            self.left
            + column_index * self.scale.cell_width
            + (self.scale.cell_width - self.scale.piece_width) // 2
        )

    def get_piece_pixel_y(self, cell: int) -> int:
        row_index = cell // self.column_count - self.visible_rows[0]
        padding = self.scale.cell_height - self.scale.piece_height
        return 2 * self.top + row_index * self.scale.cell_height + padding // 2

    def get_centre_y(self, cell: int) -> int:
        """Return the terminal row through the centre of the piece in `cell`."""
        return (self.get_piece_pixel_y(cell) + (self.scale.piece_height - 1) // 2) // 2

    def list_visible_cells(self) -> list[int]:
        return [
            row * self.column_count + column
            for row in self.visible_rows
            for column in self.visible_columns
        ]

    def get_cell_region(self, cell: int) -> tuple[range, range]:
        row, column = divmod(cell, self.column_count)
        x = self.left + (column - self.visible_columns[0]) * self.scale.cell_width
        y = self.top + (row - self.visible_rows[0]) * self.scale.cell_height // 2
        return range(x, x + self.scale.cell_width), range(y, y + self.scale.cell_height // 2)

    def draw_column_labels(self, y: int) -> None:
        for column in self.visible_columns:
            x, label = self.get_piece_x(column), format_column(column)
            self.buffer.write_label(x, y, self.scale.piece_width, label, MUTED_STYLE)

    def draw_row_labels(self, x: int) -> None:
        """Draw the row numbers right-aligned in the two terminal columns from `x`."""
        for row in self.visible_rows:
            y, label = self.get_centre_y(row * self.column_count), str(self.row_count - row)
            self.buffer.write_text(x + 2 - len(label), y, label, MUTED_STYLE)

    def is_visible(self, cell: int) -> bool:
        return (
            cell // self.column_count in self.visible_rows
            and cell % self.column_count in self.visible_columns
        )

    def _get_visible_size(self, scale: Scale) -> tuple[int, int]:
        """Return the numbers of board columns and rows that fit at `scale`."""
        left_margin, top_margin, bottom_margin = self.margin
        column_count = (self.buffer.width - left_margin - 1) // scale.cell_width
        row_count = 2 * (self.buffer.height - top_margin - bottom_margin) // scale.cell_height
        return max(1, min(self.column_count, column_count)), max(1, min(self.row_count, row_count))


def _get_page_range(focus_index: int, page_size: int, total_count: int) -> range:
    """Return the page of `page_size` indices that contains `focus_index`.

    Scrolling by whole pages keeps the board stationary under the mouse pointer.
    """
    start = min(focus_index // page_size * page_size, total_count - page_size)
    return range(start, start + page_size)
