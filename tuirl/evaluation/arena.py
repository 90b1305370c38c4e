"""The match loop and the policies that play in it, vectorised to minimise Python overhead."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import SFC64, Generator

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.board.two_player import UNDECIDED, GameState
from tuirl.evaluation.game_batch import GameBatch, GameStateBatch, MoveHistoryBatch, PositionBatch
from tuirl.learners.board.handicap import sample_moves
from tuirl.learners.board.search.iterative_deepening import compute_static_logits
from tuirl.learners.board.search.value_function import ValueFunction

type BatchPolicy[B: GameBatch] = Callable[[B, Generator], Ints]
"""Returns one move for each game of a batch."""


def create_value_policy(
    value_function: ValueFunction, temperature: float = 0.0
) -> BatchPolicy[MoveHistoryBatch]:
    """Return a policy that samples from `value_function` at `temperature`, without search."""

    def choose_moves(games: MoveHistoryBatch, rng: Generator) -> Ints:
        return sample_moves(compute_static_logits(value_function, games.moves), temperature, rng)

    return choose_moves


def create_table_policy(move_masks: Bools) -> BatchPolicy[PositionBatch]:
    """Return a policy that is uniform over `move_masks`, indexed by policy, position and move."""

    def choose_moves(games: PositionBatch, rng: Generator) -> Ints:
        masks = move_masks[games.pairings[:, games.ply % 2], games.position_indices]
        counts = masks.cumsum(axis=1, dtype=np.int16)
        moves: Ints = (counts > (rng.random(len(games)) * counts[:, -1])[:, None]).argmax(axis=1)
        return moves

    return choose_moves


def create_uniform_policy(
    get_moves: Callable[[GameState[Any]], list[int]],
) -> BatchPolicy[GameStateBatch]:
    """Return a policy that samples uniformly from the result of `get_moves`."""

    def choose_moves(batch: GameStateBatch, rng: Generator) -> Ints:
        return np.array(
            [moves[int(rng.random() * len(moves))] for moves in map(get_moves, batch.games)]
        )

    return choose_moves


def play_games[B: GameBatch](
    first_policy: BatchPolicy[B], second_policy: BatchPolicy[B], games: B, rng: Generator
) -> Floats:
    """Play the non-terminal `games` to their ends, and return player 0's points in each."""
    points, active_indices = np.zeros(len(games)), np.arange(len(games))
    while len(active_indices):
        player_index = games.ply % 2
        policy = second_policy if player_index else first_policy
        games, results = games.apply_actions(policy(games, rng))
        (undecided_indices,) = (results == UNDECIDED).nonzero()
        if len(undecided_indices) < len(results):
            # The points of an undecided game are overwritten when it ends.
            points[active_indices] = 1 - results if player_index else results
            games = games.select_games(undecided_indices)
            active_indices = active_indices[undecided_indices]
    return points


def play_match[B: GameBatch](
    policy: BatchPolicy[B], opponent: BatchPolicy[B], openings: B, game_count: int
) -> float:
    """Return the points of `policy` in `game_count` games, playing `openings` from both sides."""
    games = openings.select_games(np.arange(game_count // 2) % len(openings))
    rng = Generator(SFC64(1))
    points_as_first = play_games(policy, opponent, games, rng)
    points_as_second = 1 - play_games(opponent, policy, games, rng)
    return float(points_as_first.sum() + points_as_second.sum())
