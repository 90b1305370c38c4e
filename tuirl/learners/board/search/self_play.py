"""The self-play loop of every `SearchLearner`.

Each game starts from a replayed, random or empty opening. A learner's `Actor` plays the moves and
trains on the finished game.

`ActorPool` runs the games on one or more threads, which update shared weights without locks. This
is Hogwild (Niu et al., 2011). Only single-threaded training is deterministic.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.random import SFC64, Generator

from tuirl.array_types import Array, Bools, Floats, Ints
from tuirl.environments.board.game import UNDECIDED
from tuirl.jit.decorators import jitable, kernel
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.board.search.alpha_beta import Search
from tuirl.learners.board.search.value_function import MASKED_LOGIT
from tuirl.learners.replay_buffer import ReplayBuffer

MAX_RANDOM_OPENING_PLIES = 26
PRIOR_TRAINING_PROBABILITY = 0.125
"""The probability that a turn evaluates every move and trains the move prior, if there is one."""
UNIFORM_EXPLORATION_PROBABILITY = 0.5
"""The probability that an exploratory move is drawn from all legal moves, even pruned ones."""
MAX_NODES_PER_MOVE = 2_000
"""The node budget per move, which bounds the latency of a training batch."""
THREAD_COUNTS_DTYPE = np.dtype(
    (
        np.record,
        {"names": ["steps", "episodes", "half_points"], "formats": [np.int64] * 3, "itemsize": 128},
    )
)
"""Per-thread counters, padded to avoid false sharing. `half_points` are those of player 0."""
BACKUP_DTYPE = np.dtype(
    (np.record, [("old_value", float), ("target", float), ("new_value", float)])
)


class Trajectory(NamedTuple):
    """The trajectory of a self-play game in progress."""

    moves: Ints
    """Each move, modulo the action count; the n-tuple learner stores the index of the cell."""
    search_values: Floats
    """For each move, the best root search value for its player, from -1 to 1."""
    is_non_greedy: Bools
    """For each move, whether it was exploratory or scripted and valued below the best move."""
    length: Ints
    """The number of moves so far, as a one-element array so that compiled code can modify it."""
    random_opening_plies: Ints
    """The number of initial moves that are random, as a one-element array."""
    scripted_plies: Ints
    """The number of initial moves to replay from `moves`, as a one-element array."""


class SelfPlaySettings(NamedTuple):
    alpha: float
    epsilon: float
    epsilon_half_life: float
    trace_decay: float
    lookahead: float
    random_starts: float
    remembered_starts: float
    initial_episode_count: int
    """The number of games played before this run."""
    warmup_game_count: int
    """The number of games after which the learner's slower phase of training starts."""


class Actor(Protocol):
    """The thread-local state of self-play, as a named tuple whose methods are `@jitable`."""

    @property
    def search(self) -> Search[Any]: ...

    @property
    def trajectory(self) -> Trajectory: ...

    @property
    def backups(self) -> Array:
        """By ply, a BACKUP_DTYPE record of the last game's update. Empty if unused."""

    def play_move(self, settings: SelfPlaySettings, episode_count: int, rng: Generator) -> float:
        """Choose a move, apply it and append it to `trajectory`; return its player's result."""

    def learn_from_trajectory(
        self, result: float, settings: SelfPlaySettings, episode_count: int, rng: Generator
    ) -> None:
        """Train on `trajectory`, whose last move had `result`, and restore the initial position."""

    def _replace(self, *, trajectory: Trajectory, backups: Array) -> Self: ...


@jitable
def select_noisy_argmax(values: Floats, noise_scale: float, rng: Generator) -> int:
    """Return the argmax of `values` plus uniform noise in [0, `noise_scale`)."""
    best_move, best_value = 0, MASKED_LOGIT
    for move in range(len(values)):
        if values[move] + noise_scale > best_value:
            value = values[move] + noise_scale * rng.random()
            if value > best_value:
                best_move, best_value = move, value
    return best_move


@jitable
def choose_opening(
    trajectory: Trajectory, settings: SelfPlaySettings, replay_buffer: ReplayBuffer, rng: Generator
) -> None:
    """Start `trajectory` with a replayed opening, a random opening or the empty board."""
    if replay_buffer.game_count[0] and rng.random() < settings.remembered_starts:
        trajectory.scripted_plies[0] = replay_buffer.sample_opening(rng, trajectory.moves)
    elif rng.random() < settings.random_starts:
        trajectory.random_opening_plies[0] = int(
            rng.random() * min(len(trajectory.moves) * 2 // 3, MAX_RANDOM_OPENING_PLIES)
        )


@kernel
def run_self_play(
    actor: Actor,
    settings: SelfPlaySettings,
    replay_buffer: ReplayBuffer,
    rng: Generator,
    thread_counts: Array,
    thread_index: int,
    steps: int,
    episodes: int,
) -> None:
    """Run self-play until the totals of `thread_counts` reach `steps` or `episodes`."""
    trajectory, local_counts = actor.trajectory, thread_counts[thread_index]
    actor.search.reset()
    for ply in range(trajectory.length[0]):
        actor.search.apply_action(trajectory.moves[ply] % len(actor.search.root_values))
    while True:
        step_count, episode_count = 0, 0
        for index in range(len(thread_counts)):
            step_count, episode_count = (
                step_count + thread_counts[index].steps,
                episode_count + thread_counts[index].episodes,
            )
        if step_count >= steps or episode_count >= episodes:
            return
        ply = trajectory.length[0]
        if ply == 0 and not trajectory.scripted_plies[0]:
            choose_opening(trajectory, settings, replay_buffer, rng)
        episode_count += settings.initial_episode_count
        result = actor.play_move(settings, episode_count, rng)
        local_counts.steps += 1
        if result != UNDECIDED:
            actor.learn_from_trajectory(result, settings, episode_count, rng)
            trajectory.length[0] = trajectory.random_opening_plies[0] = 0
            trajectory.scripted_plies[0] = 0
            local_counts.half_points += int(2 * (1 - result if ply % 2 else result))
            local_counts.episodes += 1


def create_trajectory(max_game_length: int) -> Trajectory:
    counters = (np.zeros(1, np.int64) for _ in range(3))
    return Trajectory(
        np.zeros(max_game_length, np.int64),
        np.zeros(max_game_length),
        np.zeros(max_game_length, bool),
        *counters,
    )


class ActorPool:
    """Self-play actors, created on demand. The first uses the saved `trajectory` and `rng`."""

    def __init__(
        self,
        actor_factory: Callable[[Trajectory, int | None], Actor],
        trajectory: Trajectory,
        replay_buffer: ReplayBuffer,
        rng: Generator,
    ) -> None:
        self.actor_factory = actor_factory
        self.replay_buffer = replay_buffer
        self.rng = rng
        self.serial_actor = actor_factory(trajectory, None)
        self.parallel_actors: list[tuple[Actor, Generator]] = []

    def play_games(
        self,
        settings: SelfPlaySettings,
        thread_counts: Array,
        steps: int,
        episodes: int,
        compiled: bool,
    ) -> None:
        """Run one thread per record of `thread_counts` until they total `steps` or `episodes`."""
        play_function, thread_count = run_self_play(compiled=compiled), len(thread_counts)

        def run_thread(thread_index: int) -> None:
            # Each thread can overshoot a limit by one, so the serial actor plays the remainder.
            (actor, rng), limits = (
                self.parallel_actors[thread_index],
                (steps - thread_count, episodes - thread_count),
            )
            play_function(
                actor, settings, self.replay_buffer, rng, thread_counts, thread_index, *limits
            )

        if 1 < thread_count < min(steps, episodes):
            while len(self.parallel_actors) < thread_count:
                self.parallel_actors.append(self._create_parallel_actor())
            with ThreadPoolExecutor(thread_count - 1) as pool:
                futures = [
                    pool.submit(run_thread, thread_index) for thread_index in range(1, thread_count)
                ]
                run_thread(0)
            for future in futures:
                future.result()
        play_function(
            self.serial_actor,
            settings,
            self.replay_buffer,
            self.rng,
            thread_counts,
            0,
            steps,
            episodes,
        )

    def play_from_opening(self, settings: SelfPlaySettings, opening: list[int]) -> Array:
        """Train on one game that begins with `opening`, and return its backups."""
        trajectory = create_trajectory(len(self.serial_actor.trajectory.moves))
        trajectory.moves[: len(opening)], trajectory.scripted_plies[0] = (
            opening,
            len(opening),
        )
        actor = self.serial_actor._replace(
            trajectory=trajectory, backups=np.zeros(len(trajectory.moves), BACKUP_DTYPE)
        )
        thread_counts = np.zeros(1, THREAD_COUNTS_DTYPE)
        run_self_play(compiled=True)(
            actor, settings, self.replay_buffer, self.rng, thread_counts, 0, NO_LIMIT, 1
        )
        return actor.backups

    def _create_parallel_actor(self) -> tuple[Actor, Generator]:
        trajectory, thread_index = self.serial_actor.trajectory, len(self.parallel_actors)
        if not thread_index:
            return self.actor_factory(trajectory, 0), self.rng
        actor = self.actor_factory(create_trajectory(len(trajectory.moves)), thread_index)
        return actor, Generator(SFC64(self.rng.integers(NO_LIMIT)))
