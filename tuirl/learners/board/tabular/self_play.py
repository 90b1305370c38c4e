"""The training loop shared by tabular game learners: play one game, then update from it."""

import math
from typing import Any, NamedTuple, Protocol

from numpy.random import Generator

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.board.positions import PositionTable
from tuirl.jit.decorators import jitable, kernel
from tuirl.learners.base import Counters
from tuirl.learners.replay_buffer import ReplayBuffer
from tuirl.learners.schedules import decay_hyperbolically

BOTH_PLAYERS = -1
"""The player index of a learner in self-play."""
SKIPPED = -1.0
"""The sentinel target of a position whose value was not updated."""


class GameTrajectory(NamedTuple):
    """The trajectory of a game in progress, indexed by ply."""

    positions: Ints
    """The position index at each ply."""
    is_non_greedy: Bools
    """Whether the move at each ply was exploratory, replayed or made by the opponent."""
    length: Ints
    """The number of moves so far, as a one-element array so that compiled code can modify it."""
    targets: Floats
    """The update target of the value at each ply, or SKIPPED."""


class GameUpdateRule(Protocol):
    """A learner's interface to the training loop: a NamedTuple with jitable methods."""

    def get_preference(self, table: PositionTable, position: Any) -> Any:
        """Return the score of `position` (an index or index array) for the player who moves into
        it.
        """

    def learn_game(
        self, table: PositionTable, trajectory: GameTrajectory, player_index: int, alpha: float
    ) -> None: ...


class TrainingConfig(NamedTuple):
    """Hyperparameters and opponent of the training loop.

    The first four fields are setting names.
    """

    alpha: float
    alpha_half_life: float
    epsilon: float
    epsilon_half_life: float
    has_opponent: bool
    """Whether the learner alternates sides against `opponent_policy` instead of using self-play."""
    opponent_policy: Bools
    replay_buffer: ReplayBuffer
    replay_probability: float
    """The probability that a game starts from an opening sampled from `replay_buffer`."""


@jitable
def select_greedy_successor(
    update_rule: GameUpdateRule, table: PositionTable, position: int, rng: Generator
) -> int:
    """Return the successor of `position` with the highest preference, breaking ties uniformly."""
    best_position, best_preference, tie_count = 0, -math.inf, 0
    for index in range(table.offsets[position], table.offsets[position + 1]):
        preference = update_rule.get_preference(table, table.successors[index])
        if preference > best_preference:
            best_position, best_preference, tie_count = table.successors[index], preference, 1
        elif preference == best_preference:
            tie_count += 1
            if rng.random() * tie_count < 1:
                best_position = table.successors[index]
    return best_position


@jitable
def sample_successor(
    allowed_mask: Bools, table: PositionTable, position: int, rng: Generator
) -> int:
    while True:
        move = int(rng.random() * allowed_mask.shape[1])
        if allowed_mask[position, move]:
            return int(table.next_positions[position, move])


@jitable
def replay_opening(
    replay_buffer: ReplayBuffer, table: PositionTable, trajectory: GameTrajectory, rng: Generator
) -> None:
    """Initialize `trajectory` with an opening sampled from `replay_buffer`."""
    moves = trajectory.positions[1:]  # Each move is overwritten by the position that it leads to.
    trajectory.length[0] = replay_buffer.sample_opening(rng, moves)
    for ply in range(trajectory.length[0]):
        trajectory.positions[ply + 1] = table.next_positions[trajectory.positions[ply], moves[ply]]
        trajectory.is_non_greedy[ply] = True


@kernel
def play_games(
    update_rule: GameUpdateRule,
    table: PositionTable,
    config: TrainingConfig,
    trajectory: GameTrajectory,
    counters: Counters,
    total_reward: Floats,
    rng: Generator,
    steps: int,
    episodes: int,
) -> None:
    while steps > 0 and episodes > 0:
        if (
            config.replay_probability
            and trajectory.length[0] == 0
            and rng.random() < config.replay_probability
        ):
            replay_opening(config.replay_buffer, table, trajectory, rng)
        episode_count, ply = int(counters["episodes"]), int(trajectory.length[0])
        position = int(trajectory.positions[ply])
        player_index = episode_count % 2 if config.has_opponent else BOTH_PLAYERS
        is_non_greedy = True
        if player_index == 1 - ply % 2:
            position = sample_successor(config.opponent_policy, table, position, rng)
        elif rng.random() < decay_hyperbolically(
            config.epsilon, config.epsilon_half_life, episode_count
        ):
            position = sample_successor(table.legal_mask, table, position, rng)
        else:
            position, is_non_greedy = (
                select_greedy_successor(update_rule, table, position, rng),
                False,
            )

        trajectory.positions[ply + 1], trajectory.is_non_greedy[ply] = position, is_non_greedy
        trajectory.length[0] = ply + 1
        counters["steps"] += 1
        steps -= 1
        if table.is_terminal[position]:
            alpha = decay_hyperbolically(config.alpha, config.alpha_half_life, episode_count)
            update_rule.learn_game(table, trajectory, player_index, alpha)
            result = table.results[position]
            total_reward[0] += result if ply % 2 == max(player_index, 0) else 1 - result
            trajectory.length[0] = 0
            counters["episodes"] += 1
            episodes -= 1
