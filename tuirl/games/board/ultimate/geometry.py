"""The screen coordinates of ultimate's boards and cells, at the largest scale that fits."""

from typing import NamedTuple

from textual.geometry import Region

ROW_LABEL_WIDTH = 2


class Scale(NamedTuple):
    """Sizes in terminal columns and rows. Adjacent cells are one column apart."""

    cell_width: int
    cell_height: int
    piece_size: int = 1
    """The piece height in pixels (half rows). A piece of size 1 is a single character."""
    has_grid_lines: bool = False
    horizontal_gap: int = 0
    """The columns between adjacent frames; at -1 they share a border. Likewise `vertical_gap`."""
    vertical_gap: int = 0
    padding: int = 0
    """The columns between a frame and its outer cells."""

    @property
    def board_width(self) -> int:
        """The width of a small board, including its frame."""
        return 3 * self.cell_width + 4 + 2 * self.padding

    @property
    def board_height(self) -> int:
        return 3 * self.cell_height + 2 + 2 * self.has_grid_lines

    @property
    def total_width(self) -> int:
        return 3 * self.board_width + 2 * self.horizontal_gap

    @property
    def total_height(self) -> int:
        return 3 * self.board_height + 2 * self.vertical_gap


SCALES = [
    Scale(11, 5, 8, has_grid_lines=True, horizontal_gap=1),
    Scale(7, 3, 4, has_grid_lines=True, horizontal_gap=1),
    Scale(7, 3, 4, horizontal_gap=1),
    Scale(5, 1, has_grid_lines=True),
    Scale(3, 1, has_grid_lines=True),
    Scale(3, 1),
    Scale(3, 1, vertical_gap=-1),
    Scale(1, 1, padding=1, horizontal_gap=1),
    Scale(1, 1, padding=1, horizontal_gap=-1, vertical_gap=-1),
]
"""In order of preference."""


class Geometry:
    """The coordinate labels and then the caption are included if there is space for them."""

    def __init__(self, width: int, height: int) -> None:
        self.scale = scale = next(
            (
                candidate
                for candidate in SCALES
                if candidate.total_width <= width
                and candidate.total_height + (candidate.vertical_gap == 0) <= height
            ),
            SCALES[-1],
        )
        spare_width, spare_height = width - scale.total_width, height - scale.total_height
        self.has_coordinates = spare_width >= ROW_LABEL_WIDTH and spare_height >= 1
        self.has_caption = spare_height >= 1 + self.has_coordinates
        self.left = max(spare_width // 2, ROW_LABEL_WIDTH * self.has_coordinates)
        self.top = (spare_height - self.has_coordinates - self.has_caption + 1) // 2
        self.bottom = self.top + scale.total_height
        """The row below the boards."""

    def get_board_region(self, board: int) -> Region:
        """Return the region of `board`, including its frame."""
        scale, (row, column) = self.scale, divmod(board, 3)
        return Region(
            self.left + column * (scale.board_width + scale.horizontal_gap),
            self.top + row * (scale.board_height + scale.vertical_gap),
            scale.board_width,
            scale.board_height,
        )

    def get_interior_region(self, board: int) -> Region:
        return self.get_board_region(board).shrink((1, 1, 1, 1))

    def get_cell_region(self, move: int) -> Region:
        scale, interior = self.scale, self.get_interior_region(move // 9)
        row, column = divmod(move % 9, 3)
        return Region(
            interior.x + scale.padding + column * (scale.cell_width + 1),
            interior.y + row * (scale.cell_height + scale.has_grid_lines),
            scale.cell_width,
            scale.cell_height,
        )
