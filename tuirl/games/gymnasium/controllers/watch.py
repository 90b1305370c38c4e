"""The watch mode controller for sampled Gymnasium environments."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.gymnasium.names import wrap_environment_errors
from tuirl.gameplay.commands import Command
from tuirl.gameplay.watch import WatchController
from tuirl.learners.gymnasium.driver import EnvironmentDriver
from tuirl.learners.gymnasium.learner import SampledLearner
from tuirl.learners.gymnasium.rollout import GreedyRollout


class EnvironmentSnapshot(NamedTuple):
    observation: Floats
    text: str
    """The environment's text rendering, if any. It may contain ANSI colour codes."""
    mask: Bools


class ValueMap(NamedTuple):
    """Values over two dimensions, with the others fixed. Rows are ordered from top to bottom."""

    x_values: Floats
    y_values: Floats
    values: Floats
    """NaN for unvisited cells."""
    actions: Ints


class SampledWatchController(WatchController):
    """Shows training steps, or a greedy rollout while training is too fast to display."""

    view = "games.gymnasium.views.watch:SampledView"
    axes = (0, 1)
    _rollout: GreedyRollout | None = None
    _snapshot: EnvironmentSnapshot | None = None

    @property
    def learner(self) -> SampledLearner:
        return cast(SampledLearner, self.agent.learner)

    def reset(self) -> None:
        if self._rollout:
            self._rollout.driver.close()
        self._rollout, self.last_return = None, cast(float | None, None)
        self.action: int | None = None
        if self._snapshot is None:
            self.advance_demo()

    def close(self) -> None:
        super().close()
        self.learner.close_environment()
        if self._rollout:
            self._rollout.driver.close()

    def train_one_step(self) -> None:
        step, self.last_update = self.learner.run_explained_step()
        self.action = step.action if step else None
        self._capture_snapshot(self.learner.driver)

    def advance_demo(self) -> None:
        with wrap_environment_errors(f"{self.learner.sampled_environment.name} failed"):
            if not self._rollout:
                self._rollout = GreedyRollout(self.learner)
                self._rollout.restart(int(self.rng.integers(2**20)))
            elif self._rollout.is_done:
                self.last_return = self._rollout.total_reward
                self._rollout.restart()
            else:
                self.action = self._rollout.step()
        self._capture_snapshot(self._rollout.driver)

    def get_commands(self) -> Iterator[Command]:
        yield from super().get_commands()
        if len(self.learner.sampled_environment.dimension_names) > 2:
            description = "the next dimension along the map"
            yield Command(
                "x", "axes", partial(self._cycle_axis, 0), f"{description} (y: up it)", "x y"
            )
            yield Command("y", "", partial(self._cycle_axis, 1))

    def build_scene(self) -> EnvironmentSnapshot | None:
        """Return the latest snapshot, or None if the environment could not be created."""
        return self._snapshot

    def compute_value_map(self, observation: Floats, max_columns: int, max_rows: int) -> ValueMap:
        """Return a map around `observation` of at most `max_columns` by `max_rows` cells.

        A discrete dimension has at most one cell per value.
        """
        learner, tile_coder, is_one_dimensional = (
            self.learner,
            self.learner.tile_coder,
            len(observation) == 1,
        )

        def compute_axis_values(dimension: int, max_count: int) -> Floats:
            cell_count = int(tile_coder.cell_counts[dimension])
            if not tile_coder.discrete_mask[dimension]:
                return tile_coder.compute_cell_centres(
                    dimension, max_count if learner.is_tile_coded else min(max_count, cell_count)
                )
            # A window of integers around the observed centre, shifted to contain the current value.
            low, current_value = (
                tile_coder.centres[dimension] - (cell_count - 1) / 2,
                observation[dimension],
            )
            window_start = np.floor(
                learner.sampled_environment.rollout_statistics.centres[dimension]
                - max_count / 2
                + 1
            )
            window_start += (current_value - window_start) // max_count * max_count
            start = max(low, min(window_start, low + cell_count - max_count))
            return np.arange(start, start + min(max_count, cell_count), dtype=np.float64)

        x, y = self.axes
        x_values, y_values = (
            compute_axis_values(x, max_columns),
            np.zeros(1) if is_one_dimensional else compute_axis_values(y, max_rows)[::-1],
        )
        points = np.tile(observation, (len(y_values), len(x_values), 1))
        points[..., x] = x_values
        if not is_one_dimensional:
            points[..., y] = y_values[:, None]
        values = learner.compute_action_values(points)
        visited_mask = (
            learner.visits[tile_coder.compute_rows(points)].any(axis=-1).mean(axis=-1) >= 0.5
        )
        return ValueMap(
            x_values,
            y_values,
            np.where(visited_mask, values.max(axis=-1), np.nan),
            values.argmax(axis=-1),
        )

    def _capture_snapshot(self, driver: EnvironmentDriver) -> None:
        with wrap_environment_errors(
            f"{self.learner.sampled_environment.name} failed to draw itself"
        ):
            self._snapshot = EnvironmentSnapshot(
                driver.buffers.observation.copy(), driver.render_text(), driver.buffers.mask.copy()
            )

    def _cycle_axis(self, axis: int) -> None:
        axes, dimension_count = [*self.axes], len(self.learner.sampled_environment.dimension_names)
        axes[axis] = (axes[axis] + 1) % dimension_count
        if axes[0] == axes[1]:
            axes[axis] = (axes[axis] + 1) % dimension_count
        self.axes = axes[0], axes[1]
