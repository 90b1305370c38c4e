"""Dyna-Q and, with an exploration bonus, Dyna-Q+ (Sutton and Barto, sections 8.2 and 8.3)."""

import math
from typing import TypedDict

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Ints
from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.jit.records import view_as_record
from tuirl.learners.base import NO_LIMIT, validate_range
from tuirl.learners.tabular.model import EmpiricalModel, ModelLearner
from tuirl.learners.tabular.q_learning import QLearningRule
from tuirl.learners.tabular.update_rule import Backup, ValueRule


class DynaRule(ValueRule):
    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        """Apply Q-learning to the real `step`, then to `planning_steps` transitions sampled from
        the model.
        """
        q = self.q
        backup = self.update_q(
            transition, transition.reward, q.record_visit(transition.state, transition.action)
        )
        self.update_model(transition)
        for _ in range(self.planning_steps):
            state = int(self.visited_states[int(rng.random() * self.model_counters["states"])])
            action = self.sample_planning_action(state, rng)
            simulated_step = self.model.sample_transition(state, action, rng.random())
            bonus = self.bonus_scale * math.sqrt(
                self.model_counters["steps"] - self.last_visit_steps[state, action]
            )
            # A simulated transition is not counted as a visit, so it does not decay the step size.
            self.update_q(
                simulated_step,
                simulated_step.reward + bonus,
                q.alpha_schedule.get_rate(q.visits[state, action]),
            )
        return backup

    @jitable
    def update_q(self, step: Transition, reward: float, alpha: float) -> Backup:
        """Q(s, a) ← Q(s, a) + α [r + γ max Q(s′, ·) − Q(s, a)]."""
        next_value = 0.0 if step.terminated else self.q.get_max_value(step.next_state)
        old_value, target = (
            self.q.get_value(step.state, step.action),
            reward + self.gamma * next_value,
        )
        self.q.add_to_value(step.state, step.action, alpha * (target - old_value))
        return Backup(step.state, step.action, old_value, alpha, target, next_value)

    model: EmpiricalModel
    last_visit_steps: Ints
    """By state and action: the 1-based step number of the last visit, or 0 if never visited."""
    visited_states: Ints
    """The states in which an action has been taken."""
    model_counters: ModelCounters
    planning_steps: int
    bonus_scale: float
    """κ: the simulated reward of an action not taken for τ steps is increased by κ √τ."""

    @jitable
    def update_model(self, step: Transition) -> None:
        counters, is_visited = self.model_counters, False
        for action in range(self.last_visit_steps.shape[1]):
            is_visited |= self.last_visit_steps[step.state, action] > 0
        if not is_visited:
            self.visited_states[counters["states"]] = step.state
            counters["states"] += 1
        counters["steps"] += 1
        self.last_visit_steps[step.state, step.action] = counters["steps"]
        self.model.record_transition(step)

    @jitable
    def sample_planning_action(self, state: int, rng: Generator) -> int:
        """Return a random action already taken in `state`, or any legal action if `bonus_scale` is
        positive.
        """
        if self.bonus_scale > 0:
            return self.q.select_random_action(state, rng.random())
        while True:
            action = int(rng.random() * self.last_visit_steps.shape[1])
            if self.last_visit_steps[state, action] > 0:
                return action

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        formula, substituted_formula = self.format_one_step_update("max Q′", step, backup)
        simulated_count = self.planning_steps
        return (
            formula,
            f"{substituted_formula}, then {simulated_count} imagined"
            if simulated_count
            else substituted_formula,
        )


class ModelCounters(TypedDict):
    """Counts of real steps and of distinct visited states."""

    steps: int
    states: int


class DynaQ(ModelLearner):
    def create_arrays(self) -> dict[str, Array]:
        arrays = super().create_arrays()
        return arrays | {
            "last_tried": np.zeros(arrays["q"].shape, np.int64),
            "seen": np.zeros(len(arrays["q"]), np.int64),
            "diary": np.zeros(2, np.int64),
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        last_visit_steps, counters = (
            self.arrays["last_tried"],
            view_as_record(ModelCounters, self.arrays["diary"]),
        )
        validate_range("diary", self.arrays["diary"], 0, NO_LIMIT)
        validate_range("last_tried", last_visit_steps, 0, counters["steps"])
        visited_states = np.flatnonzero(last_visit_steps.any(axis=1))
        listed_states = np.sort(self.arrays["seen"][: counters["states"]])
        if counters["states"] != len(visited_states) or not np.array_equal(
            listed_states, visited_states
        ):
            raise ValueError("seen does not match the visited states")

    def create_update_rule(self) -> DynaRule:
        arrays, settings = self.arrays, self.settings
        return DynaRule(
            *self.get_base_rule_fields(),
            self.get_model(),
            arrays["last_tried"],
            arrays["seen"],
            view_as_record(ModelCounters, arrays["diary"]),
            settings["planning_steps"],
            settings["bonus"],
        )

    def create_one_step_rule(self) -> ValueRule:
        return QLearningRule(*self.get_base_rule_fields())
