"""The base class of learners that store a value per position."""

from abc import abstractmethod
from collections.abc import Collection, Sequence

import numpy as np

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.board.two_player import DRAW, LOSS, GameState, TwoPlayerGame
from tuirl.learners.base import NO_LIMIT, UpdateDescription, validate_range
from tuirl.learners.board.tabular.learner import EnumerableGameLearner
from tuirl.learners.board.tabular.self_play import BOTH_PLAYERS, SKIPPED, GameTrajectory
from tuirl.learners.replay_buffer import ReplayBuffer


class ValueLearner(EnumerableGameLearner):
    """A learner with `value` and `visits` tables. Only terminal values are set from the rules."""

    formula: str

    @abstractmethod
    def get_row_indices(self) -> Ints:
        """Return the table row index of each position."""

    def review_game(self, trajectory: GameTrajectory, has_lost: bool) -> None:
        """Run additional training after the update from a game against an external opponent."""

    def create_arrays(self) -> dict[str, Array]:
        table, row_indices = self.position_table, self.get_row_indices()
        values = np.full(row_indices.max() + 1, 0.5)
        results = np.where(
            table.results == DRAW, self.settings.get("draw_value", DRAW), table.results
        )
        values[row_indices[table.is_terminal]] = results[table.is_terminal]
        tables: dict[str, Array] = {"value": values, "visits": np.zeros(len(values), np.int64)}
        return (
            tables
            | super().create_arrays()
            | ReplayBuffer.create_arrays(self.environment.max_game_length)
        )

    @property
    def replay_buffer(self) -> ReplayBuffer:
        return ReplayBuffer.from_arrays(self.arrays)

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_range("value", self.arrays["value"], 0, 1)
        validate_range("visits", self.arrays["visits"], 0, NO_LIMIT)
        self.replay_buffer.validate_games(self._is_finished_game)

    def _is_finished_game(self, moves: Sequence[int]) -> bool:
        table, position = self.position_table, 0
        for move in moves:
            if not (0 <= move < self.environment.action_count and table.legal_mask[position, move]):
                return False
            position = table.next_positions[position, move]
        return bool(table.is_terminal[position])

    def get_position_values(self) -> Floats:
        return self.arrays["value"][self.get_row_indices()]

    def learn_from_game(
        self,
        game: GameState[TwoPlayerGame],
        player_index: int | None,
        exploratory_plies: Collection[int],
    ) -> UpdateDescription | None:
        trajectory, length = self.create_trajectory(), len(game.moves)
        learner_plies = [ply for ply in range(length) if player_index in (None, ply % 2)]
        trajectory.positions[: length + 1], trajectory.length[0] = (
            self.position_table.get_trajectory(game.moves),
            length,
        )
        trajectory.is_non_greedy[:length] = [
            ply in exploratory_plies or ply not in learner_plies for ply in range(length)
        ]
        old_values, alpha = self.get_position_values(), self.get_rate("alpha", self.episodes)
        self.create_update_rule().learn_game(
            self.position_table,
            trajectory,
            BOTH_PLAYERS if player_index is None else player_index,
            alpha,
        )
        update = self._describe_largest_update(trajectory, old_values, alpha, exploratory_plies)
        if player_index is not None:
            self.replay_buffer.add_game(game.moves, player_index, game.winner)
            self.review_game(trajectory, game.get_score(player_index) == LOSS)
        self.counter_record["steps"] += length
        self.counter_record["episodes"] += 1
        return update

    def _describe_largest_update(
        self,
        trajectory: GameTrajectory,
        old_values: Floats,
        alpha: float,
        exploratory_plies: Collection[int],
    ) -> UpdateDescription | None:
        """Return the update in `trajectory` with the largest error (the latest on a tie),
        or None.
        """
        updated_plies = np.flatnonzero(trajectory.targets != SKIPPED).tolist()
        if not updated_plies:
            return None
        ply = max(
            updated_plies,
            key=lambda ply: (
                abs(trajectory.targets[ply] - old_values[trajectory.positions[ply]]),
                ply,
            ),
        )
        position = trajectory.positions[ply]
        old_value, row_index = float(old_values[position]), self.get_row_indices()[position]
        return UpdateDescription(
            f"V({self.environment.format_state(self.position_table.states[position])})",
            self.formula,
            f"{old_value:.2f} + {alpha:.2g}·({trajectory.targets[ply]:.2f} − {old_value:.2f})",
            old_value,
            float(self.arrays["value"][row_index]),
            int(self.arrays["visits"][row_index]),
            ply - 1 in exploratory_plies,
        )

    def export_table(self) -> dict[str, list[object]]:
        column_names = [
            name for name in ("value", "visits", "promise", "samples") if name in self.arrays
        ]
        columns = {name: self.arrays[name].tolist() for name in column_names}
        return {"position": self.format_table_states(self.get_row_indices())} | columns
