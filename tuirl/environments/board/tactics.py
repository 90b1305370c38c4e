"""Tactical facts about a position, derived from the rules alone. No learner uses them."""

from typing import NamedTuple

from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.registry import import_object
from tuirl.registry.game_types import get_game_type


class OpenLine(NamedTuple):
    """A winning line that contains only one player's pieces."""

    name: str
    """The row, column or diagonal that contains the line, such as `row 5`."""
    piece_count: int
    length: int


class Tactics[W: TwoPlayerGame]:
    """The tactical facts about `game`. The defaults describe a game without winning lines."""

    def __init__(self, game: GameState[W]) -> None:
        self.game = game

    def is_lost_in_one(self) -> bool:
        """Return whether every move of the current player loses on this turn or the next."""
        game = self.game
        if game.is_terminal or game.get_winning_moves():
            return False
        moves = game.get_legal_actions()
        if game.environment.has_threats and (
            threats := game.get_winning_moves(1 - game.current_player)
        ):
            moves = threats[:1]  # Any other move leaves this threat open.
        return all(map(game.is_losing_move, moves))

    def count_pieces(self, player_index: int) -> int:
        """Return the number of cells that `player_index` holds, which is 0 without a grid."""
        return int((self.game.environment.get_cells(self.game.state) == player_index + 1).sum())

    def is_forced_pass(self) -> bool:
        """Return whether the game has a grid, and the only legal move changes none of its cells."""
        game, get_cells = self.game, self.game.environment.get_cells
        if not game.environment.shape or len(moves := game.get_legal_actions()) != 1:
            return False
        return bool((get_cells(game.copy_with_moves(*moves).state) == get_cells(game.state)).all())

    def list_fork_moves(self, player_index: int) -> list[int]:
        """Return the moves that give `player_index` two winning moves and the opponent none.

        `player_index` is assumed to move next, and to have no winning move yet.
        """
        return []

    def list_poisoned_moves(self, player_index: int) -> list[int]:
        """Return the columns in which the opponent wins directly above `player_index`'s piece."""
        return []

    def find_fullest_line(self, player_index: int, move: int | None = None) -> OpenLine | None:
        """Return the open line with the most pieces of `player_index`, or None if there is none.

        With `move`, which must be legal, only lines through the cell that it fills are considered.
        """
        return None

    def count_open_lines(self, player_index: int) -> int:
        """Return the number of winning lines that contain no piece of the opponent."""
        return 0

    def count_remaining_moves(self) -> int:
        """Return an upper bound on the number of moves until the game ends."""
        return self.game.environment.max_game_length - len(self.game.moves)

    def is_dead_draw(self) -> bool:
        """Return whether neither player has enough moves left to complete any open line."""
        return False


def create_tactics[W: TwoPlayerGame](game: GameState[W]) -> Tactics[W]:
    """Return the tactics that are registered for `game`'s environment type, or the default."""
    tactics_path = get_game_type(game.environment.type_name).tactics_path
    tactics: Tactics[W] = import_object(tactics_path)(game)
    return tactics
