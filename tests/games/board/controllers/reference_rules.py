"""Brute-force rules that share no code with the package, for checking remarks.

A position is a tuple of move names, such as ("h8", "column c", "top left", "2 from A").
"""

import re
from functools import cache
from itertools import product

SQUARE_NAMES = [
    *("top left", "top edge", "top right", "left edge", "centre", "right edge"),
    *("bottom left", "bottom edge", "bottom right"),
]


class ReferenceRules:
    is_small = has_lines = has_gravity = False

    def parse_moves(self, text):
        return re.findall(self.move_pattern, text)

    def list_wins(self, moves, player_index=None):
        player_index = len(moves) % 2 if player_index is None else player_index
        return [move for move in self.list_moves(moves) if self.is_win(moves, move, player_index)]

    def is_lost_in_one(self, moves):
        legal_moves = self.list_moves(moves)
        return not self.list_wins(moves) and all(
            self.list_wins((*moves, move)) for move in legal_moves
        )

    def solve_moves(self, moves):
        """Return each move's minimax value for the player to move."""
        return {
            move: solve_move(self, self.normalize(moves), move) for move in self.list_moves(moves)
        }


@cache
def solve_move(rules, moves, move):
    if rules.is_win(moves, move, len(moves) % 2):
        return 1
    return 1 - max(rules.solve_moves((*moves, move)).values(), default=0.5)


class NimRules(ReferenceRules):
    is_small, move_pattern = True, r"\d from [ABC]"
    move_names = tuple(
        f"{count + 1} from {heap}"
        for heap, size in zip("ABC", (3, 4, 5), strict=True)
        for count in range(size)
    )

    def get_heaps(self, moves):
        return {
            heap: size - sum(int(move[0]) for move in moves if move[-1] == heap)
            for heap, size in zip("ABC", (3, 4, 5), strict=True)
        }

    def normalize(self, moves):
        return tuple(sorted(moves))

    def list_moves(self, moves):
        heaps = self.get_heaps(moves)
        return [move for move in self.move_names if int(move[0]) <= heaps[move[-1]]]

    def is_win(self, moves, move, player_index):
        return int(move[0]) == sum(self.get_heaps(moves).values())

    def is_equivalent(self, moves, other_moves):
        return sorted(self.get_heaps(moves).values()) == sorted(
            self.get_heaps(other_moves).values()
        )


class BoardRules(ReferenceRules):
    """K in a row on cells (x, y), with y = 0 at the bottom."""

    has_lines = True

    def __init__(self, width, height, length, has_gravity=False):
        self.width, self.height, self.length, self.has_gravity = width, height, length, has_gravity
        self.is_small = width == height == 3
        cells = [(x, y) for y in reversed(range(height)) for x in range(width)]
        if has_gravity:
            self.move_names = [f"column {'abcdefg'[x]}" for x in range(width)]
        else:
            names = [f"{'abcdefghi'[x]}{y + 1}" for x, y in cells]
            self.move_names = SQUARE_NAMES if self.is_small else names
            self.cells_by_name = dict(zip(self.move_names, cells, strict=True))
        self.move_pattern = rf"(?<![-\w])(?:{'|'.join(self.move_names)})(?![-\w])"
        lines = (
            {(x + step * dx, y + step * dy) for step in range(length)}
            for (x, y), (dx, dy) in product(cells, ((1, 0), (0, 1), (1, 1), (1, -1)))
        )
        self.lines = [line for line in lines if line <= set(cells)]
        self.lines_by_cell = {cell: [line for line in self.lines if cell in line] for cell in cells}
        self.get_pieces = cache(self.get_pieces)

    def normalize(self, moves):
        result = list(moves)
        result[::2], result[1::2] = sorted(moves[::2]), sorted(moves[1::2])
        return tuple(result)

    def get_cell(self, moves, move):
        if self.has_gravity:
            return self.move_names.index(move), moves.count(move)
        return self.cells_by_name[move]

    def get_pieces(self, moves, player_index):
        """Return the cells of `player_index`. A move of None is a pass."""
        plies = range(player_index, len(moves), 2)
        return {self.get_cell(moves[:ply], moves[ply]) for ply in plies if moves[ply]}

    def list_moves(self, moves):
        capacity = self.height if self.has_gravity else 1
        return [move for move in self.move_names if moves.count(move) < capacity]

    def is_win(self, moves, move, player_index):
        cell = self.get_cell(moves, move)
        pieces = self.get_pieces(moves, player_index) | {cell}
        return any(line <= pieces for line in self.lines_by_cell[cell])

    def give_turn(self, moves, player_index):
        return moves if len(moves) % 2 == player_index else (*moves, None)

    def can_fork(self, moves, player_index):
        moves = self.give_turn(moves, player_index)
        return any(
            len(self.list_wins((*moves, move), player_index)) > 1
            and not self.list_wins((*moves, move))
            for move in self.list_moves(moves)
        )

    def list_open_lines(self, moves, player_index):
        return [line for line in self.lines if not line & self.get_pieces(moves, 1 - player_index)]

    def is_line_named(self, line, text):
        (first_x, first_y), *_, (last_x, last_y) = sorted(line)
        letters = "abcdefghi"
        if first_y == last_y:
            name = (
                f"the {('bottom', 'middle', 'top')[first_y]} row"
                if self.is_small
                else f"row {first_y + 1}"
            )
        elif first_x == last_x:
            name = (
                f"the {('left', 'middle', 'right')[first_x]} column"
                if self.is_small
                else f"column {letters[first_x]}"
            )
        else:
            ends = f"the {letters[first_x]}{first_y + 1}-{letters[last_x]}{last_y + 1}"
            name = f"{'a' if self.is_small else ends} diagonal"
        return text.endswith(f" on {name}.")

    def is_equivalent(self, moves, other_moves):
        def transform(cell, should_mirror, should_flip, should_transpose):
            x = self.width - 1 - cell[0] if should_mirror else cell[0]
            y = self.height - 1 - cell[1] if should_flip else cell[1]
            return (y, x) if should_transpose else (x, y)

        return any(
            all(
                {transform(cell, *flags) for cell in self.get_pieces(moves, index)}
                == self.get_pieces(other_moves, index)
                for index in (0, 1)
            )
            for flags in product((False, True), repeat=3)
            if not (self.has_gravity and any(flags[1:]))
        )


RULES = {
    "tictactoe": BoardRules(3, 3, 3),
    "nim": NimRules(),
    "four-in-a-row": BoardRules(7, 6, 4, has_gravity=True),
    "tictactoe:5x5:4": BoardRules(5, 5, 4),
}
