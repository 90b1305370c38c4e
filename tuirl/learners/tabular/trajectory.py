"""A buffer of an episode's latest steps, for learners with delayed updates."""

from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.jit.records import view_as_record
from tuirl.learners.base import UpdateDescription, validate_range
from tuirl.learners.tabular.on_policy import OnPolicyLearner
from tuirl.learners.tabular.update_rule import Backup


class BufferCursor(TypedDict):
    start_index: int
    length: int
    state: int
    """The next state of the latest transition."""


class TrajectoryBuffer(NamedTuple):
    """A ring buffer of steps. Its capacity must be a power of two."""

    state_actions: Ints
    rewards: Floats
    cursor: BufferCursor

    @jitable
    def append(self, step: Transition) -> None:
        index = self.get_index(self.cursor["length"])
        self.state_actions[index, 0], self.state_actions[index, 1], self.rewards[index] = (
            step.state,
            step.action,
            step.reward,
        )
        self.cursor["length"] += 1
        self.cursor["state"] = step.next_state

    @jitable
    def get_index(self, offset: int) -> int:
        """Return the buffer index of the step `offset` positions after the oldest one."""
        return int(self.cursor["start_index"] + offset) & (len(self.rewards) - 1)

    @jitable
    def get_state_action(self, offset: int) -> tuple[int, int]:
        return int(self.state_actions[self.get_index(offset), 0]), int(
            self.state_actions[self.get_index(offset), 1]
        )

    @jitable
    def drop_oldest_step(self) -> None:
        self.cursor["start_index"] = self.get_index(1)
        self.cursor["length"] -= 1


class DelayedUpdateLearner(OnPolicyLearner):
    buffer_capacity: int
    """Maximum number of buffered steps."""

    def create_arrays(self) -> dict[str, Array]:
        return super().create_arrays() | {
            "moves": np.zeros((self.buffer_capacity, 2), np.int64),
            "rewards": np.zeros(self.buffer_capacity),
            "span": np.zeros(3, np.int64),
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        (state_actions, _, cursor), (state_count, action_count) = (
            self.get_trajectory(),
            self.q.shape,
        )
        validate_range("moves", state_actions[:, 0], 0, state_count - 1)
        validate_range("moves", state_actions[:, 1], 0, action_count - 1)
        validate_range(
            "span", [cursor["start_index"], cursor["length"]], 0, self.buffer_capacity - 1
        )
        validate_range("span", cursor["state"], 0, state_count - 1)

    def describe_update(
        self, step: Transition, backup: Backup, is_exploratory: bool
    ) -> UpdateDescription | None:
        update = super().describe_update(step, backup, is_exploratory)
        return update and replace(update, is_exploratory=None)

    def get_trajectory(self) -> TrajectoryBuffer:
        arrays = self.arrays
        return TrajectoryBuffer(
            arrays["moves"], arrays["rewards"], view_as_record(BufferCursor, arrays["span"])
        )
