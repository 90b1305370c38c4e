"""Batches of games that advance together, one ply at a time."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.board.game import Game
from tuirl.environments.board.positions import PositionTable
from tuirl.environments.board.two_player import UNDECIDED, GameState
from tuirl.jit.decorators import kernel


class GameBatch(Protocol):
    """An immutable batch of games of equal length."""

    @property
    def ply(self) -> int:
        """The number of moves in each game."""

    def __len__(self) -> int: ...

    def apply_actions(self, actions: Ints) -> tuple[Self, Floats]:
        """Return the games after one of `actions` each, and the results for the player who moved.

        A result is WIN, DRAW, LOSS or UNDECIDED.
        """

    def select_games(self, indices: Ints) -> Self:
        """Return the games at `indices`, which may repeat."""


class MoveHistoryBatch(GameBatch, Protocol):
    @property
    def moves(self) -> Ints:
        """The moves so far, indexed by game and ply."""


@kernel
def advance_states(rules: Game, states: Ints, player: int, actions: Ints, results: Floats) -> None:
    """Apply one of `actions` to each of `states`, and write the results for `player`."""
    for index in range(len(states)):
        rules.apply_action(states[index], player, actions[index])
        results[index] = rules.get_result(states[index], player)


@dataclass(frozen=True)
class RulesBatch:
    """A `MoveHistoryBatch` of any `Game`, which a kernel advances."""

    rules: Game
    states: Ints
    moves: Ints

    @classmethod
    def create(cls, rules: Game, game_count: int) -> Self:
        """Return `game_count` games in the initial position."""
        states = np.tile(rules.create_initial_state(), (game_count, 1))
        return cls(rules, states, np.zeros((game_count, 0), np.int64))

    @property
    def ply(self) -> int:
        return int(self.moves.shape[1])

    def __len__(self) -> int:
        return len(self.states)

    def apply_actions(self, actions: Ints) -> tuple[Self, Floats]:
        states, results = self.states.copy(), np.zeros(len(self))
        advance_states(compiled=True)(self.rules, states, self.ply % 2, actions, results)
        return replace(self, states=states, moves=np.column_stack([self.moves, actions])), results

    def select_games(self, indices: Ints) -> Self:
        return replace(self, states=self.states[indices], moves=self.moves[indices])


@dataclass(frozen=True)
class PositionBatch:
    """Games of an enumerable environment, as indices into `table`."""

    table: PositionTable
    position_indices: Ints
    pairings: Ints
    """By game and player, the index of the policy that plays."""
    ply: int = 0

    def __len__(self) -> int:
        return len(self.position_indices)

    def apply_actions(self, actions: Ints) -> tuple[Self, Floats]:
        indices = self.table.next_positions[self.position_indices, actions]
        results = np.where(self.table.is_terminal[indices], self.table.results[indices], UNDECIDED)
        return replace(self, position_indices=indices, ply=self.ply + 1), results

    def select_games(self, indices: Ints) -> Self:
        return replace(
            self,
            position_indices=self.position_indices[indices],
            pairings=self.pairings.take(indices, axis=0),
        )


@dataclass(frozen=True)
class GameStateBatch:
    """Games of any environment, which are advanced one by one."""

    games: list[GameState[Any]]

    @property
    def ply(self) -> int:
        return len(self.games[0].moves)

    def __len__(self) -> int:
        return len(self.games)

    def apply_actions(self, actions: Ints) -> tuple[Self, Floats]:
        games = list(map(GameState.copy_with_moves, self.games, actions.tolist(), strict=True))
        results = [
            game.get_score(self.ply % 2) if game.is_terminal else UNDECIDED for game in games
        ]
        return type(self)(games), np.array(results)

    def select_games(self, indices: Ints) -> Self:
        return type(self)([self.games[index] for index in indices])
