"""Ultimate tic-tac-toe: nine small boards, where the cell of a move selects the next board.

A move is 9 × board + cell, each counted in rows from 0. A small board that is won or full is
closed, and a player who is sent to one may play in any open board. Three won boards in a line win
the game; if all boards are closed without such a line, it is drawn.

The state holds 9-bit masks, at the indices below.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tuirl.array_types import Array, Ints
from tuirl.environments.board.game import DRAW, UNDECIDED, WIN, Game
from tuirl.environments.board.k_in_a_row import PLAYER_SYMBOLS, create_tictactoe
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.jit.decorators import jitable
from tuirl.registry import Family

PIECES = 0
"""At `PIECES + 9 * player + board`, the cells that the player has in that board."""
WON_BOARDS = 18
"""At `WON_BOARDS + player`, the boards that the player has won."""
CLOSED_BOARDS, LIVE_BOARDS, NEXT_PLAYER = 20, 21, 22
"""The boards that are won or full; the boards in which the next move may be; the player to move."""
STATE_SIZE = 23
FULL_MASK = 0b111_111_111

_SMALL_BOARD = create_tictactoe()
_MASKS, _BITS = np.arange(FULL_MASK + 1), 1 << np.arange(9)
_LINE_MASKS = _BITS[_SMALL_BOARD.lines].sum(axis=1)
HAS_LINE = (_MASKS[:, None] & _LINE_MASKS == _LINE_MASKS).any(axis=1)
"""By mask, whether it contains three in a row."""
COMPLETING_BITS = (HAS_LINE[_MASKS[:, None] | _BITS] @ _BITS).astype(np.int16)
"""By mask, the bits that would give it three in a row."""
MASK_BITS = ((_MASKS[:, None] & _BITS) > 0).astype(np.int8)
"""By mask, its nine bits."""
BIT_COUNTS = MASK_BITS.sum(axis=1, dtype=np.int8)
BIT_INDICES = np.argsort(1 - MASK_BITS, axis=1, kind="stable").astype(np.int8)
"""By mask, the indices of its set bits, followed by those of the others."""
SPREAD_BITS = MASK_BITS @ 8 ** np.arange(9)
LIVE_FEATURE_VALUES = np.where(BIT_COUNTS == 1, 1 + BIT_INDICES[:, 0], 10 * (BIT_COUNTS > 0))

CELL_FEATURES, BOARD_FEATURES, LINE_FEATURES, REPLY_FEATURES, LIVE_FEATURE = 0, 81, 90, 99, 108
"""The index of the first feature of each group; see `UltimateRules.write_features`."""


class UltimateRules(Game):
    @property
    def action_count(self) -> int:
        return 81

    @property
    def max_length(self) -> int:
        return 81

    def create_initial_state(self) -> Ints:
        state = np.zeros(STATE_SIZE, np.int64)
        state[LIVE_BOARDS] = FULL_MASK
        return state

    @jitable
    def is_legal(self, state: Ints, player: int, action: int) -> bool:
        board, cell = divmod(action, 9)
        return bool(state[LIVE_BOARDS] >> board & get_empty_cells(state, board) >> cell & 1)

    @jitable
    def apply_action(self, state: Ints, player: int, action: int) -> None:
        board, cell = divmod(action & 127, 9)  # The mask shows LLVM that it is not negative.
        player &= 1
        state[PIECES + 9 * player + board] |= 1 << cell
        if HAS_LINE[state[PIECES + 9 * player + board]]:
            state[WON_BOARDS + player] |= 1 << board
            state[CLOSED_BOARDS] |= 1 << board
        elif not get_empty_cells(state, board):
            state[CLOSED_BOARDS] |= 1 << board
        open_boards = FULL_MASK ^ state[CLOSED_BOARDS]
        state[LIVE_BOARDS] = open_boards & 1 << cell or open_boards
        state[NEXT_PLAYER] = 1 - player

    @jitable
    def get_result(self, state: Ints, player: int) -> float:
        if HAS_LINE[state[WON_BOARDS + player]]:
            return WIN
        return UNDECIDED if state[LIVE_BOARDS] else DRAW

    @jitable
    def list_legal_actions(self, state: Ints, player: int, actions: Ints) -> int:
        count, live_boards = 0, state[LIVE_BOARDS]
        for board_rank in range(BIT_COUNTS[live_boards]):
            board = int(BIT_INDICES[live_boards, board_rank])
            empty_cells = get_empty_cells(state, board)
            for cell_rank in range(9):  # A fixed count avoids a branch misprediction.
                actions[count + cell_rank] = 9 * board + BIT_INDICES[empty_cells, cell_rank]
            count += int(BIT_COUNTS[empty_cells])
        return count

    @property
    def feature_sizes(self) -> Ints:
        return np.repeat([6, 7, 4, 4, 11], [81, 9, 9, 9, 1])

    @jitable
    def write_features(self, state: Ints, player: int, features: Array) -> None:
        """Write these groups, in which 1 stands for `player`, 2 for the opponent and 3 for both.

        - Each cell of an open board: who would win the board there, or 3 + the piece's owner.
        - Each board: who can win it in one move, or 3 + its winner, or 6 if it is drawn.
        - Each open board: who would win the game with it.
        - If the opponent is to move, each cell that they may take, as 1 + what it would win
          (nothing, the board or the game), and then 1 + the live board, or 10 for a free choice.
        """
        own_boards, other_boards = state[WON_BOARDS + player], state[WON_BOARDS + 1 - player]
        open_boards = FULL_MASK & ~state[CLOSED_BOARDS]
        own_decisive = get_completing_bits(own_boards) & open_boards
        other_decisive = get_completing_bits(other_boards) & open_boards
        own_winnable = other_winnable = legal_cells = board_wins = game_wins = 0
        live_boards = state[LIVE_BOARDS] & FULL_MASK if state[NEXT_PLAYER] != player else 0
        for board in range(9):
            open_mask = FULL_MASK * (open_boards >> board & 1)
            own_cells = state[PIECES + 9 * (player & 1) + board] & open_mask
            other_cells = state[PIECES + 9 * (~player & 1) + board] & open_mask
            empty_cells = open_mask ^ own_cells ^ other_cells
            own_wins = get_completing_bits(own_cells) & empty_cells
            other_wins = get_completing_bits(other_cells) & empty_cells
            write_digits(
                features,
                CELL_FEATURES + 9 * board,
                spread_bits(own_wins)
                + 2 * spread_bits(other_wins)
                + 4 * spread_bits(own_cells)
                + 5 * spread_bits(other_cells),
            )
            own_winnable |= int(own_wins > 0) << board
            other_winnable |= int(other_wins > 0) << board
            is_live = live_boards >> board & 1
            legal_cells |= empty_cells * is_live
            board_wins |= other_wins * is_live
            game_wins |= other_wins * (is_live & other_decisive >> board)
        write_digits(
            features,
            BOARD_FEATURES,
            spread_bits(own_winnable)
            + 2 * spread_bits(other_winnable)
            + 6 * spread_bits(state[CLOSED_BOARDS])
            - 2 * spread_bits(own_boards)
            - spread_bits(other_boards),
        )
        write_digits(
            features, LINE_FEATURES, spread_bits(own_decisive) + 2 * spread_bits(other_decisive)
        )
        write_digits(
            features,
            REPLY_FEATURES,
            spread_bits(legal_cells) + spread_bits(board_wins) + spread_bits(game_wins),
        )
        features[LIVE_FEATURE] = LIVE_FEATURE_VALUES[live_boards]

    @property
    def action_symmetries(self) -> Ints:
        cells = _SMALL_BOARD.symmetries
        return (9 * cells[:, :, None] + cells[:, None, :]).reshape(len(cells), -1)


@jitable
def get_completing_bits(mask: int) -> int:
    return int(COMPLETING_BITS[mask & FULL_MASK])


@jitable
def spread_bits(mask: int) -> int:
    """Return the number whose octal digits are the bits of `mask`."""
    return int(SPREAD_BITS[mask & FULL_MASK])


@jitable
def write_digits(features: Array, offset: int, number: int) -> None:
    """Write the nine octal digits of `number` to `features`, from `offset`."""
    for index in range(9):
        features[offset + index] = number >> 3 * index & 7


@jitable
def get_empty_cells(state: Ints, board: int) -> int:
    """Return the mask of the empty cells of `board`."""
    return int(FULL_MASK ^ state[PIECES + board] ^ state[PIECES + 9 + board])


@dataclass(frozen=True)
class Ultimate(TwoPlayerGame):
    type_name = "ultimate"

    name: str = "ultimate"

    @property
    def rules(self) -> UltimateRules:
        return UltimateRules()

    @property
    def title(self) -> str:
        return "Ultimate tic-tac-toe"

    @property
    def is_enumerable(self) -> bool:
        return False

    @property
    def family(self) -> Family:
        return "large game"

    @property
    def player_names(self) -> tuple[str, str]:
        return PLAYER_SYMBOLS[0], PLAYER_SYMBOLS[1]

    def get_pieces(self, state: Ints) -> Ints:
        """Return, for each move, 0 if its cell is empty and otherwise 1 + the owner's index."""
        first, second = MASK_BITS[state[PIECES:WON_BOARDS]].reshape(2, -1).astype(np.int64)
        pieces: Ints = first + 2 * second
        return pieces

    @property
    def shape(self) -> tuple[int, int]:
        return 9, 9

    def get_cells(self, states: Ints) -> Ints:
        bits = MASK_BITS[states[..., PIECES:WON_BOARDS]].reshape(-1, 2, 3, 3, 3, 3)
        cells: Ints = (bits[:, 0] + 2 * bits[:, 1]).swapaxes(2, 3).astype(np.int64)
        return cells.reshape(*states.shape[:-1], 81)

    def get_coordinates(self, move: int) -> tuple[int, int]:
        """Return the row and column of `move` on the 9x9 grid, from the top left."""
        board, cell = divmod(move, 9)
        return board // 3 * 3 + cell // 3, board % 3 * 3 + cell % 3

    def format_move(self, move: int) -> str:
        """Return the cell's name on the 9x9 grid, such as `e5`; row 1 is the bottom one."""
        row, column = self.get_coordinates(move)
        return f"{'abcdefghi'[column]}{9 - row}"

    def get_illegal_move_reason(self, state: Ints, move: int) -> str:
        board, cell = divmod(move, 9)
        if not get_empty_cells(state, board) >> cell & 1:
            return "taken"
        if state[CLOSED_BOARDS] >> board & 1:
            return "in a closed board"
        first_move = 9 * int(BIT_INDICES[state[LIVE_BOARDS], 0])
        corners = " to ".join(self.format_move(first_move + corner) for corner in (6, 2))
        return f"outside the board that the previous move selected, {corners}"

    def format_diagram(self, state: Ints, markers: Mapping[int, str]) -> list[str]:
        rows = [[""] * 9 for _ in range(9)]
        for move, piece in enumerate(self.get_pieces(state)):
            row, column = self.get_coordinates(move)
            rows[row][column] = markers.get(move, f"·{PLAYER_SYMBOLS}"[piece])
        template = "{} {} {} {}  {} {} {}  {} {} {}"
        lines = [template.format(9 - row, *symbols) for row, symbols in enumerate(rows)]
        return [*lines[:3], "", *lines[3:6], "", *lines[6:], template.format(" ", *"abcdefghi")]
