"""The forced-win solver for k-in-a-row boards that are too large to enumerate."""

from typing import Any

from tuirl.environments.board.k_in_a_row import Board
from tuirl.environments.board.two_player import GameState
from tuirl.solvers.games import line_proof
from tuirl.solvers.games.forced_wins import (
    INTERPRETED_NODE_COST,
    ForcedWinSolver,
    NodeLimitError,
    compiled_environments,
)

INTERPRETED_ROOT_COST = 20
"""The cost of the first node of a line search in Python, which is usually decided without moves."""


class LineSolver(ForcedWinSolver):
    """Searches a k-in-a-row board, and keeps its transposition table between calls."""

    def __init__(self, board: Board, *, compiled: bool) -> None:
        self._search, self._is_compiled = line_proof.create_search(board), compiled

    def _solve_position(self, game: GameState[Any], attacker: int, length: int) -> bool:
        root_cost, node_cost = (
            (1, 1) if self._is_compiled else (INTERPRETED_ROOT_COST, INTERPRETED_NODE_COST)
        )
        if self.remaining_nodes < root_cost:
            raise NodeLimitError
        result, node_count = line_proof.decide_forced_win(compiled=self._is_compiled)(
            self._search,
            game.state,
            game.current_player,
            attacker,
            length,
            self.remaining_nodes // node_cost,
        )
        if self._is_compiled:
            compiled_environments.add(game.environment)
        self.remaining_nodes -= root_cost + node_cost * (node_count - 1)
        if result == line_proof.UNKNOWN:
            raise NodeLimitError
        return result == line_proof.PROVED
