"""The TD(0) afterstate learner for tic-tac-toe (Sutton and Barto, section 1.5)."""

from typing import Any, NamedTuple

from tuirl.array_types import Floats, Ints
from tuirl.environments.board.positions import PositionTable
from tuirl.environments.board.two_player import DRAW, TwoPlayerGame
from tuirl.jit.decorators import jitable
from tuirl.learners.board.tabular.self_play import (
    BOTH_PLAYERS,
    SKIPPED,
    GameTrajectory,
    GameUpdateRule,
)
from tuirl.learners.board.tabular.values import ValueLearner
from tuirl.settings import Settings


class TemporalDifferenceRule(NamedTuple):
    values: Floats
    visit_counts: Ints
    row_indices: Ints
    should_learn_from_exploration: bool

    @jitable
    def update_value(
        self, table: PositionTable, trajectory: GameTrajectory, ply: int, alpha: float
    ) -> float:
        """V(s) ← V(s) + α [V(s′) − V(s)], where s and s′ are one player's consecutive
        afterstates.
        """
        row_index, reply_position = (
            self.row_indices[trajectory.positions[ply]],
            trajectory.positions[ply + 1],
        )
        if table.is_terminal[reply_position]:
            is_draw = table.results[reply_position] == DRAW
            target = (
                self.values[self.row_indices[reply_position]]
                if is_draw
                else 1 - table.results[reply_position]
            )
        elif trajectory.is_non_greedy[ply + 1] and not self.should_learn_from_exploration:
            return SKIPPED  # An exploratory move does not sample the greedy policy.
        else:
            target = self.values[self.row_indices[trajectory.positions[ply + 2]]]
        self.values[row_index] += alpha * (target - self.values[row_index])
        self.visit_counts[row_index] += 1
        return float(target)

    @jitable
    def learn_game(
        self, table: PositionTable, trajectory: GameTrajectory, player_index: int, alpha: float
    ) -> None:
        """Update the values in ply order.

        Positions never repeat, so this equals online updating.
        """
        for ply in range(1, trajectory.length[0]):
            if player_index == BOTH_PLAYERS or player_index != ply % 2:
                trajectory.targets[ply] = self.update_value(table, trajectory, ply, alpha)

    @jitable
    def get_preference(self, table: PositionTable, position: Any) -> Any:
        return self.values[self.row_indices[position]]


class TemporalDifferenceLearner(ValueLearner):
    formula = "V ← V + α·(V′ − V)"

    @classmethod
    def get_default_settings(cls, environment: TwoPlayerGame) -> Settings:
        return {"alpha": 0.5, "alpha_half_life": 10_000, "epsilon": 0.3}

    def get_row_indices(self) -> Ints:
        should_use_symmetries = self.settings["symmetries"] == "on"
        return (
            self.position_table.canonical_ids
            if should_use_symmetries
            else self.position_table.state_ids
        )

    def create_update_rule(self) -> GameUpdateRule:
        values, visit_counts = self.arrays["value"], self.arrays["visits"]
        should_learn_from_exploration = self.settings["learn_from_exploring"] == "on"
        return TemporalDifferenceRule(
            values, visit_counts, self.get_row_indices(), should_learn_from_exploration
        )
