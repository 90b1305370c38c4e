"""Self-play training of the network: fitted value iteration on λ-returns.

Finished games go into a ring buffer. Every few games, the optimizer takes one step on games that
are sampled from it, each under a random symmetry. The network's width, the search depth and the
batch size grow with the number of games, and the step size falls.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Ints
from tuirl.environments.board.game import UNDECIDED
from tuirl.jit.decorators import jitable
from tuirl.learners.board.network.optimizer import Optimizer
from tuirl.learners.board.network.value_function import NetworkValueFunction
from tuirl.learners.board.search.alpha_beta import Search
from tuirl.learners.board.search.self_play import (
    MAX_NODES_PER_MOVE,
    PRIOR_TRAINING_PROBABILITY,
    UNIFORM_EXPLORATION_PROBABILITY,
    SelfPlaySettings,
    Trajectory,
    select_noisy_argmax,
)
from tuirl.learners.schedules import decay_hyperbolically

MAX_BUFFERED_PLIES = 160_000
SELECTION_NOISE = 0.15
"""The range of the uniform noise that is added to move logits during selection."""
GAMES_PER_CUBED_BLOCK = 1500
"""The network has 2 + b blocks after b³ times this many games."""
INITIAL_DEPTH, DEPTH_PER_DOUBLING = 1.5, 0.45
"""The search depth after warm-up, and its increase with each doubling of the games."""
INITIAL_REPLAY_RATIO, REPLAY_RATIO_PER_DOUBLING = 5, 2
"""The mean number of times that a game is sampled. It grows, as deeper games cost more to play."""
MAX_UPDATE_INTERVAL = 8
"""The number of games between optimizer steps starts at 1 and grows to this."""
STEP_SIZE_DECAY_GAMES = 30_000
"""The step size is alpha / sqrt(1 + games / this)."""
AVERAGING_FRACTION, AVERAGED_SAMPLE_COUNT = 0.02, 64
"""The moving average of the weights spans this fraction of all games, in this many samples."""


class GameBuffer(NamedTuple):
    """A ring buffer of self-play games, with the target of the position after each move."""

    moves: Array
    targets: Array
    lengths: Array
    game_count: Ints
    """The total number of games added, as a one-element array."""

    @staticmethod
    def create_arrays(max_game_length: int) -> dict[str, Array]:
        shape = MAX_BUFFERED_PLIES // max_game_length + 1, max_game_length
        return {
            "buffer_moves": np.zeros(shape, np.int16),
            "buffer_targets": np.zeros(shape, np.float32),
            "buffer_lengths": np.zeros(shape[0], np.int16),
            "buffer_game_count": np.zeros(1, np.int64),
        }

    @staticmethod
    def from_arrays(arrays: Mapping[str, Array]) -> GameBuffer:
        return GameBuffer(*(arrays[f"buffer_{field}"] for field in GameBuffer._fields))


class NetworkActor(NamedTuple):
    search: Search[NetworkValueFunction]
    trajectory: Trajectory
    backups: Array
    buffer: GameBuffer
    optimizer: Optimizer
    action_symmetries: Ints

    @jitable
    def play_move(self, settings: SelfPlaySettings, episode_count: int, rng: Generator) -> float:
        search, trajectory = self.search, self.trajectory
        ply, root_values, depth = trajectory.length[0], search.root_values, 0.0
        is_random_opening = ply < trajectory.random_opening_plies[0]
        if episode_count >= settings.warmup_game_count:
            depth = INITIAL_DEPTH + DEPTH_PER_DOUBLING * count_doublings(settings, episode_count)
        position, actions = search.value_function.position, search.value_function.actions
        has_prior = len(position.prior_weights) > 0
        should_train_prior = (
            has_prior and not is_random_opening and rng.random() < PRIOR_TRAINING_PROBABILITY
        )
        search.start_search(min(depth, settings.lookahead), SELECTION_NOISE, should_train_prior)
        search.search_nodes(MAX_NODES_PER_MOVE, 0.0)
        while search.state[0].ply > ply:
            search.undo_action()
        best_move = select_noisy_argmax(root_values, 1e-9, rng)
        best_value = root_values[best_move]
        if should_train_prior:
            position.update_prior(ply, best_move, rng)

        epsilon = decay_hyperbolically(settings.epsilon, settings.epsilon_half_life, episode_count)
        if ply < trajectory.scripted_plies[0]:
            move = trajectory.moves[ply] % len(root_values)
        else:
            is_exploratory = is_random_opening or rng.random() < epsilon
            noise_scale = 1e9 if is_exploratory else SELECTION_NOISE
            move = select_noisy_argmax(root_values, noise_scale, rng)
            if has_prior and is_exploratory and rng.random() < UNIFORM_EXPLORATION_PROBABILITY:
                move = actions[int(rng.random() * position.list_actions(ply, math.inf, actions))]
        trajectory.moves[ply], trajectory.search_values[ply] = move, math.tanh(best_value)
        trajectory.is_non_greedy[ply] = root_values[move] < best_value - SELECTION_NOISE
        trajectory.length[0] = ply + 1
        search.apply_action(move)
        return position.get_result(ply + 1)

    @jitable
    def learn_from_trajectory(
        self, result: float, settings: SelfPlaySettings, episode_count: int, rng: Generator
    ) -> None:
        buffer = self.buffer
        self.store_lambda_returns(2 * result - 1, settings.trace_decay)
        interval = min(1 + int(math.sqrt(episode_count) / 16), MAX_UPDATE_INTERVAL)
        if buffer.game_count[0] % interval == 0:
            block_count = 2 + (episode_count / GAMES_PER_CUBED_BLOCK) ** (1 / 3)
            self.optimizer.grow_network(int(block_count), rng)
            self.optimizer.gradient.network.reset_accumulators()
            stored_count = min(buffer.game_count[0], len(buffer.lengths))
            doubling_count = count_doublings(settings, episode_count)
            replay_ratio = INITIAL_REPLAY_RATIO + REPLAY_RATIO_PER_DOUBLING * doubling_count
            for index in range(int(interval * replay_ratio)):
                age = int(rng.random() * stored_count) if index else 0
                self.add_game_gradient((buffer.game_count[0] - 1 - age) % len(buffer.lengths), rng)
            self.optimizer.apply_gradient(
                settings.alpha / math.sqrt(1 + episode_count / STEP_SIZE_DECAY_GAMES)
            )
        # Rare updates at a high rate, because rounding would discard smaller changes.
        window = 1 + AVERAGING_FRACTION * episode_count
        period = 1 + int(window / AVERAGED_SAMPLE_COUNT)
        if episode_count % period == 0:
            self.optimizer.update_average(period / window)
        self.search.reset()

    @jitable
    def store_lambda_returns(self, result: float, trace_decay: float) -> None:
        """Buffer the trajectory with its λ-returns, cut at non-greedy moves (Watkins, 1989)."""
        buffer, trajectory, target = self.buffer, self.trajectory, result
        row = buffer.game_count[0] % len(buffer.lengths)
        for ply in range(trajectory.length[0] - 1, -1, -1):
            buffer.moves[row, ply], buffer.targets[row, ply] = trajectory.moves[ply], target
            if len(self.backups):
                self.backups[ply].target = target
            search_value = trajectory.search_values[ply]
            weight = 0.0 if trajectory.is_non_greedy[ply] else trace_decay
            target = -(search_value + weight * (target - search_value))
        buffer.lengths[row] = trajectory.length[0]
        buffer.game_count[0] += 1

    @jitable
    def add_game_gradient(self, row: int, rng: Generator) -> None:
        """Add the gradient of the game at `row`, up to any illegal move from a damaged save."""
        position, gradient = self.search.value_function.position, self.optimizer.gradient
        symmetry = self.action_symmetries[int(rng.random() * len(self.action_symmetries))]
        position.reset()
        for ply in range(self.buffer.lengths[row]):
            action = symmetry[self.buffer.moves[row, ply]]
            if not position.is_legal(ply, action):
                break
            position.apply_action(ply, action)
            if position.get_result(ply + 1) != UNDECIDED:
                break
            position.write_features(ply + 1, ply & 1, gradient.network.features)
            gradient.add_position(ply & 1, float(self.buffer.targets[row, ply]))
        gradient.finish_sequence()


@jitable
def count_doublings(settings: SelfPlaySettings, episode_count: int) -> float:
    """Return how often `episode_count` has doubled since the end of warm-up."""
    return math.log2(max(1.0, episode_count / settings.warmup_game_count))
