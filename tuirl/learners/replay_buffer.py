"""A replay buffer of games against a human, stored in the learner's arrays so that it is saved."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Ints
from tuirl.jit.decorators import jitable
from tuirl.learners.base import NO_LIMIT, validate_range

MAX_GAMES = 200
ARRAY_KEYS = {
    "moves": "remembered_moves",
    "lengths": "remembered_lengths",
    "player_indices": "remembered_seats",
    "half_points": "remembered_half_points",
    "game_count": "remembered_played",
}
"""The stored array key of each `ReplayBuffer` field, in field order."""
SAMPLING_WEIGHTS = (6, 2, 1)
"""Relative sampling weights, indexed by the agent's half points. Losses are most informative."""


class GameRecord(NamedTuple):
    number: int
    """The 1-based sequence number among the agent's games against a human."""
    moves: tuple[int, ...]
    player_index: int
    """The agent's player index."""
    points: float
    """The agent's score: 1 for a win, 0.5 for a draw, 0 for a loss."""


class ReplayBuffer(NamedTuple):
    """A ring buffer of the latest MAX_GAMES games."""

    moves: Ints
    lengths: Ints
    player_indices: Ints
    half_points: Ints
    """Twice the agent's score in each game."""
    game_count: Ints
    """The total number of games added, as a one-element array."""

    @staticmethod
    def create_arrays(max_game_length: int) -> dict[str, Array]:
        """Return the arrays of an empty buffer for games of up to `max_game_length` moves."""
        columns = (np.zeros(MAX_GAMES, np.int16) for _ in range(3))
        moves = np.zeros((MAX_GAMES, max_game_length), np.int16)
        arrays: list[Array] = [moves, *columns, np.zeros(1, np.int64)]
        return dict(zip(ARRAY_KEYS.values(), arrays, strict=True))

    @staticmethod
    def from_arrays(arrays: Mapping[str, Array]) -> ReplayBuffer:
        """Return a buffer that is a view of a learner's `arrays`."""
        return ReplayBuffer(**{field: arrays[key] for field, key in ARRAY_KEYS.items()})

    def add_game(self, moves: Sequence[int], player_index: int, winner: int | None) -> None:
        """Store a finished game in which the agent played as `player_index`."""
        row = self.game_count[0] % MAX_GAMES
        self.moves[row] = 0
        self.moves[row, : len(moves)] = moves
        self.lengths[row], self.player_indices[row] = len(moves), player_index
        self.half_points[row] = 1 if winner is None else 2 * (winner == player_index)
        self.game_count[0] += 1

    def get_games(self) -> list[GameRecord]:
        """Return the stored games, oldest first."""
        game_count = int(self.game_count[0])
        return [
            self._get_game(index) for index in range(max(0, game_count - MAX_GAMES), game_count)
        ]

    def _get_game(self, index: int) -> GameRecord:
        row = index % MAX_GAMES
        moves = tuple(self.moves[row, : self.lengths[row]].tolist())
        return GameRecord(
            index + 1, moves, int(self.player_indices[row]), int(self.half_points[row]) / 2
        )

    def validate_games(self, is_finished_game: Callable[[Sequence[int]], bool]) -> None:
        """Raise ValueError unless every stored game is legal and finished; kernels replay them."""
        validate_range(ARRAY_KEYS["game_count"], self.game_count, 0, NO_LIMIT)
        validate_range(ARRAY_KEYS["lengths"], self.lengths, 0, self.moves.shape[1])
        validate_range(ARRAY_KEYS["player_indices"], self.player_indices, 0, 1)
        validate_range(ARRAY_KEYS["half_points"], self.half_points, 0, 2)
        if not all(is_finished_game(game.moves) for game in self.get_games()):
            raise ValueError(f"{ARRAY_KEYS['moves']} contains an illegal or unfinished game")

    @jitable
    def sample_opening(self, rng: Generator, opening: Ints) -> int:
        """Write a proper prefix of a sampled game's moves to `opening`, and return its length.

        Sampling favours losses and recent games. An empty buffer returns 0 and does not advance
        `rng`.
        """
        game_count = self.game_count[0]
        while game_count:
            recency_index = int(min(game_count, MAX_GAMES) * rng.random() * rng.random())
            row = (game_count - 1 - recency_index) % MAX_GAMES
            if rng.random() * SAMPLING_WEIGHTS[0] < SAMPLING_WEIGHTS[self.half_points[row]]:
                move_count = int(rng.random() * self.lengths[row])
                for ply in range(move_count):
                    opening[ply] = self.moves[row, ply]
                return move_count
        return 0
