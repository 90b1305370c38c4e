"""K-in-a-row board games: tic-tac-toe, four-in-a-row and gomoku.

Cells are indexed in row-major order from the top left. A move is a cell index, or a column index on
a board with gravity. A cell holds EMPTY or `player_index + 1`; player 0 moves first.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from string import ascii_lowercase
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.game import DRAW, UNDECIDED, WIN, Game
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.errors import UsageError
from tuirl.jit.decorators import jitable
from tuirl.jit.reductions import count_nonzero, has_uniform_row, select
from tuirl.registry.large_boards import MAX_SIDE_LENGTH, MIN_SIDE_LENGTH

EMPTY = 0
PLAYER_SYMBOLS = "XO"
TITLES = {"tictactoe": "Tic-tac-toe", "four-in-a-row": "Four in a row", "gomoku": "Gomoku"}
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
MAX_SHORT_WIN_EXTRA_MOVES = 2
"""A win is short if the winner made at most this many moves beyond the line's length."""
TICTACTOE_CELL_NAMES = (
    *("top left", "top edge", "top right"),
    *("left edge", "centre", "right edge"),
    *("bottom left", "bottom edge", "bottom right"),
)


class BoardGeometry(NamedTuple):
    """The dimensions and rules of a board, as a named tuple that numba can compile."""

    width: int
    height: int
    line_length: int
    has_gravity: bool

    @jitable
    def get_target_cell(self, cells: Ints, move: int) -> int:
        """Return the index of the cell that `move` fills, or -1 if the cell or column is full."""
        if not self.has_gravity:
            return move if cells[move] == EMPTY else -1
        for row in range(self.height - 1, -1, -1):
            if cells[row * self.width + move] == EMPTY:
                return row * self.width + move
        return -1

    @jitable
    def count_consecutive_pieces(
        self, cells: Ints, cell: int, piece: int, row_step: int, column_step: int
    ) -> int:
        """Count consecutive `piece` values after `cell` in direction (`row_step`,
        `column_step`).
        """
        row, column, count = cell // self.width + row_step, cell % self.width + column_step, 0
        while (
            0 <= row < self.height
            and 0 <= column < self.width
            and cells[row * self.width + column] == piece
        ):
            row, column, count = row + row_step, column + column_step, count + 1
        return count

    @jitable
    def is_winning_cell(self, cells: Ints, cell: int, piece: int) -> bool:
        """Return whether `piece` in `cell` completes a line. `cell` may be empty or filled."""
        for row_step, column_step in DIRECTIONS:
            forward_count = self.count_consecutive_pieces(cells, cell, piece, row_step, column_step)
            backward_count = self.count_consecutive_pieces(
                cells, cell, piece, -row_step, -column_step
            )
            if backward_count + 1 + forward_count >= self.line_length:
                return True
        return False

    def list_symmetries(self) -> Ints:
        """Return the rotations and reflections that preserve the rules, as cell permutations."""
        grid = np.arange(self.height * self.width).reshape(self.height, self.width)
        views = [grid, grid[:, ::-1]]
        if not self.has_gravity:
            views += [view[::-1] for view in views]
            if self.width == self.height:
                views += [view.T for view in views]
        return np.array([view.ravel() for view in views])


class KInARowRules(Game):
    geometry: BoardGeometry
    lines: Ints
    """The cell indices of every winning line, one line per row."""

    is_vectorized = True

    @property
    def action_count(self) -> int:
        return self.geometry.width if self.geometry.has_gravity else self.max_length

    @property
    def max_length(self) -> int:
        return self.geometry.width * self.geometry.height

    def create_initial_state(self) -> Ints:
        return np.zeros(self.max_length, np.int64)

    @jitable
    def is_legal(self, state: Ints, player: int, action: int) -> Any:
        return state[action] == EMPTY  # With gravity, this is the top cell of the column.

    @jitable
    def apply_action(self, state: Ints, player: int, action: int) -> None:
        has_gravity = self.geometry.has_gravity
        state[self.geometry.get_target_cell(state, action) if has_gravity else action] = player + 1

    @jitable
    def get_result(self, state: Ints, player: int) -> Any:
        result_without_line = select(count_nonzero(state) == len(state), DRAW, UNDECIDED)
        return select(has_uniform_row(state, self.lines, player + 1), WIN, result_without_line)

    @property
    def feature_sizes(self) -> Ints:
        return np.append(np.full(self.max_length, 5), 2)

    @property
    def action_symmetries(self) -> Ints:
        return self.geometry.list_symmetries()[:, : self.action_count]


@dataclass(frozen=True)
class Board(TwoPlayerGame):
    type_name = "board"
    stored_keys: ClassVar = {"line_length": "line", "has_gravity": "drops"}

    width: int
    height: int
    line_length: int
    has_gravity: bool = False

    def __post_init__(self) -> None:
        if not (
            MIN_SIDE_LENGTH <= self.width <= MAX_SIDE_LENGTH
            and MIN_SIDE_LENGTH <= self.height <= MAX_SIDE_LENGTH
        ):
            raise UsageError(
                f"a board's sides must be from {MIN_SIDE_LENGTH} to {MAX_SIDE_LENGTH}, "
                f"not {self.width}x{self.height}"
            )
        longest_side = max(self.width, self.height)
        if not MIN_SIDE_LENGTH <= self.line_length <= longest_side:
            raise UsageError(
                f"a line on a {self.width}x{self.height} board must be from {MIN_SIDE_LENGTH} "
                f"to {longest_side} long, not {self.line_length}"
            )

    @property
    def title(self) -> str:
        size = f"{self.width}x{self.height}"
        generic_title = (
            f"Gomoku {size}" if self.line_length == 5 else f"{self.line_length} in a row on {size}"
        )
        return TITLES.get(self.name, generic_title)

    @property
    def is_enumerable(self) -> bool:
        return self.cell_count == len(TICTACTOE_CELL_NAMES) and not self.has_gravity

    @property
    def has_threats(self) -> bool:
        return True

    @property
    def player_names(self) -> tuple[str, str]:
        return PLAYER_SYMBOLS[0], PLAYER_SYMBOLS[1]

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def cell_count(self) -> int:
        return self.width * self.height

    @property
    def geometry(self) -> BoardGeometry:
        return BoardGeometry(self.width, self.height, self.line_length, self.has_gravity)

    @cached_property
    def rules(self) -> KInARowRules:
        return KInARowRules(self.geometry, self.lines)

    def get_target_cell(self, state: Ints, move: int) -> int:
        """Return the index of the cell that `move` fills, or -1 if the cell or column is full."""
        return self.geometry.get_target_cell(state, move)

    def get_played_cells(self, moves: Iterable[int]) -> list[int]:
        """Return the index of the cell that each of `moves` fills, starting from an empty board."""
        state, cells = self.initial_state, []
        for move in moves:
            cells.append(self.get_target_cell(state, move))
            state[cells[-1]] = 1
        return cells

    def is_short_win(self, ply_count: int) -> bool:
        return (ply_count + 1) // 2 <= self.line_length + MAX_SHORT_WIN_EXTRA_MOVES

    def list_translations(self, moves: Sequence[int]) -> list[tuple[int, ...]]:
        rows, columns = np.divmod(moves, self.width)
        return [
            tuple(move + row_offset * self.width + column_offset for move in moves)
            for row_offset in range(-rows.min(), self.action_count // self.width - rows.max())
            for column_offset in range(-columns.min(), self.width - columns.max())
        ]

    def get_winning_cells(self, state: Ints) -> list[int]:
        pieces = state[self.lines]
        is_complete = (pieces == pieces[:, :1]).all(axis=1) & (pieces[:, 0] != EMPTY)
        return sorted(set(self.lines[is_complete].ravel().tolist()))

    def format_state(self, state: Ints) -> str:
        """Return `state` as slash-separated rows, such as `X.O/.X./..O`."""
        rows = state.reshape(self.height, self.width).tolist()
        return "/".join("".join(f".{PLAYER_SYMBOLS}"[cell] for cell in row) for row in rows)

    def format_diagram(self, state: Ints, markers: Mapping[int, str]) -> list[str]:
        symbols = [f"·{PLAYER_SYMBOLS}"[cell] for cell in state]
        for move, marker in markers.items():
            symbols[self.get_target_cell(state, move)] = marker
        rows = [
            f"{self.format_row(row):>2} {' '.join(row_symbols)}"
            for row, row_symbols in enumerate(batched(symbols, self.width, strict=True))
        ]
        return [*rows, "   " + " ".join(map(self.format_column, range(self.width)))]

    def get_illegal_move_reason(self, state: Ints, move: int) -> str:
        return "a full column" if self.has_gravity else "taken"

    def format_move(self, move: int) -> str:
        """Return `column c` with gravity, `the top left` on 3x3, and otherwise a cell: `h8`."""
        if self.is_enumerable:
            return f"the {TICTACTOE_CELL_NAMES[move]}"
        return "column " * self.has_gravity + self.format_short_move(move)

    def format_short_move(self, move: int) -> str:
        row, column = divmod(move, self.width)
        return self.format_column(column) + ("" if self.has_gravity else self.format_row(row))

    def format_column(self, column: int) -> str:
        """Return the letter of the column with index `column`; `a` is the leftmost."""
        return ascii_lowercase[column]

    def format_row(self, row: int) -> str:
        """Return the number of the row with index `row`; `1` is the bottom one, as in chess."""
        return str(self.height - row)

    @cached_property
    def lines(self) -> Ints:
        """The cell indices of every winning line, one line per row."""
        max_offset = self.line_length - 1
        return np.array(
            [
                [
                    (row + i * row_step) * self.width + column + i * column_step
                    for i in range(self.line_length)
                ]
                for row_step, column_step in DIRECTIONS
                for row, column in np.ndindex(self.height, self.width)
                if row + max_offset * row_step < self.height
                and 0 <= column + max_offset * column_step < self.width
            ]
        )

    @cached_property
    def symmetries(self) -> Ints:
        return self.geometry.list_symmetries()


def create_tictactoe() -> Board:
    return Board("tictactoe", 3, 3, 3)


def create_four_in_a_row() -> Board:
    return Board("four-in-a-row", 7, 6, 4, has_gravity=True)


def create_gomoku() -> Board:
    return Board("gomoku", 9, 9, 5)


def create_sized_gomoku(width: str, height: str) -> Board:
    column_count, row_count = int(width), int(height)
    if max(column_count, row_count) < 5:
        raise UsageError(f"five in a row do not fit on a board of {column_count}x{row_count}")
    return (
        create_gomoku()
        if column_count == row_count == 9
        else Board(f"gomoku:{column_count}x{row_count}", column_count, row_count, 5)
    )


def create_k_in_a_row(width: str, height: str, line_length: str) -> Board:
    column_count, row_count, k = int(width), int(height), int(line_length)
    return (
        create_tictactoe()
        if column_count == row_count == k == 3
        else Board(f"tictactoe:{column_count}x{row_count}:{k}", column_count, row_count, k)
    )
