"""A compiled, depth-limited AND/OR search that decides forced wins on k-in-a-row boards.

Every pruning rule is exact, so both results are proofs. Without gravity an extra piece never harms
its owner, which justifies two rules:

- A cell on no line that either player can complete in time is equivalent to a pass, and is skipped.
- The defender blocks every line if their potential is low (Erdős and Selfridge, 1973).
"""

from typing import NamedTuple

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.k_in_a_row import EMPTY, Board, BoardGeometry
from tuirl.jit.decorators import jitable, kernel

DISPROVED, PROVED, UNKNOWN = 0, 1, -1
NO_CELL = -1
TABLE_SIZE = 2**18
KEY, MIN_PROVED_LENGTH, MAX_DISPROVED_LENGTH = range(3)
"""The columns of the transposition table."""
UNBOUNDED_LENGTH = 1_000
MAX_ORDERED_MISSING_COUNT = 6
"""Lines that lack more pieces than this have the same weight in move ordering."""


class LineProofSearch(NamedTuple):
    """The state of the search. A `length` is the number of moves that the attacker has left."""

    geometry: BoardGeometry
    lines: Ints
    offsets: Ints
    """CSR offsets into `cell_lines`, indexed by cell."""
    cell_lines: Ints
    cells: Ints
    piece_counts: Ints
    """Indexed by player and line."""
    open_line_counts: Ints
    """By player and number of missing pieces, the count of lines without an opponent's piece."""
    zobrist_keys: Ints
    """Indexed by player and cell. The extra last column identifies the attacker."""
    position_key: Ints
    table: Ints
    cell_scores: Ints
    """By ply and cell, the priority of a move that is still to be searched, or else 0."""
    played_cells: Ints
    """Indexed by ply."""

    @jitable
    def count_open_line(self, line: int, sign: int) -> None:
        for player_index in range(2):
            if self.piece_counts[1 - player_index, line] == 0:
                missing_count = self.geometry.line_length - self.piece_counts[player_index, line]
                self.open_line_counts[player_index, missing_count] += sign

    @jitable
    def update_cell(self, cell: int, player_index: int, sign: int) -> None:
        """Add a piece of `player_index` to `cell` if `sign` is 1, or remove it if `sign` is -1."""
        self.cells[cell] = player_index + 1 if sign > 0 else EMPTY
        self.position_key[0] ^= self.zobrist_keys[player_index, cell]
        for link_index in range(self.offsets[cell], self.offsets[cell + 1]):
            line = self.cell_lines[link_index]
            self.count_open_line(line, -1)
            self.piece_counts[player_index, line] += sign
            self.count_open_line(line, 1)

    @jitable
    def is_playable(self, cell: int) -> bool:
        below = cell + self.geometry.width
        return bool(
            self.cells[cell] == EMPTY
            and (
                not self.geometry.has_gravity
                or below >= len(self.cells)
                or self.cells[below] != EMPTY
            )
        )

    @jitable
    def find_winning_cell(self, player_index: int, excluded_cell: int) -> int:
        """Return a playable cell other than `excluded_cell` that completes a line, or NO_CELL."""
        line_length = self.geometry.line_length
        if self.open_line_counts[player_index, 1] > 0:
            for line in range(len(self.lines)):
                if (
                    self.piece_counts[player_index, line] == line_length - 1
                    and self.piece_counts[1 - player_index, line] == 0
                ):
                    for index in range(line_length):
                        cell = int(self.lines[line, index])
                        if cell != excluded_cell and self.is_playable(cell):
                            return cell
        return NO_CELL

    @jitable
    def is_blockable(self, attacker: int, is_attacker_turn: bool, length: int) -> bool:
        """Return whether the defender can block all lines that lack at most `length` pieces."""
        potential, weight = 0.0, 1.0
        for missing_count in range(1, min(length, self.geometry.line_length) + 1):
            weight /= 2
            potential += weight * self.open_line_counts[attacker, missing_count]
        if self.geometry.has_gravity:
            return potential == 0
        return potential < (0.5 if is_attacker_turn else 1.0)

    @jitable
    def score_cells(self, ply: int, attacker: int, length: int, defender_length: int) -> None:
        """Write the priority of each move that can affect the result to `cell_scores[ply]`."""
        line_length = self.geometry.line_length
        for player_index in range(2):
            max_missing_count = length if player_index == attacker else defender_length
            for line in range(len(self.lines)):
                missing_count = line_length - self.piece_counts[player_index, line]
                if (
                    missing_count <= max_missing_count
                    and self.piece_counts[1 - player_index, line] == 0
                ):
                    exponent = 2 * max(0, MAX_ORDERED_MISSING_COUNT - missing_count)
                    weight = (2 if player_index == attacker else 1) << exponent
                    for index in range(line_length):
                        self.cell_scores[ply, self.lines[line, index]] += weight
        for cell in range(len(self.cells)):
            if not self.is_playable(cell):
                self.cell_scores[ply, cell] = 0
            elif self.geometry.has_gravity:  # Zugzwang makes every column relevant.
                self.cell_scores[ply, cell] += 1

    @jitable
    def expand_node(self, ply: int, player_index: int, attacker: int, length: int) -> int:
        """Return the node's result, or UNKNOWN after generating the moves of `player_index`."""
        is_attacker_turn = player_index == attacker
        if self.is_blockable(attacker, is_attacker_turn, length):
            return DISPROVED
        if self.find_winning_cell(player_index, NO_CELL) != NO_CELL:
            return PROVED if is_attacker_turn else DISPROVED
        if is_attacker_turn and length == 1:
            return DISPROVED
        forced_cell = self.find_winning_cell(1 - player_index, NO_CELL)
        if (
            forced_cell != NO_CELL
            and self.find_winning_cell(1 - player_index, forced_cell) != NO_CELL
        ):
            return DISPROVED if is_attacker_turn else PROVED
        key = self.position_key[0] ^ self.zobrist_keys[attacker, len(self.cells)]
        slot = key & (TABLE_SIZE - 1)
        if self.table[slot, KEY] == key:
            if length >= self.table[slot, MIN_PROVED_LENGTH]:
                return PROVED
            if length <= self.table[slot, MAX_DISPROVED_LENGTH]:
                return DISPROVED
        for cell in range(len(self.cells)):
            self.cell_scores[ply, cell] = 1 if cell == forced_cell else 0
        if forced_cell == NO_CELL:
            self.score_cells(ply, attacker, length, length - 1 if is_attacker_turn else length)
        return UNKNOWN

    @jitable
    def pop_best_cell(self, ply: int) -> int:
        best_cell, best_score = NO_CELL, 0
        for cell in range(len(self.cells)):
            if self.cell_scores[ply, cell] > best_score:
                best_cell, best_score = cell, self.cell_scores[ply, cell]
        if best_cell != NO_CELL:
            self.cell_scores[ply, best_cell] = 0
        return best_cell

    @jitable
    def store_result(self, attacker: int, length: int, result: int) -> None:
        key = self.position_key[0] ^ self.zobrist_keys[attacker, len(self.cells)]
        slot = key & (TABLE_SIZE - 1)
        if self.table[slot, KEY] != key:
            self.table[slot, KEY] = key
            self.table[slot, MIN_PROVED_LENGTH] = UNBOUNDED_LENGTH
            self.table[slot, MAX_DISPROVED_LENGTH] = 0
        self.table[slot, MIN_PROVED_LENGTH if result == PROVED else MAX_DISPROVED_LENGTH] = length


@kernel
def decide_forced_win(
    search: LineProofSearch,
    cells: Ints,
    player_index: int,
    attacker: int,
    length: int,
    node_limit: int,
) -> tuple[int, int]:
    """Decide whether `attacker` wins within `length` moves from the non-terminal `cells`.

    `player_index` is to move. Return the result, which is UNKNOWN at `node_limit`, and the number
    of nodes searched.
    """
    for cell in range(len(cells)):
        if search.cells[cell] != cells[cell]:
            if search.cells[cell] != EMPTY:
                search.update_cell(cell, search.cells[cell] - 1, -1)
            if cells[cell] != EMPTY:
                search.update_cell(cell, cells[cell] - 1, 1)
    ply, node_count = 0, 1
    result = search.expand_node(ply, player_index, attacker, length)
    while result == UNKNOWN or ply > 0:
        if result != UNKNOWN:
            ply, player_index = ply - 1, 1 - player_index
            length += 1 if player_index == attacker else 0
            search.update_cell(search.played_cells[ply], player_index, -1)
            if (result == PROVED) == (player_index == attacker):
                search.store_result(attacker, length, result)
            else:
                result = UNKNOWN
            continue
        cell = search.pop_best_cell(ply)
        if cell == NO_CELL:
            result = DISPROVED if player_index == attacker else PROVED
            search.store_result(attacker, length, result)
        elif node_count >= node_limit:
            break
        else:
            search.played_cells[ply] = cell
            search.update_cell(cell, player_index, 1)
            length -= 1 if player_index == attacker else 0
            ply, player_index, node_count = ply + 1, 1 - player_index, node_count + 1
            result = search.expand_node(ply, player_index, attacker, length)
    return result, node_count


def create_search(board: Board) -> LineProofSearch:
    """Return the search state for the empty `board`."""
    lines, cell_count = board.lines, board.cell_count
    open_line_counts = np.zeros((2, board.line_length + 1), np.int64)
    open_line_counts[:, -1] = len(lines)
    return LineProofSearch(
        board.geometry,
        lines,
        np.append(0, np.bincount(lines.ravel(), minlength=cell_count).cumsum()),
        lines.ravel().argsort(kind="stable") // board.line_length,
        board.initial_state,
        np.zeros((2, len(lines)), np.int64),
        open_line_counts,
        np.random.default_rng(0).integers(1, 2**63, (2, cell_count + 1)),
        np.zeros(1, np.int64),
        np.zeros((TABLE_SIZE, 3), np.int64),
        np.zeros((cell_count + 1, cell_count), np.int64),
        np.zeros(cell_count + 1, np.int64),
    )
