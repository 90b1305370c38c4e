"""Adapt a Gymnasium environment to the training loop. Compiled code steps it through a callback.

Environments cannot be serialized, so an action log records a seeded reset and all later commands.
Replaying the log restores a new environment to the same state, and training resumes exactly.
"""

import math
from collections.abc import Callable
from typing import TypedDict

from numpy.random import Generator

from tuirl.array_types import Bools, Ints
from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.jit.records import ExtensibleNamedTuple
from tuirl.learners.gymnasium.driver import (
    COMPLETED_INDEX,
    RESET_COMMAND,
    REWARD_INDEX,
    TERMINATED_INDEX,
    TRUNCATED_INDEX,
    StepBuffers,
)
from tuirl.learners.gymnasium.tiling import TileCoder

ACTION_LOG_CAPACITY = 2**14
"""An episode that overflows the action log restarts after a save is loaded."""
MIN_COMMANDS_PER_SEED = 200
"""Seeding costs as much as several steps, so not every episode is reseeded."""
MIN_TRAINING_SEED, TRAINING_SEED_COUNT = 2**20, 2**30
"""Seeds below `MIN_TRAINING_SEED` are reserved for evaluation."""


class ActionLogState(TypedDict):
    length: int


class GymAdapter(ExtensibleNamedTuple):
    """A `TransitionSource` whose states are row indices of the Q table."""

    callback: Callable[[int], None]
    buffers: StepBuffers
    tile_coder: TileCoder
    active_tiles: Ints
    """The table rows of the last two observations."""
    legal_mask: Bools
    """The most recent action mask of each state.

    It has no rows if the environment provides no masks.
    """
    action_log: Ints
    action_log_state: ActionLogState
    step_limit: int

    @jitable
    def begin_episode(self, rng: Generator) -> int:
        if 0 < self.action_log_state["length"] < MIN_COMMANDS_PER_SEED:
            self.send_command(RESET_COMMAND)
        else:
            self.action_log_state["length"] = 0
            self.send_command(
                RESET_COMMAND - 1 - MIN_TRAINING_SEED - int(rng.random() * TRAINING_SEED_COUNT)
            )
        return self.encode_observation(0)

    @jitable
    def step(self, state: int, action: int, rng: Generator) -> Transition:
        self.send_command(action)
        reward, terminated = (
            self.buffers.outcome[REWARD_INDEX],
            self.buffers.outcome[TERMINATED_INDEX] > 0,
        )
        if not math.isfinite(reward):
            raise ValueError("step() returned a reward that is not finite")
        # A terminal observation has no value, and in many environments it is outside the space.
        next_state = state if terminated else self.encode_observation(1 - state % 2)
        return Transition(state, action, 0, reward, next_state, terminated)

    @jitable
    def is_truncated(self, episode_step: int) -> bool:
        return bool(self.buffers.outcome[TRUNCATED_INDEX] > 0) or episode_step >= self.step_limit

    @jitable
    def send_command(self, command: int) -> None:
        """Execute `command`, an action or a reset, and append it to `action_log`."""
        self.buffers.outcome[COMPLETED_INDEX] = 0
        self.callback(command)
        if not self.buffers.outcome[COMPLETED_INDEX]:
            raise ValueError("step() or reset() did not complete")
        length = self.action_log_state["length"]
        if length < len(self.action_log):
            self.action_log[length], self.action_log_state["length"] = command, length + 1

    @jitable
    def encode_observation(self, slot: int) -> int:
        """Store the latest observation's rows in `active_tiles[slot]`, and return its state."""
        self.tile_coder.write_rows(self.buffers.observation, self.active_tiles[slot])
        state = int(self.active_tiles[slot, 0])
        self.store_mask(state)
        return state

    @jitable
    def store_mask(self, state: int) -> None:
        if len(self.legal_mask):
            for action in range(len(self.buffers.mask)):
                self.legal_mask[state, action] = self.buffers.mask[action]


class TileCodedGymAdapter(GymAdapter):
    """An adapter whose states are the two alternating slots of `active_tiles`, which suffice for
    one-step rules.
    """

    @jitable
    def encode_observation(self, slot: int) -> int:
        self.tile_coder.write_rows(self.buffers.observation, self.active_tiles[slot])
        self.store_mask(slot)
        return slot
