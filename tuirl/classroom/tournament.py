"""A round-robin tournament of saved agents, student files and fixed players in one
two-player game.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Floats, Ints
from tuirl.classroom.entrants import Entrant
from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import LOSS, WIN, GameState, TwoPlayerGame
from tuirl.evaluation.arena import (
    BatchPolicy,
    create_table_policy,
    create_uniform_policy,
    play_games,
)
from tuirl.evaluation.game_batch import GameStateBatch, PositionBatch
from tuirl.evaluation.statistics import compute_wilson_interval
from tuirl.solvers.games.uct import choose_uct_actions

RANDOM_OPENING_PLIES = 2
"""Random opening moves on a large board, where two deterministic agents would otherwise repeat one
game.
"""
GAME_BATCH_SIZE = 100_000
"""Games simulated per vectorized batch in an enumerable game."""


class Standing(NamedTuple):
    """One entrant's results. The field names are JSON keys and CSV columns."""

    name: str
    score: float
    """The mean result, counting a win as 1 and a draw as 0.5."""
    low: float
    high: float
    """`low` and `high` bound the 95% Wilson interval of `score`, which is conservative if there are
    draws.
    """
    won: int
    drawn: int
    lost: int
    forfeit: str | None
    against: dict[str, float]


class Tournament:
    """Each pair plays `games_per_pair` games, alternating the first move.

    An entrant that forfeits loses all of them.
    """

    def __init__(
        self,
        environment: TwoPlayerGame,
        entrants: Sequence[Entrant],
        games_per_pair: int,
        seed: int,
    ):
        self.environment, self.entrants, self.games_per_pair = environment, entrants, games_per_pair
        self.rng = np.random.default_rng(seed)
        self.win_counts: Ints = np.zeros((len(entrants), len(entrants)), np.int64)
        """Win counts by winner and loser index."""

    def play_games(self) -> Iterator[float]:
        """Play all games, yielding the completed fraction."""
        eligible_mask = np.array([not entrant.forfeit_reason for entrant in self.entrants])
        self.win_counts[np.outer(eligible_mask, ~eligible_mask)] = self.games_per_pair
        pairs = np.array([*itertools.combinations(np.flatnonzero(eligible_mask), 2)])
        game_count = len(pairs) * self.games_per_pair
        play_batch, batch_size = (
            (self._play_from_tables, GAME_BATCH_SIZE)
            if self.environment.is_enumerable
            else (self._play_from_random_opening, 2)
        )
        for start_index in range(0, game_count, batch_size):
            pair_indices, game_indices = np.divmod(
                np.arange(start_index, min(game_count, start_index + batch_size)),
                self.games_per_pair,
            )
            pairings = np.where(
                (game_indices + pair_indices * self.games_per_pair)[:, None] % 2,
                pairs[pair_indices, ::-1],
                pairs[pair_indices],
            )
            points = play_batch(pairings)
            np.add.at(self.win_counts, tuple(pairings[points == WIN].T), 1)
            np.add.at(self.win_counts, tuple(pairings[points == LOSS, ::-1].T), 1)
            yield (start_index + len(pair_indices)) / game_count

    def compute_standings(self) -> list[Standing]:
        """Return the standings in descending order of score."""
        names, standings = [entrant.name for entrant in self.entrants], []
        for index, entrant in enumerate(self.entrants):
            opponent_mask = np.arange(len(names)) != index
            win_counts = self.win_counts[index, opponent_mask]
            loss_counts = (
                np.full_like(win_counts, self.games_per_pair)
                if entrant.forfeit_reason
                else self.win_counts[opponent_mask, index]
            )
            scores, game_count = (
                (1 + (win_counts - loss_counts) / self.games_per_pair) / 2,
                self.games_per_pair * len(win_counts),
            )
            score = float(scores.mean())
            interval = (
                (0.0, 0.0) if entrant.forfeit_reason else compute_wilson_interval(score, game_count)
            )
            counts = (
                int(win_counts.sum()),
                int(game_count - win_counts.sum() - loss_counts.sum()),
                int(loss_counts.sum()),
            )
            scores_by_opponent = dict(
                zip(names[:index] + names[index + 1 :], scores.tolist(), strict=True)
            )
            standings.append(
                Standing(
                    entrant.name,
                    score,
                    *interval,
                    *counts,
                    entrant.forfeit_reason,
                    scores_by_opponent,
                )
            )
        return sorted(standings, key=lambda standing: (-standing.score, bool(standing.forfeit)))

    @cached_property
    def _table_policy(self) -> BatchPolicy[PositionBatch]:
        legal_mask = enumerate_positions(self.environment).legal_mask
        return create_table_policy(
            np.array(
                [
                    legal_mask if entrant.policy is None else entrant.policy
                    for entrant in self.entrants
                ]
            )
        )

    def _play_from_tables(self, pairings: Ints) -> Floats:
        """Return the first player's points for each of `pairings`, from the initial position."""
        table = enumerate_positions(self.environment)
        games = PositionBatch(table, np.zeros(len(pairings), np.int64), pairings)
        return play_games(self._choose_table_moves, self._choose_table_moves, games, self.rng)

    def _choose_table_moves(self, games: PositionBatch, rng: Generator) -> Ints:
        """Return a move for each of `games`, from its entrant's table or by its UCT search."""
        moves, player = self._table_policy(games, rng), games.ply % 2
        for index, entrant in enumerate(self.entrants):
            if entrant.playout_count:
                game_mask = games.pairings[:, player] == index
                states = games.table.states[games.position_indices[game_mask]]
                moves[game_mask] = choose_uct_actions(
                    self.environment.rules, states, player, entrant.playout_count, rng
                )
        return moves

    def _play_from_random_opening(self, pairings: Ints) -> Floats:
        """Return the first player's points for each of `pairings`, from one shared opening."""
        game = GameState(self.environment)
        for _ in range(RANDOM_OPENING_PLIES):
            game.apply_action(int(self.rng.choice(game.get_legal_actions())))
        games, create_policy = GameStateBatch([game]), self._create_entrant_policy
        return np.concatenate(
            [
                play_games(create_policy(first_index), create_policy(second_index), games, self.rng)
                for first_index, second_index in pairings
            ]
        )

    def _create_entrant_policy(self, entrant_index: int) -> BatchPolicy[GameStateBatch]:
        entrant = self.entrants[entrant_index]

        def search_moves(batch: GameStateBatch, rng: Generator) -> Ints:
            states = np.array([game.state for game in batch.games])
            return choose_uct_actions(
                self.environment.rules, states, batch.ply % 2, entrant.playout_count, rng
            )

        if entrant.playout_count:
            return search_moves
        learner = entrant.learner
        return create_uniform_policy(
            learner.get_best_moves if learner else GameState.get_legal_actions
        )
