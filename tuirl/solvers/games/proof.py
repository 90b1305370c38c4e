"""Proofs of forced wins, for reviews, hints and puzzles. No learner uses them.

The length of a win is the number of moves that the winner makes, so a win in 1 ends the game.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.solvers.games.forced_wins import NodeLimitError, create_solver

MAX_WIN_LENGTH = 12
NO_NODE_LIMIT = 2**56
PROOF_NODE_FACTOR = 4
"""The multiple of the node limit for a whole proof, which decides every move along its line."""


class Proof(NamedTuple):
    winner: int
    length: int
    """The length of the shortest forced win."""
    moves: list[int]
    """Every move that wins in `length` if `winner` is to move, or else every longest defence."""
    line: list[int]
    """Both players' best moves, to the end of the game."""


class Defences(NamedTuple):
    moves: list[int]
    """The moves after which the opponent has no forced win within `length`."""
    length: int


class Prover:
    """Answers queries on one game's non-terminal positions, on one thread at a time.

    Each query may search `node_limit` nodes. A result is exact, and None means only "not proved".
    """

    def __init__(
        self, environment: TwoPlayerGame, node_limit: int = NO_NODE_LIMIT, *, compiled: bool = True
    ) -> None:
        self.node_limit = node_limit
        self._solver = create_solver(environment, compiled=compiled)

    def find_win_length(self, game: GameState[Any], attacker: int, max_length: int) -> int | None:
        """Return the length of the shortest forced win of `attacker`, up to `max_length`."""
        self._solver.remaining_nodes = self.node_limit
        with suppress(NodeLimitError):
            for length in range(max_length + 1):
                if self._solver.can_force_win(game, attacker, length):
                    return length
        return None

    def list_winning_moves(self, game: GameState[Any], length: int) -> list[int] | None:
        """Return every move that wins within `length`, or None if any move is undecided."""
        self._solver.remaining_nodes = self.node_limit
        with suppress(NodeLimitError):
            return self._list_winning_moves(game, length)
        return None

    def prove_position(
        self, game: GameState[Any], max_length: int = MAX_WIN_LENGTH
    ) -> Proof | None:
        """Return the proof of either player's forced win in `game`."""
        player_index = game.current_player
        for winner in (player_index, 1 - player_index):
            if (length := self.find_win_length(game, winner, max_length)) is not None:
                return self.build_proof(game, winner, length)
        return None

    def build_proof(self, game: GameState[Any], winner: int, length: int) -> Proof | None:
        """Return the proof of the shortest win of `winner`, which is known to have `length`."""
        self._solver.remaining_nodes = PROOF_NODE_FACTOR * self.node_limit
        with suppress(NodeLimitError):
            moves = self._list_best_moves(game, winner, length)
            position, remaining_length, line = game.copy_with_moves(), length, list[int]()
            while not position.is_terminal:
                best_moves = (
                    self._list_best_moves(position, winner, remaining_length) if line else moves
                )
                remaining_length -= position.current_player == winner
                line.append(best_moves[0])
                position.apply_action(best_moves[0])
            return Proof(winner, length, moves, line)
        return None

    def find_defences(self, game: GameState[Any], max_length: int) -> Defences:
        """Return the moves that avoid a forced loss for longest, as far as the search reaches.

        Every other move is proved to lose within the returned length.
        """
        self._solver.remaining_nodes = self.node_limit
        defences = Defences(game.get_legal_actions(), 0)
        with suppress(NodeLimitError):
            for length in range(1, max_length + 1):
                if not (moves := self._filter_defences(game, defences.moves, length)):
                    break
                defences = Defences(moves, length)
        return defences

    def list_longest_defences(self, game: GameState[Any], length: int) -> list[int]:
        """Return the best moves against a shortest win of `length`, blocks first. Unbounded."""
        self._solver.remaining_nodes = NO_NODE_LIMIT
        return self._list_best_moves(game, 1 - game.current_player, length)

    def find_refutation(self, game: GameState[Any], length: int) -> int:
        """Return a move after which the opponent, who has no win in `length`, still has none.

        An immediate win is preferred, and then a move that delays a loss. Unbounded.
        """
        self._solver.remaining_nodes = NO_NODE_LIMIT
        moves = game.get_winning_moves() or self._filter_defences(
            game, game.get_legal_actions(), length
        )
        return (self._filter_defences(game, moves, min(length + 1, 2)) or moves)[0]

    def _list_winning_moves(self, game: GameState[Any], length: int) -> list[int]:
        return [
            move
            for move in game.get_legal_actions()
            if self._solver.can_force_win(
                game.copy_with_moves(move), game.current_player, length - 1
            )
        ]

    def _filter_defences(
        self, game: GameState[Any], moves: Sequence[int], length: int
    ) -> list[int]:
        attacker = 1 - game.current_player
        return [
            move
            for move in moves
            if not self._solver.can_force_win(game.copy_with_moves(move), attacker, length)
        ]

    def _list_best_moves(self, game: GameState[Any], winner: int, length: int) -> list[int]:
        """Return the fastest wins or the longest defences, given the shortest win's `length`."""
        if game.current_player == winner:
            return self._list_winning_moves(game, length)
        if length == 0:  # Every move ends the game as a loss.
            return game.get_legal_actions()
        moves = self._filter_defences(game, game.get_legal_actions(), length - 1)
        # Among equally long defences, a block is the most instructive one.
        threats = {
            threat
            for move in {moves[0], moves[-1]}
            for threat in self._list_winning_moves(game.copy_with_moves(move), length)
        }
        return sorted(moves, key=lambda move: move not in threats)
