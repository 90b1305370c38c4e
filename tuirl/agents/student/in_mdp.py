"""Hosts a `Student` in an MDP, using the training loop of the built-in learners."""

import math
from contextlib import AbstractContextManager, nullcontext

from numpy.random import Generator

from tuirl.agents.student.code import StudentCode
from tuirl.agents.student.host import StudentHost
from tuirl.agents.student.hosting import HostingLearner
from tuirl.array_types import Bools
from tuirl.environments.finite.mdp import MdpEnvironment, Transition
from tuirl.learners.base import ActionChoice, UpdateDescription
from tuirl.learners.tabular.learner import TableLearner
from tuirl.learners.tabular.update_rule import Backup, UpdateRule, ValueRule


class StudentRule(ValueRule):
    """Adapts a `Student` to the `UpdateRule` interface."""

    host: StudentHost

    def choose_action(self, state: int, exploration: float, rng: Generator) -> ActionChoice:
        if exploration == math.inf:  # Exploring starts bypass the student.
            return self.policy.sample_action(self.q, state, exploration, rng)
        return self.host.choose_action(state, exploration)

    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        state, action = transition.state, transition.action
        old_value, alpha = self.q.get_value(state, action), self.q.record_visit(state, action)
        arguments = (
            state,
            action,
            float(transition.reward),
            transition.next_state,
            bool(transition.terminated),
        )
        self.host.learn_transition(arguments, alpha, exploration)
        return Backup(state, action, old_value, alpha, math.nan, math.nan)

    def end_episode(self) -> None:
        self.host.end_episode()

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        """Describe only the arguments of `Student.learn`, since its update formula is unknown."""
        call_text = f"learn(r {step.reward:.4g}, s′ {step.next_state}), α {backup.alpha:.3g}"
        return f"your rule in {self.host.code.name}", call_text


class MdpStudent(HostingLearner[MdpEnvironment], TableLearner):
    def create_host(self, code: StudentCode) -> StudentHost:
        self._default_rule = ValueRule(*self.get_base_rule_fields())
        return StudentHost(
            code,
            self.q,
            self.get_legal_mask(),
            self.settings,
            self.rng,
            self._select_default_action,
        )

    def get_legal_mask(self) -> Bools:
        return self.environment.mdp.legal

    def _select_default_action(self, state: int, exploration: float) -> ActionChoice:
        return self._default_rule.choose_action(state, exploration, self.rng)

    def create_update_rule(self) -> ValueRule:
        self._default_rule = ValueRule(*(fields := self.get_base_rule_fields()))
        return StudentRule(*fields, self.host) if self.has_code else self._default_rule

    def _guard_calls(self) -> AbstractContextManager[None]:
        return self.host.guard_calls() if self.has_code else nullcontext()

    def run_with_rule(
        self, update_rule: UpdateRule, max_steps: int, max_episodes: int, *, compiled: bool = True
    ) -> None:
        if max_steps and max_episodes:
            with self.host.guard_calls():
                super().run_with_rule(update_rule, max_steps, max_episodes, compiled=False)

    def apply_one_step_update(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None:
        with self.host.guard_calls():
            super().apply_one_step_update(state, action, reward, next_state, terminated)

    def choose_action(self, state: int, *, should_explore: bool) -> ActionChoice:
        with self._guard_calls():
            return super().choose_action(state, should_explore=should_explore)

    def observe_transition(
        self, step: Transition, *, is_exploratory: bool = False
    ) -> UpdateDescription | None:
        with self._guard_calls():
            return (
                super().observe_transition(step, is_exploratory=is_exploratory)
                if self.has_code
                else None
            )

    def end_episode(self) -> None:
        with self._guard_calls():
            super().end_episode()

    def reset_for_transfer(self) -> None:
        with self._guard_calls():
            super().reset_for_transfer()
