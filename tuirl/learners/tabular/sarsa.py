"""Sarsa (Sutton and Barto, section 6.4)."""

from numpy.random import Generator

from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.learners.tabular.on_policy import PendingActionLearner, PendingActionRule
from tuirl.learners.tabular.traces import EligibilityTraceLearner
from tuirl.learners.tabular.update_rule import Backup, ValueRule


class SarsaRule(PendingActionRule):
    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        """Q(s, a) ← Q(s, a) + α [r + γ Q(s′, a′) − Q(s, a)] (eq. 6.7)."""
        q, state, action = self.q, transition.state, transition.action
        next_value = 0.0
        if not transition.terminated:
            next_action = self.preselect_action(transition.next_state, exploration, rng)
            next_value = q.get_value(transition.next_state, next_action)
        target = transition.reward + self.gamma * next_value
        old_value, alpha = q.get_unmasked_value(state, action), q.record_visit(state, action)
        q.add_to_value(state, action, alpha * (target - old_value))
        return Backup(state, action, old_value, alpha, target, next_value)

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        return self.format_one_step_update("Q(s′,a′)", step, backup)


class Sarsa(PendingActionLearner, EligibilityTraceLearner):
    def create_one_step_rule(self) -> ValueRule:
        return SarsaRule(*self.get_base_rule_fields(), self.get_pending_action())
