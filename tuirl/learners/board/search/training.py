"""The base class of learners that train by self-play, in generations."""

import time
from abc import abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tuirl.array_types import Array, Ints
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.learners.base import NO_LIMIT, UpdateDescription, validate_range
from tuirl.learners.board.base import BoardLearner
from tuirl.learners.board.exploits import repair_exploits
from tuirl.learners.board.generations import (
    SELF_PLAY_TIMEOUT_SECONDS,
    SelfPlayProgress,
    TrainingEstimate,
    compute_generation,
    get_self_play_limit,
)
from tuirl.learners.board.losses import (
    count_post_game_self_play,
    is_following_line,
    list_winning_lines,
    plan_post_game_self_play,
)
from tuirl.learners.board.search.self_play import (
    THREAD_COUNTS_DTYPE,
    Actor,
    ActorPool,
    SelfPlaySettings,
    Trajectory,
    create_trajectory,
)
from tuirl.learners.board.search.value_function import ValueFunction
from tuirl.learners.replay_buffer import ReplayBuffer

TRAJECTORY_KEYS = ("filled", "hoped", "careless", "length", "scrambled", "scripted")
"""The array keys under which the fields of the training `Trajectory` are saved."""
POST_GAME_REPLAY_PROBABILITY = 0.5
"""The probability that a post-game self-play game starts from an opening in the replay buffer."""
STEPS_PER_TIME_CHECK = 500
"""The number of self-play moves between deadline checks."""
DEFAULT_SECONDS_PER_PLY = 8e-6
"""The estimated duration of a game per ply of the longest game, until one is measured."""
SELF_PLAY_GAMES_PER_ROLLOUT = 25
"""A review runs one rollout per this many self-play games, so that it does not outweigh them."""
MIN_TIMED_GAME_COUNT = 200
"""The shortest self-play run whose duration updates the estimated duration of a game."""


class SelfPlayLearner[W: TwoPlayerGame](BoardLearner[W]):
    """Subclasses supply a value function, and an `Actor` that trains it."""

    streak_growth_factors = (1, 1, 2, 40)
    """By the length of the losing streak, from 1, the factor by which the self-play total grows."""
    self_play_progress: SelfPlayProgress | None = None
    """The progress of self-play after the latest game against a human, or None if none started."""

    @abstractmethod
    def create_value_function(self, parameters: Array | None = None) -> ValueFunction:
        """Return a value function at the initial position.

        It uses `parameters`, a result of `copy_parameters`, or else shares this learner's.
        """

    @abstractmethod
    def create_actor(self, trajectory: Trajectory, thread_index: int | None) -> Actor:
        """Return an actor that continues `trajectory`. `thread_index` is None if it runs alone."""

    @property
    @abstractmethod
    def warmup_game_count(self) -> int:
        """The number of games after which the slower phase of training starts."""

    def encode_moves(self, moves: Sequence[int]) -> list[int]:
        """Return `moves` as `Trajectory.moves` holds them."""
        return list(moves)

    def create_arrays(self) -> dict[str, Array]:
        length = self.environment.max_game_length
        arrays = dict(zip(TRAJECTORY_KEYS, create_trajectory(length), strict=True))
        return arrays | ReplayBuffer.create_arrays(length)

    def validate_arrays(self) -> None:
        super().validate_arrays()
        environment, trajectory = self.environment, self._get_training_trajectory()
        validate_range("hoped", trajectory.search_values, -1, 1)
        for name in ("length", "scrambled", "scripted"):
            validate_range(name, self.arrays[name], 0, environment.max_game_length - 1)
        length, scripted_plies = trajectory.length[0], trajectory.scripted_plies[0]
        validate_range(
            "filled", trajectory.moves, 0, max(len(trajectory.moves), environment.action_count) - 1
        )
        moves = (
            trajectory.moves[: max(length, scripted_plies)] % environment.action_count
        ).tolist()
        if (
            is_terminal_sequence(environment, tuple(moves)) is not False
            or self.encode_moves(moves[:length]) != trajectory.moves[:length].tolist()
        ):
            raise ValueError("filled is not a game in progress")
        self.replay_buffer.validate_games(
            lambda moves: bool(is_terminal_sequence(environment, tuple(moves)))
        )

    @property
    def replay_buffer(self) -> ReplayBuffer:
        return ReplayBuffer.from_arrays(self.arrays)

    def get_training_state(self) -> Ints:
        """Return the state of the self-play game in progress. Safe to call during training."""
        trajectory, game = self._get_training_trajectory(), GameState(self.environment)
        for move in (
            trajectory.moves[: trajectory.length[0]] % self.environment.action_count
        ).tolist():
            if move not in game.get_legal_actions():  # Training has begun another game meanwhile.
                break
            game.apply_action(move)
        return game.state

    def run(self, max_steps: int, max_episodes: int, *, compiled: bool = True) -> None:
        self._run_actors(
            self._create_self_play_settings(), max_steps, max_episodes, self.thread_count, compiled
        )

    def _run_actors(
        self,
        settings: SelfPlaySettings,
        steps: int,
        episodes: int,
        thread_count: int,
        compiled: bool,
    ) -> None:
        thread_counts = np.zeros(thread_count, THREAD_COUNTS_DTYPE)
        try:
            self._actor_pool.play_games(settings, thread_counts, steps, episodes, compiled)
        finally:
            self.counters += thread_counts["steps"].sum(), thread_counts["episodes"].sum()
            self.total_reward += thread_counts["half_points"].sum() / 2

    @property
    def generation(self) -> int:
        return compute_generation(self._self_play_game_count)[0]

    def estimate_next_generation(self) -> TrainingEstimate:
        game_count = compute_generation(self._self_play_game_count)[1]
        slow_game_count = min(
            game_count,
            max(
                0,
                self.episodes + game_count - self.warmup_game_count,
            ),
        )
        return TrainingEstimate(game_count, (game_count + slow_game_count) * self._seconds_per_game)

    @property
    def needs_background_training(self) -> bool:
        """Whether the next generation needs more self-play than one loss allows."""
        limit = get_self_play_limit(self.environment)
        return self.estimate_next_generation().game_count > limit

    @property
    def has_extra_training(self) -> bool:
        """Whether the generation exceeds what the losses to a human account for."""
        game_count = count_post_game_self_play(
            self.environment, self.streak_growth_factors, self.replay_buffer.get_games()
        )
        return self.generation > compute_generation(game_count)[0] + 1

    @property
    def _self_play_game_count(self) -> int:
        return max(0, self.episodes - int(self.replay_buffer.game_count[0]))

    def learn_from_game(
        self, game: GameState[W], player_index: int | None, exploratory_plies: Collection[int]
    ) -> UpdateDescription | None:
        """Train on `game` and rollouts from it.

        After a loss or consecutive draws, run self-play for one or more generations. Finally,
        repair any exploit.
        """
        self.self_play_progress = None
        self.run(0, 0)
        review_settings = self._create_review_settings()
        backups, moves = self.review_game(game), self.encode_moves(game.moves)
        self.counters += len(moves), 1
        if player_index is not None:
            self.replay_buffer.add_game(game.moves, player_index, game.winner)
            rollout_count = min(
                self.settings["imagined_games"],
                self._self_play_game_count // SELF_PLAY_GAMES_PER_ROLLOUT,
            )
            for rollout_index in range(rollout_count, 0, -1):  # Latest position first, as in Dyna.
                opening = moves[: rollout_index * (len(moves) - 1) // rollout_count]
                self._actor_pool.play_from_opening(review_settings, opening)
            self._run_post_game_self_play()
            self.repair_exploits()
        return describe_largest_update(game, backups, player_index, exploratory_plies)

    def review_game(self, game: GameState[W]) -> Array:
        """Train on the terminal `game` alone, and return a BACKUP_DTYPE record for each ply."""
        return self._actor_pool.play_from_opening(
            self._create_review_settings(), self.encode_moves(game.moves)
        )

    def is_replaying_win(self, game: GameState[W]) -> bool:
        lines = list_winning_lines(self.environment, self.replay_buffer.get_games())
        return is_following_line(self.environment, lines, game.moves)

    def repair_exploits(self) -> None:
        if lines := list_winning_lines(self.environment, self.replay_buffer.get_games()):
            repair_exploits(self.create_value_function(), lines)

    def _run_post_game_self_play(self) -> None:
        """Run self-play on one thread, which is deterministic unless it times out."""
        game_count = plan_post_game_self_play(
            self.environment,
            self.streak_growth_factors,
            self.replay_buffer.get_games(),
            self._self_play_game_count,
        )
        if not game_count:
            return
        self.self_play_progress = progress = SelfPlayProgress(game_count)
        start_time, initial_episode_count = time.perf_counter(), self.episodes
        while (
            progress.game_count < progress.target_game_count
            and not progress.is_stopped
            and time.perf_counter() < start_time + SELF_PLAY_TIMEOUT_SECONDS
        ):
            settings = self._create_self_play_settings()._replace(
                remembered_starts=POST_GAME_REPLAY_PROBABILITY
            )
            self._run_actors(
                settings,
                STEPS_PER_TIME_CHECK,
                progress.target_game_count - progress.game_count,
                1,
                compiled=True,
            )
            progress.game_count = self.episodes - initial_episode_count
        if progress.game_count >= MIN_TIMED_GAME_COUNT:
            self._seconds_per_game = (time.perf_counter() - start_time) / progress.game_count

    def _create_self_play_settings(self) -> SelfPlaySettings:
        setting_values = (self.settings[name] for name in SelfPlaySettings._fields[:-2])
        return SelfPlaySettings._make([*setting_values, self.episodes, self.warmup_game_count])

    def _create_review_settings(self) -> SelfPlaySettings:
        return self._create_self_play_settings()._replace(warmup_game_count=NO_LIMIT)

    @cached_property
    def _seconds_per_game(self) -> float:
        return DEFAULT_SECONDS_PER_PLY * self.environment.max_game_length

    @cached_property
    def _actor_pool(self) -> ActorPool:
        return ActorPool(
            self.create_actor, self._get_training_trajectory(), self.replay_buffer, self.rng
        )

    def _get_training_trajectory(self) -> Trajectory:
        return Trajectory(*(self.arrays[name] for name in TRAJECTORY_KEYS))


def describe_largest_update(
    game: GameState[Any],
    backups: Array,
    player_index: int | None,
    exploratory_plies: Collection[int],
) -> UpdateDescription | None:
    """Return the update in `backups` with the largest value change on a ply of `player_index`."""
    value_changes = np.abs(backups["new_value"] - backups["old_value"])
    player_plies = [
        ply for ply in range(len(backups)) if player_index in (None, ply % 2) and value_changes[ply]
    ]
    if not player_plies:
        return None
    ply = max(player_plies, key=lambda ply: (value_changes[ply], ply))
    before, target, after = ((1 + value) / 2 for value in backups[ply].item())
    return UpdateDescription(
        f"V(move {ply + 1}, {game.environment.format_move(game.moves[ply])})",
        "w ← w + step·[λ-return − V]",
        f"each w + step·[{target:.2f} − {before:.2f}]",
        before,
        after,
        None,
        ply in exploratory_plies,
    )


@lru_cache(maxsize=1024)
def is_terminal_sequence(environment: TwoPlayerGame, moves: Sequence[int]) -> bool | None:
    """Return whether `moves` end the game, or None if a move is illegal.

    The result is cached because every save validates the same games.
    """
    game = GameState(environment)
    for move in moves:
        if move not in game.get_legal_actions():
            return None
        game.apply_action(move)
    return game.is_terminal
