"""Batches of positions, each with the two states that preceded it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.learners.replay_buffer import MAX_GAMES, GameRecord

HISTORY_LENGTH = 3


class Positions(NamedTuple):
    histories: Ints
    """By position: its state, and the states one and two plies earlier."""
    plies: Ints
    """The number of moves that precede each position."""

    @property
    def states(self) -> Ints:
        return self.histories[:, 0]


class Decisions(NamedTuple):
    """The positions in which a human was to move, and the moves that they chose."""

    positions: Positions
    moves: Ints
    game_indices: Ints


class Transitions(NamedTuple):
    """The legal moves of a batch of positions. Each array has one row for each such move."""

    rows: Ints
    """The index of the move's position."""
    moves: Ints
    next_states: Ints


def list_transitions(environment: TwoPlayerGame, positions: Positions) -> Transitions:
    states = positions.states.astype(np.int64)
    rows, moves = np.nonzero(environment.get_legal_action_mask(states))
    next_states, group_keys = states[rows], 2 * moves + positions.plies[rows] % 2
    for key in np.unique(group_keys).tolist():
        is_member = group_keys == key
        next_states[is_member] = environment.apply_action(next_states[is_member], *divmod(key, 2))
    return Transitions(rows, moves, next_states)


def get_visible_states(environment: TwoPlayerGame, states: Ints) -> Ints:
    """Return the cells of `states` if the game has a grid, and otherwise `states`."""
    return environment.get_cells(states) if environment.shape else states


def get_positions(
    environment: TwoPlayerGame, moves: Sequence[int], plies: Iterable[int]
) -> Positions:
    """Return the positions of the game `moves` after each of `plies` moves."""
    ply_array = np.fromiter(plies, np.int64)
    indices = np.maximum(0, ply_array[:, None] - np.arange(HISTORY_LENGTH))
    return Positions(_replay_states(environment, tuple(moves))[indices], ply_array)


def collect_decisions(environment: TwoPlayerGame, games: Sequence[GameRecord]) -> Decisions:
    """Return the human's decisions in `games`, which must not be empty, in playing order."""
    batches = [
        get_positions(environment, game.moves, range(1 - game.player_index, len(game.moves), 2))
        for game in games
    ]
    return Decisions(
        Positions(*map(np.concatenate, zip(*batches, strict=True))),
        np.array([move for game in games for move in game.moves[1 - game.player_index :: 2]], int),
        np.repeat(np.arange(len(games)), [len(batch.plies) for batch in batches]),
    )


@lru_cache(maxsize=MAX_GAMES)
def _replay_states(environment: TwoPlayerGame, moves: tuple[int, ...]) -> Ints:
    states = [environment.initial_state]
    for ply, move in enumerate(moves):
        states.append(environment.apply_action(states[-1], move, ply % 2))
    return np.array(states, np.int16)
