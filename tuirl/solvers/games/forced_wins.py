"""Decide whether a player can force a win within a number of their own moves, in any game."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import LOSS, WIN, GameState, TwoPlayerGame
from tuirl.registry import import_object
from tuirl.registry.game_types import get_game_type
from tuirl.solvers.games import rules_proof

INTERPRETED_NODE_COST = 200
"""The cost of a node that Python searches, in compiled nodes."""

compiled_environments: set[TwoPlayerGame] = set()
"""Those whose compiled search has run in this process, so that it starts without delay."""


class NodeLimitError(Exception):
    """The search used all of `remaining_nodes` without a result."""


class ForcedWinSolver(ABC):
    remaining_nodes = 0

    def can_force_win(self, game: GameState[Any], attacker: int, length: int) -> bool:
        """Return whether `attacker` wins `game` within `length` own moves against any defence.

        Either player may be to move. Raises `NodeLimitError` instead of guessing.
        """
        if game.is_terminal:
            return game.winner == attacker
        return self._solve_position(game, attacker, length)

    @abstractmethod
    def _solve_position(self, game: GameState[Any], attacker: int, length: int) -> bool: ...


class TableSolver(ForcedWinSolver):
    """Looks up an enumerable game's results, which uses no nodes."""

    def _solve_position(self, game: GameState[Any], attacker: int, length: int) -> bool:
        index = enumerate_positions(game.environment).get_position_index(game.moves)
        return bool(compute_win_lengths(game.environment, attacker)[index] <= length)


class RulesSolver(ForcedWinSolver):
    """Searches any game through its rules, and keeps its transposition table between calls."""

    def __init__(self, environment: TwoPlayerGame, *, compiled: bool) -> None:
        self._search, self._is_compiled = rules_proof.create_search(environment), compiled

    def _solve_position(self, game: GameState[Any], attacker: int, length: int) -> bool:
        node_cost = 1 if self._is_compiled else INTERPRETED_NODE_COST
        self._search.states[0] = game.state
        result, node_count = rules_proof.decide_forced_win(compiled=self._is_compiled)(
            self._search, game.current_player, attacker, length, self.remaining_nodes // node_cost
        )
        if self._is_compiled:
            compiled_environments.add(game.environment)
        self.remaining_nodes -= node_cost * node_count
        if result == rules_proof.UNKNOWN:
            raise NodeLimitError
        return result == rules_proof.PROVED


@cache
def compute_win_lengths(environment: TwoPlayerGame, attacker: int) -> Floats:
    """Return, per position, the fewest own moves in which `attacker` forces a win, or infinity."""
    table = enumerate_positions(environment)
    has_won = table.results == np.where(table.last_player == attacker, WIN, LOSS)
    lengths = np.where(has_won, 0.0, np.inf)
    for ply in reversed(range(len(table.ply_offsets) - 2)):
        layer = slice(table.ply_offsets[ply], table.ply_offsets[ply + 1])
        next_lengths, legal_mask = lengths[table.next_positions[layer]], table.legal_mask[layer]
        backed_up_lengths = (
            1 + next_lengths.min(axis=1, where=legal_mask, initial=np.inf)
            if ply % 2 == attacker
            else next_lengths.max(axis=1, where=legal_mask, initial=0)
        )
        lengths[layer] = np.where(table.is_terminal[layer], lengths[layer], backed_up_lengths)
    return lengths


def load_kernel(environment: TwoPlayerGame) -> None:
    """Compile the search for `environment`, or load it from the cache."""
    solver = create_solver(environment)
    solver.remaining_nodes = 1
    solver.can_force_win(GameState(environment), 0, 0)


def create_solver(environment: TwoPlayerGame, *, compiled: bool = True) -> ForcedWinSolver:
    """Return the fastest solver for `environment`. With `compiled=False` it never compiles."""
    if environment.is_enumerable:
        return TableSolver()
    solver_path = get_game_type(environment.type_name).proof_solver_path
    solver: ForcedWinSolver = import_object(solver_path)(environment, compiled=compiled)
    return solver
