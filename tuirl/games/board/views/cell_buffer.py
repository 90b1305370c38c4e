"""A character buffer for board games that maps click coordinates to moves."""

from tuirl.games.board.views.pieces import TRANSPARENT, render_sprite
from tuirl.ui.widgets.canvas import CellGrid, StyledLine

DIM_OPACITY = " 42%"
"""The opacity suffix that dims a colour."""
GRID_STYLE = f"$foreground{DIM_OPACITY}"
MUTED_STYLE = "$text-muted"
BOARD_BACKGROUND = "$primary 14%"
CURSOR_BACKGROUND = "$foreground 16%"


class BoardBuffer(CellGrid):
    def __init__(self, width: int, height: int) -> None:
        super().__init__(width, height)
        self._backgrounds: dict[tuple[int, int], str] = {}
        self._click_regions: list[tuple[range, range, int]] = []

    def write_label(self, x: int, y: int, width: int, text: str, style: str) -> None:
        """Write `text` centred in the `width` columns that start at `x`."""
        self.write_text(x + (width - len(text) + 1) // 2, y, text, style)

    def draw_piece(
        self, x: int, pixel_y: int, shape: str, width: int, height: int, style: str
    ) -> None:
        """Draw a piece of `width` columns and `height` pixels.

        `pixel_y` counts half rows from the top.
        """
        for y, row in enumerate(render_sprite(shape, width, height, pixel_y % 2), pixel_y // 2):
            self.write_text(
                x + len(row) - len(row.lstrip(TRANSPARENT)), y, row.strip(TRANSPARENT), style
            )

    def fill_background(self, columns: range, rows: range, colour: str) -> None:
        """Set the background of `columns` and `rows` to `colour`, independently of the text written
        there.
        """
        self._backgrounds |= {(x, y): colour for x in columns for y in rows}

    def add_click_region(self, columns: range, rows: range, move: int) -> None:
        self._click_regions.append((columns, rows, move))

    def get_move_at(self, x: int, y: int) -> int | None:
        return next(
            (move for columns, rows, move in self._click_regions if x in columns and y in rows),
            None,
        )

    def brighten_dim_styles(self) -> None:
        """Raise the opacity of dim styles, which a 16-colour terminal may map to the background
        colour.
        """
        self.rows = [
            [(text, str(style).replace(DIM_OPACITY, " 80%")) for text, style in row]
            for row in self.rows
        ]

    def to_lines(self) -> list[StyledLine]:
        while self._backgrounds:
            (x, y), colour = self._backgrounds.popitem()
            if 0 <= x < self.width and 0 <= y < self.height:
                glyph, style = self.rows[y][x]
                self.rows[y][x] = glyph, f"{style} on {colour}".strip()
        return super().to_lines()
