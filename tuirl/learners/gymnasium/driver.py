"""Step a Gymnasium environment and write the results to arrays that compiled code can read."""

import ctypes
import re
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from tuirl.array_types import Bools, Floats
from tuirl.environments.gymnasium.masks import create_mask_reader
from tuirl.environments.gymnasium.sampled import SampledEnvironment
from tuirl.environments.gymnasium.spaces import Space
from tuirl.environments.gymnasium.survey import convert_reward
from tuirl.learners.gymnasium.wrapper_state import WrapperState

REWARD_INDEX, TERMINATED_INDEX, TRUNCATED_INDEX, COMPLETED_INDEX = range(4)
"""Indices into `StepBuffers.outcome`, which is written through a memoryview for speed."""
RESET_COMMAND = -1
"""The command for an unseeded reset. The command -2 - seed resets with that seed."""
CONTROL_CHARACTER_PATTERN = re.compile(r"\x1b(?!\[[0-9;]*m)|[\x00-\x09\x0b-\x1a\x1c-\x1f\x7f-\x9f]")


class StepBuffers(NamedTuple):
    observation: Floats
    outcome: Floats
    mask: Bools


class EnvironmentDriver:
    def __init__(self, environment: SampledEnvironment, external_env: Any = None) -> None:
        """Drive `external_env`, or if it is None, a new environment that this driver owns and
        closes.
        """
        self.environment, self.env = (
            environment,
            environment.create_env() if external_env is None else external_env,
        )
        self.close = weakref.finalize(self, _close_environment, self.env, external_env is None)
        """Also runs when the driver is garbage collected, and at interpreter exit."""
        self.wrapper_state = WrapperState(self.env)
        action_count = len(environment.action_names)
        self.buffers = StepBuffers(
            np.zeros(len(environment.dimension_names)), np.zeros(4), np.ones(action_count, bool)
        )
        self.pending_error: BaseException | None = None
        """An exception from `callback`, which cannot propagate through compiled code."""
        self.execute_command = self._create_command_executor()
        self.callback = ctypes.CFUNCTYPE(None, ctypes.c_int64)(self._handle_callback)

    def reset(self, seed: int | None = None) -> None:
        self.execute_command(RESET_COMMAND if seed is None else RESET_COMMAND - 1 - seed)

    @property
    def is_done(self) -> bool:
        return bool(self.buffers.outcome[TERMINATED_INDEX] or self.buffers.outcome[TRUNCATED_INDEX])

    def render_text(self) -> str:
        """Return the environment's `ansi` rendering, or an empty string.

        Only colour escapes are kept.
        """
        frame = self.env.render() if self.env.render_mode == "ansi" else ""
        frame = frame.getvalue() if hasattr(frame, "getvalue") else frame
        return (
            CONTROL_CHARACTER_PATTERN.sub("", frame[:20_000]).strip("\n")
            if isinstance(frame, str)
            else ""
        )

    def _handle_callback(self, command: int) -> None:
        try:
            self.execute_command(command)
        except BaseException as error:
            self.pending_error = error

    def _create_command_executor(self) -> Callable[[int], None]:
        """Return the command executor as a closure, which avoids attribute lookups on every
        step.
        """
        env, observation_space, has_masks = (
            self.env,
            self.environment.observations,
            self.environment.has_action_mask,
        )
        action_space = Space.from_gymnasium(env.action_space, "actions")
        actions = [*map(action_space.decode_action, range(len(self.environment.action_names)))]
        read_mask = create_mask_reader(env, action_space)
        observation_buffer, outcome, mask = (
            self.buffers.observation,
            self.buffers.outcome.data,
            self.buffers.mask,
        )
        is_numeric = not (observation_space.hashed or observation_space.text_paths)
        is_flat = is_numeric and (
            len(observation_space.parts) == 1
            and not observation_space.parts[0].path
            and len(env.observation_space.shape) < 2
        )
        is_flat |= (
            is_numeric
            and all(part == ((index,), 1) for index, part in enumerate(observation_space.parts))
            and not any(subspace.shape for subspace in env.observation_space)
        )

        def execute_command(command: int) -> None:
            if command >= 0:
                observation, reward, terminated, truncated, info = env.step(actions[command])
            else:
                observation, info = env.reset(
                    seed=None if command == RESET_COMMAND else RESET_COMMAND - 1 - command
                )
                reward = terminated = truncated = 0
            if is_flat:
                observation_buffer[:] = observation
            else:
                observation_space.flatten_into(observation, observation_buffer)
            if has_masks and not terminated:
                legal_mask = read_mask(observation, info)
                mask[:] = True if legal_mask is None else legal_mask
            outcome[REWARD_INDEX] = convert_reward(reward)  # type: ignore[call-overload]
            outcome[TERMINATED_INDEX] = 1.0 if terminated else 0.0  # type: ignore[call-overload]
            outcome[TRUNCATED_INDEX] = 1.0 if truncated else 0.0  # type: ignore[call-overload]
            outcome[COMPLETED_INDEX] = 1.0  # type: ignore[call-overload]

        return execute_command


def _close_environment(env: Any, is_owned: bool) -> None:
    """Close `env` if `is_owned`.

    Errors are suppressed so that they do not discard computed results.
    """
    if is_owned:
        with suppress(Exception):
            env.close()
