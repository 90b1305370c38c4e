"""The network learner's arrays and its interface to screens and commands."""

from collections.abc import Sequence

import numpy as np

from tuirl.array_types import Array, Floats
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.jit.vectors import LANE_COUNT, create_aligned_array
from tuirl.learners.base import NO_LIMIT, validate_range
from tuirl.learners.board.network.gradient import create_gradient
from tuirl.learners.board.network.layers import (
    BIAS_OFFSET,
    BLOCK_COUNT_OFFSET,
    FIRST_BLOCK_OFFSET,
    MAX_BLOCK_COUNT,
    compute_row_offsets,
    create_network,
)
from tuirl.learners.board.network.optimizer import Optimizer
from tuirl.learners.board.network.position import create_position
from tuirl.learners.board.network.self_play import GameBuffer, NetworkActor
from tuirl.learners.board.network.value_function import NetworkValueFunction
from tuirl.learners.board.search.alpha_beta import create_search
from tuirl.learners.board.search.iterative_deepening import compute_static_logits
from tuirl.learners.board.search.learner import SearchLearner
from tuirl.learners.board.search.self_play import BACKUP_DTYPE, Trajectory
from tuirl.settings import Settings

MAX_PARAMETER_COUNT, MIN_BLOCK_CAPACITY = 300_000, 4
"""These limit the width. A save holds three floats for each parameter."""
MAX_WEIGHT = 1e6
SEARCH_WARMUP_GAMES = 300_000
"""Self-play games at one ply, which is the fastest way to the first good values."""
DEPTH_COST_PER_LOGIT = 20.0


class NetworkLearner(SearchLearner[TwoPlayerGame]):
    # Its strength is about linear in the logarithm of its game count, so a larger factor is abrupt.
    streak_growth_factors = (1, 1, 2, 4)

    @classmethod
    def get_default_settings(cls, environment: TwoPlayerGame) -> Settings:
        return {
            "alpha": 0.003,
            "epsilon": 0.02,
            "trace_decay": 0.7,
            "lookahead": 10.0,
            "random_starts": 0.5,
            "imagined_games": 40,
        }

    def create_arrays(self) -> dict[str, Array]:
        position = create_position(self.environment)
        self.feature_sizes = position.feature_sizes
        block_size = int(compute_row_offsets(self.feature_sizes)[-1])
        self.block_capacity = min(
            max(MAX_PARAMETER_COUNT // block_size, MIN_BLOCK_CAPACITY), MAX_BLOCK_COUNT
        )
        parameter_count = FIRST_BLOCK_OFFSET + self.block_capacity * block_size
        names = ("weights", "online_weights", "mean_squares")
        return (
            {name: create_aligned_array(parameter_count) for name in names}
            | ({"prior_weights": position.prior_weights} if len(position.prior_weights) else {})
            | GameBuffer.create_arrays(self.environment.max_game_length)
            | super().create_arrays()
        )

    def validate_arrays(self) -> None:
        super().validate_arrays()
        arrays, environment = self.arrays, self.environment
        for name in ("weights", "online_weights"):
            validate_range(name, arrays[name], -MAX_WEIGHT, MAX_WEIGHT)
            validate_range(name, arrays[name][BLOCK_COUNT_OFFSET], 0, self.block_capacity)
        if "prior_weights" in arrays:
            validate_range("prior_weights", arrays["prior_weights"], -MAX_WEIGHT, MAX_WEIGHT)
        for name, minimum, maximum in (
            ("mean_squares", 0, np.inf),
            ("buffer_moves", 0, environment.action_count - 1),
            ("buffer_targets", -1, 1),
            ("buffer_lengths", 0, environment.max_game_length),
            ("buffer_game_count", 0, NO_LIMIT),
        ):
            validate_range(name, arrays[name], minimum, maximum)

    @property
    def width(self) -> int:
        """The number of units in the first layer."""
        return int(self.arrays["weights"][BLOCK_COUNT_OFFSET]) * LANE_COUNT

    @property
    def warmup_game_count(self) -> int:
        return SEARCH_WARMUP_GAMES

    def create_value_function(self, parameters: Array | None = None) -> NetworkValueFunction:
        environment, position = self.environment, create_position(self.environment)
        return NetworkValueFunction(
            create_network(
                self.arrays["weights"] if parameters is None else parameters, self.feature_sizes
            ),
            position._replace(
                prior_weights=self.arrays.get("prior_weights", position.prior_weights)
            ),
            np.zeros(environment.action_count, np.int64),
            np.zeros(1, np.int64),
            environment.max_game_length,
            DEPTH_COST_PER_LOGIT,
        )

    def create_actor(self, trajectory: Trajectory, thread_index: int | None) -> NetworkActor:
        arrays, environment = self.arrays, self.environment
        gradient = create_gradient(create_network(arrays["online_weights"], self.feature_sizes))
        return NetworkActor(
            create_search(self.create_value_function()),
            trajectory,
            np.zeros(0, BACKUP_DTYPE),
            GameBuffer.from_arrays(
                GameBuffer.create_arrays(environment.max_game_length) if thread_index else arrays
            ),
            Optimizer(gradient, arrays["mean_squares"], arrays["weights"]),
            np.ascontiguousarray(environment.rules.action_symmetries),
        )

    def review_game(self, game: GameState[TwoPlayerGame]) -> Array:
        old_values = self._evaluate_played_moves(game.moves)
        backups = super().review_game(game)
        backups["old_value"][: len(old_values)] = old_values
        backups["new_value"][: len(old_values)] = self._evaluate_played_moves(game.moves)
        return backups

    def _evaluate_played_moves(self, moves: Sequence[int]) -> Floats:
        value_function, sequence = self.create_value_function(), np.array([moves], np.int64)
        return np.tanh(
            [
                compute_static_logits(value_function, sequence[:, :ply])[0, move]
                for ply, move in enumerate(moves)
            ]
        )

    def export_table(self) -> dict[str, list[object]]:
        """Return the first layer: for each value of each feature, its weight in each unit."""
        row_offsets = compute_row_offsets(self.feature_sizes)
        blocks = self.arrays["weights"][FIRST_BLOCK_OFFSET:].reshape(self.block_capacity, -1)
        rows = blocks[:, BIAS_OFFSET + LANE_COUNT :].reshape(self.block_capacity, -1, LANE_COUNT)
        units = rows.transpose(0, 2, 1).reshape(-1, rows.shape[1])[: self.width]
        row_counts = np.diff(row_offsets) // LANE_COUNT
        columns: dict[str, list[object]] = {
            "feature": [index for index, count in enumerate(row_counts) for _ in range(count)],
            "value": [value + 1 for row_count in row_counts for value in range(row_count)],
        }
        return columns | {f"unit_{index}": weights.tolist() for index, weights in enumerate(units)}
