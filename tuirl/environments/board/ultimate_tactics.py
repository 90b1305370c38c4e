"""Tactical facts about a position of ultimate tic-tac-toe. `board` is a small board's index."""

from tuirl.environments.board.k_in_a_row import create_tictactoe
from tuirl.environments.board.tactics import Tactics
from tuirl.environments.board.ultimate import (
    CLOSED_BOARDS,
    COMPLETING_BITS,
    FULL_MASK,
    HAS_LINE,
    LIVE_BOARDS,
    PIECES,
    WON_BOARDS,
    Ultimate,
    get_empty_cells,
)

LINES: list[list[int]] = create_tictactoe().lines.tolist()
POSITION_NAMES = (
    *("top left", "top", "top right"),
    *("left", "centre", "right"),
    *("bottom left", "bottom", "bottom right"),
)
"""The names of the small boards, and of the cells within one."""


class UltimateTactics(Tactics[Ultimate]):
    @property
    def live_boards(self) -> list[int]:
        """The boards in which the current player may move."""
        return [] if self.game.is_terminal else _list_set_bits(self.game.state[LIVE_BOARDS])

    @property
    def closed_boards(self) -> list[int]:
        return _list_set_bits(self.game.state[CLOSED_BOARDS])

    @property
    def is_sent_to_closed_board(self) -> bool:
        game = self.game
        return bool(game.moves and self.live_boards) and game.moves[-1] % 9 in self.closed_boards

    @property
    def has_free_choice(self) -> bool:
        """Whether the current player may choose among several boards."""
        return len(self.live_boards) > 1

    def get_board_winner(self, board: int) -> int | None:
        return next((index for index in (0, 1) if board in self.list_won_boards(index)), None)

    def list_won_boards(self, player_index: int) -> list[int]:
        return _list_set_bits(self.game.state[WON_BOARDS + player_index])

    def list_winning_boards(self) -> list[int]:
        """Return the boards of every line that has won the game."""
        winner = self.game.winner
        return [] if winner is None else _list_line_members(self.list_won_boards(winner))

    def list_winning_cells(self, board: int) -> list[int]:
        """Return the cells of every line that has won `board`."""
        if (winner := self.get_board_winner(board)) is None:
            return []
        return _list_line_members(_list_set_bits(self._get_cell_mask(winner, board)))

    def list_completing_moves(self, player_index: int, board: int) -> list[int]:
        """Return the moves with which `player_index` would win `board`, if it were live."""
        if board in self.closed_boards:
            return []
        cells = COMPLETING_BITS[self._get_cell_mask(player_index, board)]
        empty_cells = get_empty_cells(self.game.state, board)
        return [9 * board + cell for cell in _list_set_bits(cells & empty_cells)]

    def list_board_wins(self) -> list[int]:
        """Return the legal moves that win a small board."""
        return [
            move
            for board in self.live_boards
            for move in self.list_completing_moves(self.game.current_player, board)
        ]

    def list_decisive_boards(self, player_index: int) -> list[int]:
        """Return the boards that `player_index` can still win, and that would win the game."""
        boards = COMPLETING_BITS[self.game.state[WON_BOARDS + player_index]]
        return [board for board in _list_set_bits(boards) if self._is_winnable(player_index, board)]

    def count_open_lines(self, player_index: int) -> int:
        """Return the number of lines whose boards `player_index` has won or can still win."""
        boards = {board for board in range(9) if self._is_winnable(player_index, board)}
        boards.update(self.list_won_boards(player_index))
        return sum(boards.issuperset(line) for line in LINES)

    def count_remaining_moves(self) -> int:
        open_boards = set(range(9)).difference(self.closed_boards)
        return sum(get_empty_cells(self.game.state, board).bit_count() for board in open_boards)

    def is_dead_draw(self) -> bool:
        return not (self.count_open_lines(0) or self.count_open_lines(1))

    def look_ahead(self, move: int) -> UltimateTactics:
        """Return the tactics of the position after the legal `move`."""
        return UltimateTactics(self.game.copy_with_moves(move))

    def _is_winnable(self, player_index: int, board: int) -> bool:
        unblocked_cells = FULL_MASK ^ self._get_cell_mask(1 - player_index, board)
        return board not in self.closed_boards and bool(HAS_LINE[unblocked_cells])

    def _get_cell_mask(self, player_index: int, board: int) -> int:
        return int(self.game.state[PIECES + 9 * player_index + board])


def format_board(board: int) -> str:
    return f"the {POSITION_NAMES[board]} board"


def _list_set_bits(mask: int) -> list[int]:
    return [index for index in range(9) if int(mask) >> index & 1]


def _list_line_members(indices: list[int]) -> list[int]:
    """Return those of `indices` that lie on a line which is entirely in `indices`."""
    return sorted({index for line in LINES if set(line) <= set(indices) for index in line})
