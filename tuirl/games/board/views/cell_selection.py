"""Selection of any move on a grid, one cell of its path at a time."""

from functools import cached_property
from typing import Any

from tuirl.environments.board.move_paths import CellPath, compute_move_changes, compute_move_paths
from tuirl.environments.board.two_player import GameState

type Coordinates = tuple[int, int]


class CellSelection:
    """The legal moves of one position, and the cells that the user has selected so far.

    A move is selected by the next cell of its path. One with no further cell, such as a pass, is
    a button, whose coordinates are in an extra row below the grid.
    """

    def __init__(self, game: GameState[Any]) -> None:
        self.game = game.copy_with_moves()
        shape: tuple[int, int] = game.environment.shape
        self.row_count, self.column_count = shape
        self.changes = compute_move_changes(game)
        self.paths = compute_move_paths(game, self.changes)
        self.selected_cells: CellPath = ()

    @cached_property
    def last_path(self) -> CellPath:
        """The path of the move that led to this position."""
        if not (moves := self.game.moves):
            return ()
        return CellSelection(self.game.copy_at_ply(len(moves) - 1)).paths[moves[-1]]

    def get_prefix(self, move: int) -> CellPath:
        """Return `selected_cells` if the path of `move` begins with them, or else no cells."""
        is_match = self.paths[move][: len(self.selected_cells)] == self.selected_cells
        return self.selected_cells if is_match else ()

    def get_next_cell(self, move: int) -> int | None:
        return next(iter(self.paths[move][len(self.get_prefix(move)) :]), None)

    def list_candidates(self) -> list[int]:
        """Return the moves whose paths begin with `selected_cells`."""
        return [move for move in self.paths if self.get_prefix(move) == self.selected_cells]

    def list_button_moves(self) -> list[int]:
        return [move for move in self.list_candidates() if self.get_next_cell(move) is None]

    def is_last_step(self, move: int) -> bool:
        """Return whether confirming `move` plays it, instead of selecting its next cell."""
        if (cell := self.get_next_cell(move)) is None:
            return True
        prefix = (*self.get_prefix(move), cell)
        return [path for path in self.paths.values() if path[: len(prefix)] == prefix] == [prefix]

    def confirm_move(self, move: int) -> bool:
        """Return True if `move` is to be played, or else select its next cell."""
        if move not in self.paths or self.is_last_step(move):
            return True
        self.selected_cells = self.paths[move][: len(self.get_prefix(move)) + 1]
        return False

    def get_coordinates(self, move: int) -> Coordinates:
        if (cell := self.get_next_cell(move)) is not None:
            return divmod(cell, self.column_count)
        buttons = self.list_button_moves()
        return self.row_count, buttons.index(move) if move in buttons else 0

    def find_nearest_move(
        self, origin: Coordinates, row_offset: int, column_offset: int
    ) -> int | None:
        """Return the candidate nearest to `origin` in the offsets' direction, if they have one.

        Vertical steps visit every row with a candidate, and horizontal ones prefer the same row, so
        every candidate can be reached.
        """
        distances = {}
        for move in self.list_candidates():
            row, column = self.get_coordinates(move)
            rows, columns = row - origin[0], column - origin[1]
            if not (row_offset or column_offset):
                distances[move] = 0, rows**2 + columns**2
            elif rows * row_offset + columns * column_offset > 0:
                distances[move] = abs(rows), abs(columns)
        return min(distances, key=distances.__getitem__, default=None)
