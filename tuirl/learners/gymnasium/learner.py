"""A mixin that makes an MDP learner step a Gymnasium environment, with its update rule
unchanged.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Bools, Floats
from tuirl.environments.finite.mdp import StartDistribution, Transition
from tuirl.environments.gymnasium.copy import suspend_display
from tuirl.environments.gymnasium.masks import find_mask, parse_mask
from tuirl.environments.gymnasium.names import wrap_environment_errors
from tuirl.environments.gymnasium.sampled import SampledEnvironment
from tuirl.errors import UsageError
from tuirl.jit.records import view_as_record
from tuirl.learners.base import validate_range
from tuirl.learners.gymnasium.adapter import (
    ACTION_LOG_CAPACITY,
    ActionLogState,
    GymAdapter,
    TileCodedGymAdapter,
)
from tuirl.learners.gymnasium.defaults import get_sampled_defaults
from tuirl.learners.gymnasium.driver import EnvironmentDriver
from tuirl.learners.gymnasium.rows import PlaceholderEnvironment
from tuirl.learners.gymnasium.tiling import TileCoder
from tuirl.learners.gymnasium.wrapper_state import STATE_BUFFER_BYTES, decode_state
from tuirl.learners.schedules import create_schedule
from tuirl.learners.tabular.learner import TableLearner
from tuirl.learners.tabular.update_rule import Backup, UpdateRule
from tuirl.learners.tabular.values import (
    MaskedQTable,
    MaskedTileCodedQTable,
    QTable,
    TileCodedQTable,
)
from tuirl.settings import Settings


class SampledLearner(TableLearner):
    """List this mixin first among the bases: `class SampledSarsa(SampledLearner, Sarsa)`.

    The other bases see a placeholder `environment` that only defines the table shape.
    """

    environment: PlaceholderEnvironment
    _driver: EnvironmentDriver | None = None
    _is_synchronized = False
    """Whether the environment's state matches the end of the action log."""
    _is_env_external = False
    _is_state_restored = False
    """Whether the wrappers of the training environment have received `wrapper_state`."""

    def __init__(
        self, environment: Any, settings: Settings, rng: Generator, *extra_arguments: Any
    ) -> None:
        self.sampled_environment: SampledEnvironment = environment
        bin_count = settings.get("bins", 0)
        self.is_tile_coded = environment.family == "tiled" and not bin_count
        tile_count, tiling_count = (
            (settings["tiles"], settings["tilings"]) if self.is_tile_coded else (bin_count, 1)
        )
        self.tile_coder = TileCoder.from_environment(
            environment, tile_count, tiling_count, is_tabular=not self.is_tile_coded
        )
        self.active_tiles = np.zeros((2, tiling_count), np.int64)
        self._slot_masks = np.ones(
            (2 * environment.has_action_mask, len(environment.action_names)), bool
        )
        """With tile coding, the action masks of the observations in `active_tiles`."""
        placeholder = PlaceholderEnvironment(
            environment.name, int(self.tile_coder.row_offsets[-1]), environment.action_names
        )
        super().__init__(placeholder, settings, rng, *extra_arguments)

    @classmethod
    def get_default_settings(cls, environment: Any) -> Settings:
        return get_sampled_defaults(environment)

    def create_arrays(self) -> dict[str, Array]:
        initial_value = self.settings["initial_value"]
        # Each tiling contributes an equal fraction of the initial value.
        original_settings = self.settings
        self.settings = original_settings | {
            "initial_value": initial_value and initial_value / self.active_tiles.shape[1]
        }
        arrays, self.settings = super().create_arrays(), original_settings
        mask_row_count = len(arrays["q"]) * (
            self.sampled_environment.has_action_mask and not self.is_tile_coded
        )
        return arrays | {
            "legal": np.ones((mask_row_count, arrays["q"].shape[1]), bool),
            "journal": np.zeros(ACTION_LOG_CAPACITY, np.int64),
            "journal_end": np.zeros(1, np.int64),
            "wrapper_state": np.zeros(STATE_BUFFER_BYTES, np.uint8),
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        action_log = self.arrays["journal"]
        validate_range("journal_end", self.arrays["journal_end"], 0, ACTION_LOG_CAPACITY)
        validate_range("journal", action_log, -(2**32), self.q.shape[1] - 1)
        validate_range("legal", self.arrays["legal"].any(axis=1), True, True)
        decode_state(self.arrays["wrapper_state"])
        validate_range("place", self.current_state, 0, 1 if self.is_tile_coded else len(self.q))

    def copy_state_from(self, other: Self) -> None:
        """Copy the state of `other`, including its rollout statistics, which determine the row
        layout.
        """
        super().copy_state_from(other)
        self._is_synchronized = self._is_state_restored = False
        if (
            self.sampled_environment.rollout_statistics
            != other.sampled_environment.rollout_statistics
        ):
            self.sampled_environment.__dict__["survey"], self.tile_coder = (
                other.sampled_environment.rollout_statistics,
                other.tile_coder,
            )

    def reset_for_transfer(self) -> None:
        super().reset_for_transfer()
        self.arrays["journal_end"][0], self._is_synchronized = 0, False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "_driver": None,
            "_is_synchronized": False,
            "_is_state_restored": False,
        }

    def get_mdp_policy(self) -> None:
        """Return None, because `environment` is a placeholder."""

    # Training

    def get_start_distribution(self) -> StartDistribution:
        """Return a placeholder distribution on state 0; the environment selects its own start
        states.
        """
        if self.settings["start"] not in ("start", "exploring"):
            raise UsageError(
                f"{self.sampled_environment.name} chooses its own starts; try start=exploring"
            )
        return StartDistribution.from_weights(np.ones(1))

    def _get_masks(self) -> Bools:
        """Return the action mask of each state, or no rows if the environment has no masks."""
        return self._slot_masks if self.is_tile_coded else self.arrays["legal"]

    def create_q_table(self) -> QTable:
        fields, legal_mask = (
            (self.q, self.visits, create_schedule(self.settings, "alpha")),
            self._get_masks(),
        )
        if not self.is_tile_coded:
            return MaskedQTable(*fields, legal_mask) if len(legal_mask) else QTable(*fields)
        if len(legal_mask):
            return MaskedTileCodedQTable(*fields, self.active_tiles, legal_mask)
        return TileCodedQTable(*fields, self.active_tiles)

    @property
    def driver(self) -> EnvironmentDriver:
        """The driver of the training environment, created on first access."""
        if not self._driver:
            external_env = self.sampled_environment.take_external_env()
            self._is_env_external, self._driver = (
                external_env is not None,
                EnvironmentDriver(self.sampled_environment, external_env),
            )
        return self._driver

    def close_environment(self) -> None:
        """Release the training environment. Further training creates a new one."""
        if self._driver and not self._is_env_external:
            self._driver.close()
            self._driver, self._is_synchronized, self._is_state_restored = None, False, False

    def create_transition_source(self) -> GymAdapter:
        arrays, driver = self.arrays, self.driver
        return (TileCodedGymAdapter if self.is_tile_coded else GymAdapter)(
            driver.callback,
            driver.buffers,
            self.tile_coder,
            self.active_tiles,
            self._get_masks(),
            arrays["journal"],
            view_as_record(ActionLogState, arrays["journal_end"]),
            self.settings["step_limit"],
        )

    def run_with_rule(
        self, update_rule: UpdateRule, max_steps: int, max_episodes: int, *, compiled: bool = True
    ) -> None:
        with self._guard_environment_calls():
            if max_steps and max_episodes:
                self.synchronize_environment()
            # The user may have stepped the environment since the last run.
            elif self._is_env_external:
                self._is_synchronized = False
            super().run_with_rule(update_rule, max_steps, max_episodes, compiled=compiled)
            if max_steps and max_episodes:
                self.driver.wrapper_state.save_to_buffer(self.arrays["wrapper_state"])

    def synchronize_environment(self) -> None:
        """Replay the action log to restore the environment's state, or begin a new episode if that
        fails.
        """
        if self._is_synchronized:
            return
        adapter, driver = self.create_transition_source(), self.driver
        commands = adapter.action_log[: adapter.action_log_state["length"]].tolist()
        is_replay_valid = 0 < len(commands) < ACTION_LOG_CAPACITY and commands[0] < 0
        wrapper_state = self.arrays["wrapper_state"]
        with self._guard_environment_calls():
            if self._is_state_restored:
                driver.wrapper_state.save_to_buffer(wrapper_state)
            driver.wrapper_state.restore_from_buffer(wrapper_state)
            self._is_state_restored = True
            for command in commands if is_replay_valid else ():
                if not (is_replay_valid := command < 0 or not driver.is_done):
                    break
                driver.execute_command(command)
            driver.wrapper_state.restore_from_buffer(
                wrapper_state
            )  # Replayed steps must not count twice.
            if is_replay_valid and not driver.is_done:
                self.episode_state["state"] = adapter.encode_observation(self.current_state % 2)
            else:
                self.create_update_rule().end_episode()
                adapter.action_log_state["length"] = 0
                self.episode_state["state"], self.episode_state["step_index"] = (
                    adapter.begin_episode(self.rng),
                    0,
                )
        self._is_synchronized = True

    @contextmanager
    def _guard_environment_calls(self) -> Iterator[None]:
        """Suspend rendering of a caller-owned environment, and convert its exceptions to
        TuirlError.
        """
        driver = self.driver
        display = suspend_display(driver.env) if self._is_env_external else nullcontext()
        with wrap_environment_errors(f"{self.sampled_environment.name} failed"), display:
            try:
                yield
            except BaseException:
                callback_error, driver.pending_error, self._is_synchronized = (
                    driver.pending_error,
                    None,
                    False,
                )
                if callback_error:
                    raise callback_error from None
                raise

    # Value queries

    def compute_action_values(self, observations: Floats, mask: Bools | None = None) -> Floats:
        """Return the action values for an array of flat `observations`, with -inf for illegal
        actions.

        Without `mask`, a tabular learner uses each state's most recent mask.
        """
        rows, legal_mask = self.tile_coder.compute_rows(observations), self.arrays["legal"]
        values: Floats = self.q[rows].sum(axis=-2)
        if mask is None and len(legal_mask):
            mask = legal_mask[rows[..., 0]]
        return values if mask is None else np.where(mask, values, -np.inf)

    def get_greedy_actions(self, observation: Any, action_mask: Any = None) -> list[Any]:
        flat_observation, action_space = (
            self.sampled_environment.observations.flatten_validated(observation),
            self.sampled_environment.actions,
        )
        mask = (
            find_mask(observation, action_space)
            if action_mask is None
            else parse_mask(action_mask, action_space)
        )
        values = self.compute_action_values(flat_observation, mask).tolist()
        max_value = max(values)
        return [
            self._decoded_actions[action]
            for action, value in enumerate(values)
            if value == max_value
        ]

    def apply_one_step_update(
        self, state: Any, action: Any, reward: float, next_state: Any, terminated: bool
    ) -> None:
        action_indices = [
            index
            for index, candidate in enumerate(self._decoded_actions)
            if np.array_equal(candidate, action)
        ]
        if not action_indices:
            raise UsageError(f"{action!r} is not in the action space")
        rows = self.tile_coder.compute_rows(
            np.array(
                [*map(self.sampled_environment.observations.flatten_validated, (state, next_state))]
            )
        )
        state_index, next_state_index = (0, 1) if self.is_tile_coded else rows[:, 0].tolist()
        self.active_tiles[:], self._is_synchronized = rows, False
        self._slot_masks[:] = True
        mask = None if terminated else find_mask(next_state, self.sampled_environment.actions)
        if self.sampled_environment.has_action_mask and mask is not None:
            self._get_masks()[next_state_index] = mask
        super().apply_one_step_update(
            state_index, action_indices[0], reward, next_state_index, terminated
        )
        if self.is_tile_coded:  # Sarsa's pending action belongs to a different observation.
            self.create_update_rule().end_episode()

    def describe_update(self, step: Transition, backup: Backup, is_exploratory: bool) -> Any:
        """Return an `UpdateDescription` with observation labels, or None if the base learner
        returns None.
        """
        if not (update := super().describe_update(step, backup, is_exploratory)):
            return None
        action_name = self.sampled_environment.action_names[backup.action]
        if not self.is_tile_coded:
            state_label = ", ".join(f"{column[backup.state]:.3g}" for column in self._row_labels)
            return replace(
                update, entry_label=update.entry_label.replace(str(backup.state), state_label, 1)
            )
        new_value = self.create_q_table().get_unmasked_value(backup.state, backup.action)
        entry_label = f"Q(s, {action_name}), a sum of {self.active_tiles.shape[1]} tiles"
        return replace(update, entry_label=entry_label, new_value=new_value, visit_count=None)

    def export_q_table(self) -> Floats | None:
        """Return None for continuous observations, whose table rows are tiles, not states."""
        return None if self.sampled_environment.family == "tiled" else super().export_q_table()

    def export_table(self) -> dict[str, list[object]]:
        """Return the visited entries as columns, indexed by observation or by tile."""
        rows, actions = indices = np.nonzero(self.visits)
        if self.is_tile_coded:
            tilings = np.searchsorted(self.tile_coder.row_offsets, rows, "right") - 1
            state_columns: dict[str, Array] = {
                "tiling": tilings,
                "tile": rows - self.tile_coder.row_offsets[tilings],
            }
        else:
            names = (f"state {name}" for name in self.sampled_environment.dimension_names)
            state_columns = {
                name: labels[rows] for name, labels in zip(names, self._row_labels, strict=True)
            }
        action_names = np.array(self.sampled_environment.action_names)
        value_columns = {
            "action": action_names[actions],
            "value": self.q[indices],
            "visits": self.visits[indices],
        }
        return {name: column.tolist() for name, column in (state_columns | value_columns).items()}

    @cached_property
    def _decoded_actions(self) -> list[Any]:
        return [*map(self.sampled_environment.actions.decode_action, range(self.q.shape[1]))]

    @cached_property
    def _row_labels(self) -> list[Floats]:
        """The cell centre of each table row, by dimension. Not used with tile coding."""
        cell_counts = self.tile_coder.cell_counts.astype(int).tolist()
        cells = np.unravel_index(np.arange(len(self.q)), cell_counts)
        return [
            self.tile_coder.compute_cell_centres(dimension, cell_count)[cells[dimension]]
            for dimension, cell_count in enumerate(cell_counts)
        ]
