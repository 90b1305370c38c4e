"""The tuple tables of the n-tuple network, and each board's layout of them.

A `TupleTable` subclass defines how the pieces in a tuple of cells encode a weight index.
`create_layout` selects the tables and their tuples: winning lines, random walks, windows and
squares. Saves contain only weights, so a layout must never change.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from random import Random

import numpy as np

from tuirl.environments.board.k_in_a_row import PLAYER_SYMBOLS, Board

CellTuple = tuple[int, ...]
IndexIncrements = dict[int, tuple[int, int]]
"""By cell, the amount that each player's piece adds to an index."""

EMPTY_SYMBOL, PLAYABLE_SYMBOL = ".", "_"
PIECE_COUNT_BASE = 16


@dataclass(frozen=True)
class TupleTable(ABC):
    board: Board
    cell_tuples: tuple[CellTuple, ...]
    """The cell tuples that share this table's weights."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def get_increments(self, cells: CellTuple) -> IndexIncrements: ...

    @abstractmethod
    def format_pattern(self, index: int) -> str:
        """Return the pattern that `index` encodes, as text."""

    def get_empty_index(self) -> int:
        """Return the index on an empty board."""
        return 0

    def format_cells(self) -> str:
        """Return the cells that this table reads, as text."""
        return " ".join(map(str, self.cell_tuples[0]))


class PieceCountTable(TupleTable):
    """A table indexed by each player's piece count in a tuple, regardless of arrangement."""

    @property
    def size(self) -> int:
        return PIECE_COUNT_BASE**2

    def get_increments(self, cells: CellTuple) -> IndexIncrements:
        return dict.fromkeys(cells, (1, PIECE_COUNT_BASE))

    def format_cells(self) -> str:
        return "any line"

    def format_pattern(self, index: int) -> str:
        return f"{index % PIECE_COUNT_BASE} X and {index // PIECE_COUNT_BASE} O"


class TernaryTable(TupleTable):
    """A table indexed by one base-3 digit per cell: empty, X or O."""

    @property
    def size(self) -> int:
        return int(3 ** len(self.cell_tuples[0]))

    def get_increments(self, cells: CellTuple) -> IndexIncrements:
        return {cell: (3**digit, 2 * 3**digit) for digit, cell in enumerate(cells)}

    def format_pattern(self, index: int) -> str:
        digits = range(len(self.cell_tuples[0]))
        return "".join((EMPTY_SYMBOL + PLAYER_SYMBOLS)[index // 3**digit % 3] for digit in digits)


class ColumnSegmentTable(TupleTable):
    """A table for boards with gravity, indexed by bottom-up segments of several columns.

    A cell is X, O, playable or unreachable, but gravity excludes most of a segment's 4**n patterns.
    A segment therefore uses n + 1 bits: one per piece below a leading 1, or all 0 if unreachable.
    """

    def split_into_segments(self, cells: CellTuple) -> list[CellTuple]:
        width = self.board.width
        columns = dict.fromkeys(cell % width for cell in cells)
        return [tuple(cell for cell in cells if cell % width == column) for column in columns]

    @cached_property
    def bit_offsets(self) -> list[int]:
        """The bit offset of each segment, followed by the total bit count."""
        return [
            0,
            *accumulate(
                len(segment) + 1 for segment in self.split_into_segments(self.cell_tuples[0])
            ),
        ]

    @property
    def size(self) -> int:
        return 1 << self.bit_offsets[-1]

    def get_increments(self, cells: CellTuple) -> IndexIncrements:
        increments: IndexIncrements = {}
        for segment, bit_offset in zip(
            self.split_into_segments(cells), self.bit_offsets, strict=False
        ):
            if (cell_below := segment[0] + self.board.width) < self.board.cell_count:
                increments[cell_below] = (1 << bit_offset, 1 << bit_offset)
            increments |= {
                cell: (1 << bit_offset + row, 2 << bit_offset + row)
                for row, cell in enumerate(segment)
            }
        return increments

    def get_empty_index(self) -> int:
        bottom_row_start = self.board.cell_count - self.board.width
        segments = zip(
            self.split_into_segments(self.cell_tuples[0]), self.bit_offsets, strict=False
        )
        return sum(
            1 << bit_offset for segment, bit_offset in segments if segment[0] >= bottom_row_start
        )

    def format_pattern(self, index: int) -> str:
        text = ""
        for start_bit, end_bit in zip(self.bit_offsets, self.bit_offsets[1:], strict=False):
            code, length = (index % (1 << end_bit)) >> start_bit, end_bit - start_bit - 1
            pieces = "".join(
                PLAYER_SYMBOLS[code >> row & 1] for row in range(code.bit_length() - 1)
            )
            text += (pieces + PLAYABLE_SYMBOL * (code > 0)).ljust(length, EMPTY_SYMBOL)[:length]
        return text


RANDOM_WALK_COUNT = 64
MAX_WALK_BITS = 16
MAX_WINDOW_LENGTH = 9


def create_line_count_table(board: Board) -> PieceCountTable:
    return PieceCountTable(board, tuple(map(tuple, board.lines.tolist())))


@lru_cache(maxsize=4)
def create_layout(board: Board) -> tuple[TupleTable, ...]:
    """Return the tables of `board`. The line-count table is first, for win detection in search."""
    pattern_tables = (
        generate_random_walk_tables(board)
        if board.has_gravity
        else (*generate_window_tables(board), *generate_square_tables(board))
    )
    return (create_line_count_table(board), *pattern_tables)


def get_symmetric_tuples(board: Board, cells: Iterable[int]) -> tuple[CellTuple, ...]:
    """Return the distinct rotations and reflections of `cells`, which share one table."""
    return tuple(dict.fromkeys(map(tuple, board.symmetries[:, list(cells)].tolist())))


def generate_random_walk_tables(board: Board) -> Iterator[ColumnSegmentTable]:
    """Yield tables of winning lines, each extended by a random walk up to MAX_WALK_BITS
    index bits.
    """
    next_random = Random(0).random
    lines = [sorted(line) for line in board.lines.tolist()]
    lines = [line for line in lines if line == min(map(sorted, get_symmetric_tuples(board, line)))]
    lines.sort(key=lambda _: next_random())
    for walk_index in range(RANDOM_WALK_COUNT):
        cells = set(lines[walk_index % len(lines)][: MAX_WALK_BITS // 2])
        rejected_cells = set[int]()  # A tuple only grows, so a rejected cell never fits later.
        for _ in range(200):
            row, column = divmod(sorted(cells)[int(next_random() * len(cells))], board.width)
            row, column = row + int(next_random() * 3) - 1, column + int(next_random() * 3) - 1
            is_on_board = 0 <= row < board.height and 0 <= column < board.width
            if (
                is_on_board
                and (candidate_cell := row * board.width + column) not in cells
                and candidate_cell not in rejected_cells
            ):
                extended_cells = fill_column_gaps(board, cells | {candidate_cell})
                if (
                    len(extended_cells) + len({cell % board.width for cell in extended_cells})
                    <= MAX_WALK_BITS
                ):
                    cells = set(extended_cells)
                else:
                    rejected_cells.add(candidate_cell)
        yield ColumnSegmentTable(board, get_symmetric_tuples(board, fill_column_gaps(board, cells)))


def fill_column_gaps(board: Board, cells: set[int]) -> list[int]:
    """Return `cells` plus the gaps between them in each column, left to right and bottom to top."""
    ordered_cells: list[int] = []
    for column in range(board.width):
        if column_cells := [cell for cell in cells if cell % board.width == column]:
            ordered_cells += range(max(column_cells), min(column_cells) - 1, -board.width)
    return ordered_cells


def generate_window_tables(board: Board) -> Iterator[TernaryTable]:
    """Yield translation-invariant tables of straight windows that cover a line and both its
    ends.
    """
    windows_by_length: dict[int, list[CellTuple]] = {}
    for full_line in generate_full_lines(board):
        length = min(len(full_line), board.line_length + 2, MAX_WINDOW_LENGTH)
        for start in range(len(full_line) - length + 1):
            window = full_line[start : start + length]
            windows_by_length.setdefault(length, []).extend((window, window[::-1]))
    return (TernaryTable(board, tuple(cell_tuples)) for cell_tuples in windows_by_length.values())


def generate_full_lines(board: Board) -> Iterator[CellTuple]:
    """Yield the rows, columns and diagonals that are at least `board.line_length` cells long."""
    grid = np.arange(board.cell_count).reshape(board.height, board.width)
    offsets = range(-board.height, board.width)
    diagonals = [view.diagonal(offset) for view in (grid, grid[:, ::-1]) for offset in offsets]
    return (
        tuple(cells.tolist())
        for cells in (*grid, *grid.T, *diagonals)
        if len(cells) >= board.line_length
    )


def generate_square_tables(board: Board) -> Iterator[TernaryTable]:
    """Yield location-specific tables of all 3x3 squares, which capture line intersections."""
    grid = np.arange(board.cell_count).reshape(board.height, board.width)
    seen: set[frozenset[int]] = set()
    for row, column in np.ndindex(board.height - 2, board.width - 2):
        cell_tuples = get_symmetric_tuples(board, grid[row : row + 3, column : column + 3].ravel())
        if frozenset(cell_tuples[0]) not in seen:
            seen.update(map(frozenset, cell_tuples))
            yield TernaryTable(board, cell_tuples)
