"""Tactical facts about a position on a k-in-a-row board, derived from its winning lines."""

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.k_in_a_row import EMPTY, Board
from tuirl.environments.board.tactics import OpenLine, Tactics


class LineTactics(Tactics[Board]):
    def list_fork_moves(self, player_index: int) -> list[int]:
        game, board = self.game, self.game.environment
        if game.is_terminal:
            return []
        moves = game.get_legal_actions()
        if not board.has_gravity:
            lines, piece_counts = _find_open_lines(board, game.state, player_index)
            line_counts = np.bincount(
                lines[piece_counts == board.line_length - 2].ravel(), minlength=board.cell_count
            )
            moves = [move for move in moves if line_counts[move] > 1]

        def is_fork(move: int) -> bool:
            state = board.apply_action(game.state, move, player_index)
            return (
                _count_winning_cells(board, state, player_index) > 1
                and _count_winning_cells(board, state, 1 - player_index) == 0
            )

        return [*filter(is_fork, moves)]

    def list_poisoned_moves(self, player_index: int) -> list[int]:
        game, board = self.game, self.game.environment
        if not board.has_gravity:
            return []
        return [
            move
            for move in game.get_legal_actions()
            if (cell := board.get_target_cell(game.state, move) - board.width) >= 0
            and board.geometry.is_winning_cell(game.state, cell, 2 - player_index)
        ]

    def find_fullest_line(self, player_index: int, move: int | None = None) -> OpenLine | None:
        game, board = self.game, self.game.environment
        lines, piece_counts = _find_open_lines(board, game.state, player_index)
        if move is not None:
            contains_cell = (lines == board.get_target_cell(game.state, move)).any(axis=1)
            lines, piece_counts = lines[contains_cell], piece_counts[contains_cell]
        if not len(lines):
            return None
        name = _format_line(board, lines[piece_counts.argmax()].tolist())
        return OpenLine(name, int(piece_counts.max()), board.line_length)

    def count_open_lines(self, player_index: int) -> int:
        return len(_find_open_lines(self.game.environment, self.game.state, player_index)[0])

    def is_dead_draw(self) -> bool:
        game, board = self.game, self.game.environment
        empty_count = board.cell_count - len(game.moves)
        return all(
            line is None
            or line.length - line.piece_count > (empty_count + (index == game.current_player)) // 2
            for index, line in ((index, self.find_fullest_line(index)) for index in (0, 1))
        )


def _find_open_lines(board: Board, state: Ints, player_index: int) -> tuple[Ints, Ints]:
    """Return the lines without an opponent's piece, and the piece count of each."""
    lines = board.lines[(state[board.lines] != 2 - player_index).all(axis=1)]
    return lines, (state[lines] != EMPTY).sum(axis=1)


def _count_winning_cells(board: Board, state: Ints, player_index: int) -> int:
    lines, piece_counts = _find_open_lines(board, state, player_index)
    cells = {cell for cell in lines[piece_counts == board.line_length - 1].flat if not state[cell]}
    return sum(
        not board.has_gravity or board.get_target_cell(state, cell % board.width) == cell
        for cell in cells
    )


def _format_line(board: Board, cells: list[int]) -> str:
    (first_row, first_column), (last_row, last_column) = sorted(
        (divmod(cell, board.width) for cell in (cells[0], cells[-1])), key=lambda end: end[1]
    )
    if board.is_enumerable:
        if first_row == last_row:
            return f"the {('top', 'middle', 'bottom')[first_row]} row"
        if first_column == last_column:
            return f"the {('left', 'middle', 'right')[first_column]} column"
        return "a diagonal"
    if first_row == last_row:
        return f"row {board.format_row(first_row)}"
    if first_column == last_column:
        return f"column {board.format_column(first_column)}"
    first_cell = board.format_column(first_column) + board.format_row(first_row)
    last_cell = board.format_column(last_column) + board.format_row(last_row)
    return f"the {first_cell}-{last_cell} diagonal"
