"""Eligibility traces, which apply each TD error to the preceding steps as well.

Q(x, b) ← Q(x, b) + α δ z(x, b), where δ is the TD error of the latest step, and the trace z is set
to 1 when a pair is visited and decays by γλ per step (Sutton and Barto, chapter 12).
"""

from abc import abstractmethod
from typing import TypedDict

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.jit.records import view_as_record
from tuirl.learners.base import ActionChoice, validate_range
from tuirl.learners.tabular.learner import TableLearner
from tuirl.learners.tabular.update_rule import Backup, ValueRule

MAX_TRACE_COUNT = 500
MIN_TRACE = 1e-4
"""Smaller traces are dropped, so that an update touches a few entries instead of the whole
table.
"""


class TraceState(TypedDict):
    length: int
    state: int
    """The next state of the latest transition."""


class EligibilityTraceRule(ValueRule):
    """Adds eligibility traces to `one_step_rule`."""

    one_step_rule: ValueRule
    active_entries: Ints
    """The row and action of each entry that has a trace, oldest first."""
    traces: Floats
    trace_state: TraceState
    trace_decay: float

    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        trace_factor = self.one_step_rule.get_trace_factor(
            transition.state, transition.action, exploration
        )
        if trace_factor == 0 or transition.state != self.trace_state["state"]:
            self.trace_state["length"] = 0
        backup = self.one_step_rule.learn_transition(transition, exploration, rng)
        self.propagate_error(
            transition,
            backup.target - backup.old_value,
            self.gamma * self.trace_decay * trace_factor,
        )
        return backup

    @jitable
    def propagate_error(self, step: Transition, td_error: float, decay: float) -> None:
        """Apply `td_error` to the active entries and multiply their traces by `decay`.

        The traces of the entries of `step` are reset to 1 (replacing traces).
        """
        q, entries, traces = self.one_step_rule.q, self.active_entries, self.traces
        kept_count, length, tiling_count = 0, int(self.trace_state["length"]), q.get_tiling_count()
        for index in range(max(0, length + tiling_count - len(traces)), length):
            row, action, trace = entries[index, 0], entries[index, 1], traces[index] * decay
            is_revisited = False
            for tiling_index in range(tiling_count):
                is_revisited |= (action == step.action) & (
                    row == q.get_row_index(step.state, tiling_index)
                )
            if trace >= MIN_TRACE and not is_revisited:
                q.table[row, action] += (
                    q.get_last_alpha(row, action) * td_error * trace / tiling_count
                )
                entries[kept_count, 0], entries[kept_count, 1], traces[kept_count] = (
                    row,
                    action,
                    trace,
                )
                kept_count += 1
        for tiling_index in range(min(tiling_count, len(traces))):
            entries[kept_count, 0], entries[kept_count, 1], traces[kept_count] = (
                q.get_row_index(step.state, tiling_index),
                step.action,
                1.0,
            )
            kept_count += 1
        self.trace_state["length"], self.trace_state["state"] = kept_count, step.next_state

    @jitable
    def choose_action(self, state: int, exploration: float, rng: Generator) -> ActionChoice:
        return self.one_step_rule.choose_action(state, exploration, rng)

    @jitable
    def end_episode(self) -> None:
        self.trace_state["length"] = 0
        self.one_step_rule.end_episode()

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        return self.one_step_rule.format_update(step, backup)


class EligibilityTraceLearner(TableLearner):
    """A one-step learner that supports the `trace_decay` setting."""

    @abstractmethod
    def create_one_step_rule(self) -> ValueRule:
        """Return the update rule without eligibility traces."""

    def create_arrays(self) -> dict[str, Array]:
        arrays = super().create_arrays()
        capacity = min(MAX_TRACE_COUNT, arrays["q"].size + 1)
        return arrays | {
            "trail": np.zeros((capacity, 2), np.int32),
            "traces": np.zeros(capacity),
            "trail_end": np.zeros(2, np.int64),
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        entries, (row_count, action_count) = self.arrays["trail"], self.q.shape
        validate_range("trail", entries[:, 0], 0, row_count - 1)
        validate_range("trail", entries[:, 1], 0, action_count - 1)
        validate_range("traces", self.arrays["traces"], 0, 1)
        validate_range("trail_end", self._get_trace_state()["length"], 0, len(entries))

    def create_update_rule(self) -> ValueRule:
        one_step_rule, arrays, trace_decay = (
            self.create_one_step_rule(),
            self.arrays,
            self.settings["trace_decay"],
        )
        if one_step_rule.gamma * trace_decay == 0:
            return one_step_rule
        trace_fields = arrays["trail"], arrays["traces"], self._get_trace_state()
        return EligibilityTraceRule(
            one_step_rule.q,
            one_step_rule.policy,
            one_step_rule.gamma,
            one_step_rule,
            *trace_fields,
            trace_decay,
        )

    def _get_trace_state(self) -> TraceState:
        return view_as_record(TraceState, self.arrays["trail_end"])
