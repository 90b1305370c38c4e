"""Counts of the open lines through each cell of a k-in-a-row board, for batches of positions."""

from collections.abc import Hashable
from functools import cached_property, lru_cache
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from tuirl.array_types import Array, Bools, Ints
from tuirl.learners.board.player_model.positions import Positions

ROW, COLUMN, DIAGONAL = range(3)


@runtime_checkable
class LineGame(Hashable, Protocol):
    """Rules that are won by a line. A state's cells hold 0, or the player's index plus 1."""

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

    @property
    def cell_count(self) -> int: ...

    @property
    def action_count(self) -> int: ...

    @property
    def line_length(self) -> int: ...

    @property
    def has_gravity(self) -> bool: ...

    @property
    def lines(self) -> Ints: ...

    def get_legal_action_mask(self, states: Ints) -> Bools: ...


class LineGeometry(NamedTuple):
    incidence: Array
    """By line and cell, 1 if the line contains the cell."""
    directions: Ints
    """ROW, COLUMN or DIAGONAL for each line."""
    distances: Array
    """The Euclidean distance between each pair of cells."""
    is_adjacent: Array
    """By pair of cells, 1 if they share a side or a corner."""
    center_distances: Array


@lru_cache(maxsize=4)
def get_line_geometry(board: LineGame) -> LineGeometry:
    incidence = np.zeros((len(board.lines), board.cell_count), np.float32)
    np.put_along_axis(incidence, board.lines, 1, axis=1)
    rows, columns = np.divmod(np.arange(board.cell_count), board.width)
    first_cells, last_cells = board.lines[:, 0], board.lines[:, -1]
    directions = np.select(
        [rows[first_cells] == rows[last_cells], columns[first_cells] == columns[last_cells]],
        [ROW, COLUMN],
        DIAGONAL,
    )
    distances = np.hypot(rows[:, None] - rows, columns[:, None] - columns).astype(np.float32)
    return LineGeometry(
        incidence,
        directions,
        distances,
        ((distances > 0) & (distances < 2)).astype(np.float32),
        np.hypot(rows - rows.mean(), columns - columns.mean()).astype(np.float32),
    )


class LineCounts:
    """The lines of `positions`. Index 0 of a side axis is the player to move, and 1 the other."""

    def __init__(self, board: LineGame, positions: Positions) -> None:
        self.board, self.geometry = board, get_line_geometry(board)
        states, players = positions.states, positions.plies[:, None] % 2
        self.is_empty: Bools = states == 0
        self.pieces = np.array([states == 1 + players, states == 2 - players], np.float32)
        """By side, position and cell, 1 where the side has a piece."""
        changes = positions.histories[:, :-1] != positions.histories[:, 1:]
        self.last_pieces = changes.swapaxes(0, 1)[::-1].astype(np.float32)
        """By side, position and cell, 1 at the side's latest piece."""
        piece_counts = self.pieces @ self.geometry.incidence.T
        self.missing_counts = (board.line_length - piece_counts) * (piece_counts[::-1] == 0)
        """By side, position and line, the pieces that the side lacks, or 0 if it is blocked."""
        self.target_cells = np.broadcast_to(
            np.arange(board.action_count), (len(states), board.action_count)
        )
        """By position and move, the cell that it fills. Arbitrary for an illegal move."""
        if board.has_gravity:
            rows = self.is_empty.reshape(-1, board.height, board.width).sum(axis=1) - 1
            self.target_cells = self.target_cells + board.width * np.maximum(0, rows)

    def sum_by_cell(self, line_values: Array) -> Array:
        """Return, for each cell, the sum of `line_values` over the lines that contain it."""
        sums: Array = line_values.astype(np.float32, copy=False) @ self.geometry.incidence
        return sums

    def select_moves(self, cell_values: Array, row_offset: int = 0) -> Array:
        """Return `cell_values` at `row_offset` rows above each move's cell; 0 off the board."""
        if not self.board.has_gravity:
            return cell_values
        cells = self.target_cells - row_offset * self.board.width
        values: Array = cell_values[..., np.arange(len(cells))[:, None], cells] * (cells >= 0)
        return values

    @cached_property
    def is_playable(self) -> Bools:
        """By position and cell, whether a legal move fills the cell."""
        is_playable = np.zeros_like(self.is_empty)
        np.put_along_axis(is_playable, self.target_cells, True, axis=1)
        return is_playable & self.is_empty

    def find_forks(self, side: int, line_mask: Bools | bool = True) -> tuple[Bools, Bools]:
        """Return two masks by position and cell, from the lines in `line_mask`.

        The first marks the cells that give `side` two new winning cells. The second marks those at
        which a piece of the other side leaves none of them, in positions that have any.
        """
        shape, cell_count = self.is_empty.shape, self.board.cell_count
        rows, line_indices = np.nonzero((self.missing_counts[side] == 2) & line_mask)
        flat_cells = rows[:, None] * cell_count + self.board.lines[line_indices]
        pairs = flat_cells[self.is_empty.ravel()[flat_cells]].reshape(-1, 2)
        pair_codes = np.unique(pairs * self.is_empty.size + pairs[:, ::-1])
        cells, partners = np.divmod(pair_codes, self.is_empty.size)
        is_playable = self.is_playable.ravel()
        is_threat = is_playable[cells] & (
            is_playable[partners] | (partners == cells - self.board.width)
        )
        cells, partners = cells[is_threat], partners[is_threat]
        threat_counts = np.bincount(cells, minlength=self.is_empty.size)
        is_fork = (threat_counts > 1).reshape(shape)
        removed_counts = is_fork + np.bincount(
            partners[threat_counts[cells] == 2], minlength=self.is_empty.size
        ).reshape(shape)
        return is_fork, removed_counts >= np.maximum(1, is_fork.sum(axis=1, keepdims=True))
