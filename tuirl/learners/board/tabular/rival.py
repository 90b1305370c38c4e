"""A sample-efficient tabular learner that improves within one session against a human.

It stores two estimates per canonical position: `values`, which assume the best known reply, and
`non_greedy_values`, the mean result after non-greedy replies. The second breaks ties in the first,
which favours positions where the opponent is likely to err.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.board.positions import PositionTable
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.jit.decorators import jitable
from tuirl.learners.base import NO_LIMIT, validate_range
from tuirl.learners.board.tabular.self_play import GameTrajectory, GameUpdateRule, TrainingConfig
from tuirl.learners.board.tabular.values import ValueLearner
from tuirl.settings import Settings

ARRAY_KEYS = {
    "values": "value",
    "visit_counts": "visits",
    "non_greedy_values": "promise",
    "non_greedy_counts": "samples",
}
"""The stored array key of each `RivalUpdateRule` field."""


class RivalUpdateRule(NamedTuple):
    values: Floats
    visit_counts: Ints
    non_greedy_values: Floats
    non_greedy_counts: Ints

    @jitable
    def update_value(self, table: PositionTable, position: int, alpha: float) -> float:
        """V(s) ← V(s) + α [1 − max V(s′) − V(s)], where s′ ranges over the successors of
        `position`.
        """
        row_index = table.canonical_ids[position]
        target = 1 - self.values[table.canonical_ids[self.find_greedy_successor(table, position)]]
        self.values[row_index] += alpha * (target - self.values[row_index])
        self.visit_counts[row_index] += 1
        return float(target)

    @jitable
    def learn_game(
        self, table: PositionTable, trajectory: GameTrajectory, player_index: int, alpha: float
    ) -> None:
        """Update both players' positions in reverse order, so one game propagates its
        result fully.
        """
        for ply in range(trajectory.length[0] - 1, 0, -1):
            trajectory.targets[ply] = self.update_value(table, trajectory.positions[ply], alpha)
            if trajectory.is_non_greedy[ply]:
                self.update_non_greedy_value(
                    table,
                    table.canonical_ids[trajectory.positions[ply]],
                    trajectory.positions[ply + 1],
                )

    @jitable
    def update_non_greedy_value(
        self, table: PositionTable, row_index: int, reply_position: int
    ) -> None:
        if table.is_terminal[reply_position]:
            result = 1 - table.results[reply_position]
        else:
            result = self.non_greedy_values[
                table.canonical_ids[self.find_greedy_successor(table, reply_position)]
            ]
        # A weighted running mean that discounts the early, inaccurate samples.
        self.non_greedy_values[row_index] += (
            2
            / (3 + self.non_greedy_counts[row_index])
            * (result - self.non_greedy_values[row_index])
        )
        self.non_greedy_counts[row_index] += 1

    @jitable
    def find_greedy_successor(self, table: PositionTable, position: int) -> int:
        """Return the first successor of `position` with the highest preference."""
        best_position, best_preference = 0, -1.0
        for index in range(table.offsets[position], table.offsets[position + 1]):
            preference = self.get_preference(table, table.successors[index])
            if preference > best_preference:
                best_position, best_preference = table.successors[index], preference
        return best_position

    @jitable
    def get_preference(self, table: PositionTable, position: Any) -> Any:
        row_index = table.canonical_ids[position]
        return self.values[row_index] + TIE_BREAK_WEIGHT * self.non_greedy_values[row_index]


TIE_BREAK_WEIGHT = 1e-6
"""The weight of `non_greedy_values` relative to `values` in a preference."""
ENTRIES_PER_SIMULATED_GAME = 96
"""Each real game adds one simulated game per this many table entries (8 for tic-tac-toe).

This makes the learner start weak even in a very small game.
"""
WIN_THRESHOLD = 0.7
"""The value from which `_find_saving_move` treats a position as won."""


class RivalLearner(ValueLearner):
    formula = "V ← V + α·(1 − max V′ − V)"

    @classmethod
    def get_default_settings(cls, environment: TwoPlayerGame) -> Settings:
        return {"alpha": 0.8, "epsilon": 0.5}

    def get_row_indices(self) -> Ints:
        return self.position_table.canonical_ids

    def create_arrays(self) -> dict[str, Array]:
        arrays = super().create_arrays()
        return arrays | {"promise": arrays["value"].copy(), "samples": arrays["visits"].copy()}

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_range("promise", self.arrays["promise"], 0, 1)
        validate_range("samples", self.arrays["samples"], 0, NO_LIMIT)

    def create_update_rule(self) -> GameUpdateRule:
        return RivalUpdateRule(**{field: self.arrays[key] for field, key in ARRAY_KEYS.items()})

    def get_preferences(self) -> Floats:
        table = self.position_table
        return np.asarray(
            self.create_update_rule().get_preference(table, np.arange(len(table.is_terminal)))
        )

    def review_game(self, trajectory: GameTrajectory, has_lost: bool) -> None:
        """Simulate games from positions of `trajectory`, as in Dyna (Sutton and Barto, 8.2)."""
        alpha, epsilon = (
            self.get_rate("alpha", self.episodes),
            self.get_rate("epsilon", self.episodes),
        )
        config = self.create_training_config()._replace(
            alpha=alpha, epsilon=epsilon, replay_probability=0.0
        )
        games_per_episode = math.ceil(len(self.arrays["value"]) / ENTRIES_PER_SIMULATED_GAME)
        for _ in range(
            min(self.settings["imagined_games"], games_per_episode * (self.episodes + 1))
        ):
            start_ply = 1 + int(self.rng.random() * (trajectory.length[0] - 1))
            self.simulate_games(config, trajectory.positions[: start_ply + 1])
        if has_lost and self.settings["imagined_games"]:
            self._find_saving_move(trajectory, config._replace(epsilon=0.0), games_per_episode // 2)

    def _find_saving_move(
        self, trajectory: GameTrajectory, greedy_config: TrainingConfig, rollouts_per_move: int
    ) -> None:
        """Run greedy rollouts backward along a lost `trajectory`, until the loss is avoidable."""
        last_ply, values = int(trajectory.length[0]), self.arrays["value"]
        for ply in range(last_ply - 2, 0, -1):
            row_index = self.get_row_indices()[trajectory.positions[ply]]
            for _ in range(
                rollouts_per_move * self.position_table.legal_mask[trajectory.positions[ply]].sum()
            ):
                # Stop when all moves are valued as losses; the last one refuted still ranks first.
                if values[row_index] < WIN_THRESHOLD:
                    self.simulate_games(greedy_config, trajectory.positions[: ply + 1])
            is_learner_turn = (last_ply - ply) % 2 == 0
            if is_learner_turn and values[row_index] < WIN_THRESHOLD:
                return
