"""Hosting of a `Student` instance: injects its table and settings, and validates each call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import Generator

from tuirl.agents.student import serialization
from tuirl.agents.student.code import StudentCode
from tuirl.array_types import Bools, Floats
from tuirl.errors import TuirlError
from tuirl.learners.base import ActionChoice
from tuirl.settings import Settings
from tuirl.user_code import watchdog
from tuirl.user_code.source import STARTUP_TIMEOUT_SECONDS

ILLEGAL_ACTION_VALUE = -1e9
"""Finite, because a save cannot contain an infinity."""


class StudentHost:
    """Wraps a `Student`. Call the methods that run its code inside `guard_calls`."""

    def __init__(
        self,
        code: StudentCode,
        q: Floats,
        legal: Bools,
        settings: Settings,
        rng: Generator,
        select_action: Callable[[int, float], ActionChoice],
        **extra_arrays: Any,
    ) -> None:
        self.code, self.q, self.legal, self.settings = code, q, legal, settings
        self.injected = {
            "_q": q,
            "_pick": select_action,
            "rng": rng,
            "legal": legal,
            **extra_arrays,
        }
        """The attributes of the student that the hosting learner owns."""
        for name in ("legal", *extra_arrays):
            self.injected[name] = self.injected[name].view()
            self.injected[name].flags.writeable = False
        self._monitor = watchdog.CallMonitor(0)
        self._applied_settings: Settings = {}
        q[~legal] = ILLEGAL_ACTION_VALUE
        with code.source.guard_calls(STARTUP_TIMEOUT_SECONDS):
            self.student = code.student_class()
            vars(self.student).update(self.injected)
            self.student.alpha, self.student.epsilon = settings["alpha"], settings["epsilon"]
            with self.guard_calls():
                self.student.begin()
        q[~legal] = ILLEGAL_ACTION_VALUE

    @contextmanager
    def guard_calls(self) -> Iterator[None]:
        """Apply changed settings, guard the student's calls, then verify that `q` is finite."""
        with self.code.source.guard_calls() as self._monitor, np.errstate(over="raise"):
            # Assign only changed settings, so that the student can decay a setting itself.
            for name in ("gamma", *self.code.student_class.settings):
                if self._applied_settings.get(name) != self.settings[name]:
                    self._applied_settings[name] = self.settings[name]
                    setattr(self.student, name, self.settings[name])
            yield
        if not np.isfinite(self.q).all():
            # The UI still renders `q`.
            np.nan_to_num(self.q, copy=False, posinf=0, neginf=0)
            raise TuirlError(f"{self.code.name} put an infinity or a NaN in q")

    def choose_action(self, state: int, epsilon: float) -> ActionChoice:
        student, action_count = self.student, self.q.shape[1]
        student.epsilon, student._explored = epsilon, False
        self._monitor.call_count += 1
        action = student.choose(state)
        if not (
            (type(action) is int or isinstance(action, Integral)) and 0 <= action < action_count
        ):
            raise TuirlError(
                f"{self.code.name}: choose must return an action from 0 to {action_count - 1}, "
                f"not {action!r}"
            )
        if not self.legal[state, int(action)]:
            raise TuirlError(
                f"{self.code.name}: choose returned {action}, which is illegal in state {state}; "
                "see self.legal[state]"
            )
        return ActionChoice(int(action), student._explored)

    def learn_transition(
        self, transition: tuple[int, int, float, int, bool], alpha: float, epsilon: float
    ) -> None:
        self.student.alpha, self.student.epsilon = alpha, epsilon
        self._monitor.call_count += 1
        self.student.learn(*transition)

    def end_episode(self) -> None:
        self._monitor.call_count += 1
        self.student.end_episode()

    def copy_state_from(self, other: StudentHost) -> None:
        """Deep-copy the attributes of `other.student`, substituting this host's injected ones."""
        memo = {id(other.injected[name]): value for name, value in self.injected.items()}
        memo[id(other.student)] = self.student
        with self.code.source.guard_calls(STARTUP_TIMEOUT_SECONDS):
            vars(self.student).update(deepcopy(vars(other.student), memo))
        self._applied_settings = dict(other._applied_settings)

    def serialize_attributes(self) -> bytes:
        return serialization.serialize_student(self.student, self.injected, self.code.name)

    def restore_attributes(self, data: bytes) -> None:
        serialization.restore_student(self.student, self.injected, data, self.code.name)
