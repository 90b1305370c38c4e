"""The n-tuple learner's interface to screens and commands. The weight update is in update.py."""

from collections.abc import Sequence

import numpy as np

from tuirl.array_types import Array
from tuirl.environments.board.k_in_a_row import Board
from tuirl.learners.base import NO_LIMIT, validate_range
from tuirl.learners.board.ntuple.listing import export_weight_table
from tuirl.learners.board.ntuple.network import (
    Network,
    build_tuple_index,
    count_policy_rows,
    create_network,
)
from tuirl.learners.board.ntuple.policy import HIDDEN_SIZE
from tuirl.learners.board.ntuple.self_play import NTupleActor
from tuirl.learners.board.ntuple.value_function import NTupleValueFunction, create_value_function
from tuirl.learners.board.search.alpha_beta import create_search
from tuirl.learners.board.search.learner import SearchLearner
from tuirl.learners.board.search.self_play import BACKUP_DTYPE, Trajectory
from tuirl.settings import Settings

MAX_WEIGHT = 1e12
POLICY_WARMUP_GAMES = 50_000
"""Self-play games before policy training starts; its search targets need trained value weights."""


class NTupleLearner(SearchLearner[Board]):
    @classmethod
    def get_default_settings(cls, environment: Board) -> Settings:
        return {
            "alpha": 0.5,
            "epsilon": 0.1 if environment.has_gravity else 0.05,
            "trace_decay": 0.7,
            "random_starts": 0.7,
            "imagined_games": 40,
        }

    def create_arrays(self) -> dict[str, Array]:
        """Allocate flat weight arrays for compiled code, and return their three sections as
        views.
        """
        tuple_index, offsets = build_tuple_index(self.environment)
        policy_row_count = count_policy_rows(self.environment)
        self.weights = np.zeros(offsets.end + policy_row_count * HIDDEN_SIZE, np.float32)
        self.error_sums = np.zeros(offsets.end + policy_row_count, np.float32)
        arrays: dict[str, Array] = {}
        for name, flat_array in (("weights", self.weights), ("errors", self.error_sums)):
            arrays[name] = flat_array[: 2 * tuple_index.weight_count].reshape(2, -1)
            arrays[f"crossing_{name}"] = flat_array[2 * tuple_index.weight_count : offsets.end]
            arrays[f"policy_{name}"] = flat_array[offsets.end :]
        return arrays | super().create_arrays()

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_range("weights", self.weights, -MAX_WEIGHT, MAX_WEIGHT)
        validate_range("errors", self.error_sums, 0, MAX_WEIGHT)

    def encode_moves(self, moves: Sequence[int]) -> list[int]:
        return self.environment.get_played_cells(moves)

    @property
    def warmup_game_count(self) -> int:
        has_policy = count_policy_rows(self.environment) and self.settings["lookahead"]
        return POLICY_WARMUP_GAMES if has_policy else NO_LIMIT

    def create_actor(self, trajectory: Trajectory, thread_index: int | None) -> NTupleActor:
        network = self.create_network(is_shared=thread_index is not None)
        search = create_search(create_value_function(network))
        return NTupleActor(search, trajectory, np.zeros(0, BACKUP_DTYPE))

    def create_network(self, *, is_shared: bool = False) -> Network:
        """Return a network that shares this learner's weights and has a new empty board."""
        return create_network(self.environment, self.weights, self.error_sums, is_shared=is_shared)

    def create_value_function(self, parameters: Array | None = None) -> NTupleValueFunction:
        weights = self.weights if parameters is None else parameters
        return create_value_function(create_network(self.environment, weights, self.error_sums))

    def export_table(self) -> dict[str, list[object]]:
        return export_weight_table(self.environment, self.weights, self.error_sums)
