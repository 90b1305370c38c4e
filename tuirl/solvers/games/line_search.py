"""A fixed baseline for large boards: alpha-beta search with an open-line heuristic.

Learners are rated against this baseline, so it shares no code with them and does not learn.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.board.k_in_a_row import EMPTY, Board, BoardGeometry
from tuirl.jit.decorators import jitable, kernel

COMPLETE_LINE_VALUE = 2.0**20
"""The value of a complete line. All line values are powers of two, so their sums are exact."""
WIN_VALUE = 10 * COMPLETE_LINE_VALUE
BEAM_WIDTHS = (12, 9, 7, 6, 5)
"""The number of top-ranked moves searched at each ply. The last entry applies to deeper plies."""
NODE_DTYPE = np.dtype(
    (
        np.record,
        [
            ("depth", np.int64),
            ("alpha", float),
            ("beta", float),
            ("best_value", float),
            ("move_count", np.int64),
            ("next_move_index", np.int64),
        ],
    )
)


class LineSearch(NamedTuple):
    geometry: BoardGeometry
    lines: Ints
    offsets: Ints
    """CSR offsets into `cell_lines`, indexed by cell."""
    cell_lines: Ints
    line_values: Floats
    """The value of an open line, indexed by its piece count."""
    cells: Ints
    piece_counts: Ints
    """Indexed by player and line."""
    totals: Floats
    """The total value of each player's open lines."""
    cell_scores: Floats
    """By player and cell, the value of the open lines through the cell if a piece were
    added there.
    """
    tie_break_noise: Floats
    """A small random value per cell."""
    nodes: Array
    candidate_cells: Ints
    """The cells to search, indexed by ply."""
    candidate_scores: Floats

    @jitable
    def accumulate_line(self, line: int, sign: int) -> None:
        """Add `line` to `totals` and `cell_scores` if `sign` is 1, or subtract it if `sign`
        is -1.
        """
        for player_index in range(2):
            if self.piece_counts[1 - player_index, line] == 0:
                piece_count = self.piece_counts[player_index, line]
                self.totals[player_index] += sign * self.line_values[piece_count]
                for index in range(self.geometry.line_length):
                    self.cell_scores[player_index, self.lines[line, index]] += (
                        sign * self.line_values[piece_count + 1]
                    )

    @jitable
    def update_cell(self, cell: int, player_index: int, sign: int) -> None:
        self.cells[cell] = player_index + 1 if sign > 0 else EMPTY
        for link_index in range(self.offsets[cell], self.offsets[cell + 1]):
            self.accumulate_line(self.cell_lines[link_index], -1)
            self.piece_counts[player_index, self.cell_lines[link_index]] += sign
            self.accumulate_line(self.cell_lines[link_index], 1)

    @jitable
    def expand_node(self, ply: int, player_index: int) -> None:
        """Generate the moves of the node at `ply`, best first. A forced block consumes no depth."""
        node, candidate_cells, candidate_scores = (
            self.nodes[ply],
            self.candidate_cells[ply],
            self.candidate_scores,
        )
        beam_width = (
            len(candidate_scores) - 1
            if self.geometry.has_gravity
            else BEAM_WIDTHS[min(ply, len(BEAM_WIDTHS) - 1)]
        )
        node.best_value, node.move_count, node.next_move_index, blocking_cell = -np.inf, 0, 0, -1
        for move in range(self.geometry.width if self.geometry.has_gravity else len(self.cells)):
            cell = self.geometry.get_target_cell(self.cells, move)
            if cell < 0:
                continue
            if self.cell_scores[player_index, cell] >= COMPLETE_LINE_VALUE:
                node.best_value, node.move_count, candidate_cells[0] = WIN_VALUE - ply, 0, cell
                return
            if self.cell_scores[1 - player_index, cell] >= COMPLETE_LINE_VALUE:
                blocking_cell = cell
            if node.depth > 0:
                score = (
                    1.25 * self.cell_scores[player_index, cell]
                    + self.cell_scores[1 - player_index, cell]
                )
                score, index = score + self.tie_break_noise[cell], node.move_count
                while index > 0 and candidate_scores[index - 1] < score:
                    candidate_cells[index], candidate_scores[index] = (
                        candidate_cells[index - 1],
                        candidate_scores[index - 1],
                    )
                    index -= 1
                candidate_cells[index], candidate_scores[index], node.move_count = (
                    cell,
                    score,
                    min(node.move_count + 1, beam_width),
                )
        if blocking_cell >= 0:
            node.depth, node.move_count, candidate_cells[0] = node.depth + 1, 1, blocking_cell
        elif node.move_count == 0:
            node.best_value = 1.5 * self.totals[player_index] - self.totals[1 - player_index]

    @jitable
    def find_best_cell(self, root_player: int, depth: int) -> int:
        """Return the best cell for `root_player` at `depth`.

        Its value is stored in `nodes[0].best_value`.
        """
        ply, root = 0, self.nodes[0]
        root.depth, root.alpha, root.beta = depth, -np.inf, np.inf
        self.expand_node(0, root_player)
        best_cell = self.candidate_cells[0, 0]
        while True:
            node, player_index = self.nodes[ply], (root_player + ply) % 2
            if node.next_move_index < node.move_count and node.best_value < node.beta:
                self.update_cell(self.candidate_cells[ply, node.next_move_index], player_index, 1)
                child, ply = self.nodes[ply + 1], ply + 1
                child.depth, child.alpha = node.depth - 1, -node.beta
                child.beta = -max(node.alpha, node.best_value)
                self.expand_node(ply, 1 - player_index)
            elif ply == 0:
                return int(best_cell)
            else:
                parent, ply = self.nodes[ply - 1], ply - 1
                cell, parent.next_move_index = (
                    self.candidate_cells[ply, parent.next_move_index],
                    parent.next_move_index + 1,
                )
                self.update_cell(cell, 1 - player_index, -1)
                if -node.best_value > parent.best_value:
                    parent.best_value, best_cell = -node.best_value, cell if ply == 0 else best_cell


@kernel
def search_positions(
    search: LineSearch, played_cells: Ints, depth: int, rng: Generator, cells: Ints, values: Floats
) -> None:
    """Write the best cell and its value for each row of `played_cells` to `cells` and `values`."""
    ply_count = played_cells.shape[1]
    for game_index in range(len(played_cells)):
        for cell in range(len(search.tie_break_noise)):
            search.tie_break_noise[cell] = 1e-9 * rng.random()
        for ply in range(ply_count):
            search.update_cell(played_cells[game_index, ply], ply % 2, 1)
        cells[game_index] = search.find_best_cell(ply_count % 2, depth)
        values[game_index] = search.nodes[0].best_value
        for ply in range(ply_count):
            search.update_cell(played_cells[game_index, ply], ply % 2, -1)


def find_best_cells(
    board: Board, played_cells: Ints, depth: int, rng: Generator
) -> tuple[Ints, Floats]:
    """Return the best cell and its search value for each row of `played_cells`.

    A value whose magnitude exceeds COMPLETE_LINE_VALUE is a win or loss found by the search.
    """
    lines, line_cells = board.lines, board.lines.ravel()
    line_values = np.array(
        [0, *0.25 ** np.arange(board.line_length - 2, -1, -1), COMPLETE_LINE_VALUE, 0]
    )
    line_counts, capacity = (
        np.bincount(line_cells, minlength=board.cell_count),
        max(board.width, *BEAM_WIDTHS) + 1,
    )
    search = LineSearch(
        board.geometry,
        lines,
        np.concatenate([[0], line_counts.cumsum()]),
        line_cells.argsort(kind="stable") // board.line_length,
        line_values,
        np.zeros(board.cell_count, np.int64),
        np.zeros((2, len(lines)), np.int64),
        np.zeros(2),
        np.array([line_counts * line_values[1]] * 2),
        np.zeros(board.cell_count),
        np.zeros(board.cell_count + 1, NODE_DTYPE),
        np.zeros((board.cell_count + 1, capacity), np.int64),
        np.zeros(capacity),
    )
    cells, search_values = np.zeros(len(played_cells), np.int64), np.zeros(len(played_cells))
    search_positions(compiled=True)(
        search, np.ascontiguousarray(played_cells), depth, rng, cells, search_values
    )
    return cells, search_values
