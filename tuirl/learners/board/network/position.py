"""The network's view of a game: a reversible position that lists its features."""

from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.board.game import DRAW, UNDECIDED, Game
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.jit.decorators import jitable
from tuirl.registry import import_object
from tuirl.registry.game_types import get_game_type

MAX_HASH_KEY = 2**50
"""A hash stays below 2^63 while the elements of a state sum to less than 8,192."""


class Position(Protocol):
    """A mutable position, as a named tuple whose methods are `@jitable`.

    Each `ply` argument is the number of moves in the current position, except in `undo_action`.
    """

    @property
    def feature_sizes(self) -> Ints:
        """For each feature, the number of values that it can take, including 0."""

    @property
    def prior_weights(self) -> Array:
        """The learned weights of the prior that prunes moves. Empty if no move is pruned."""

    def _replace(self, *, prior_weights: Array) -> Self: ...

    def reset(self) -> None: ...

    def is_legal(self, ply: int, action: int) -> bool: ...

    def list_actions(self, ply: int, prior_margin: float, actions: Ints) -> int:
        """Write the legal actions to `actions`, and return their count.

        An action whose prior is more than `prior_margin` below the best may be omitted.
        """

    def update_prior(self, ply: int, best_action: int, rng: Generator) -> None: ...

    def find_winning_move(self, player_index: int) -> int:
        """Return a move that would win for `player_index`, and that the opponent can prevent only
        by making it first or winning. Returning -1 is always safe.
        """

    def apply_action(self, ply: int, action: int) -> None: ...

    def undo_action(self, ply: int) -> None:
        """Revert the latest `apply_action`, which had the same `ply`."""

    def get_result(self, ply: int) -> float:
        """Return WIN, DRAW or LOSS for the player who moved last, or else UNDECIDED."""

    def get_hash(self, ply: int) -> int: ...

    def write_features(self, ply: int, player_index: int, features: Array) -> None:
        """Write the features from the perspective of `player_index`; see `Game.write_features`."""


class RulesPosition(NamedTuple):
    """The position of any `Game`. It keeps the state after each ply, so undoing costs nothing."""

    rules: Game
    states: Ints
    results: Floats
    """By ply, the result for the player who moved last."""
    hash_keys: Ints
    """A random multiplier for each element of a state."""
    prior_weights: Array

    @property
    def feature_sizes(self) -> Ints:
        return self.rules.feature_sizes

    @jitable
    def reset(self) -> None:
        pass

    @jitable
    def is_legal(self, ply: int, action: int) -> bool:
        return self.rules.is_legal(self.states[ply], ply & 1, action)

    @jitable
    def list_actions(self, ply: int, prior_margin: float, actions: Ints) -> int:
        return self.rules.list_legal_actions(self.states[ply], ply & 1, actions)

    @jitable
    def update_prior(self, ply: int, best_action: int, rng: Generator) -> None:
        pass

    @jitable
    def find_winning_move(self, player_index: int) -> int:
        return -1

    @jitable
    def apply_action(self, ply: int, action: int) -> None:
        next_state = self.states[ply + 1]
        copy_elements(self.states[ply], next_state)
        self.rules.apply_action(next_state, ply & 1, action)
        result = self.rules.get_result(next_state, ply & 1)
        is_out_of_plies = result == UNDECIDED and ply + 2 == len(self.results)
        self.results[ply + 1] = DRAW if is_out_of_plies else result

    @jitable
    def undo_action(self, ply: int) -> None:
        pass

    @jitable
    def get_result(self, ply: int) -> float:
        return float(self.results[ply])

    @jitable
    def get_hash(self, ply: int) -> int:
        state, total = self.states[ply], self.hash_keys[-1] * (1 + (ply & 1))
        for index in range(len(state)):
            total += self.hash_keys[index] * state[index]
        return int(total ^ total >> 32)

    @jitable
    def write_features(self, ply: int, player_index: int, features: Array) -> None:
        self.rules.write_features(self.states[ply], player_index, features)


@jitable
def copy_elements(source: Array, destination: Array) -> None:
    for index in range(len(source)):
        destination[index] = source[index]


def create_position(environment: TwoPlayerGame) -> Position:
    """Return a position of `environment`, which `reset` makes the initial one."""
    path = get_game_type(environment.type_name).position_path
    position: Position = import_object(path)(environment)
    return position


def create_rules_position(environment: TwoPlayerGame) -> Position:
    state, length = environment.initial_state, environment.max_game_length + 1
    hash_keys = np.random.default_rng(0).integers(MAX_HASH_KEY, size=len(state) + 1)
    return RulesPosition(
        environment.rules,
        np.tile(state, (length, 1)),
        np.full(length, UNDECIDED),
        hash_keys,
        np.zeros(0, np.float32),
    )
