"""Q-learning (Watkins, 1989; Sutton and Barto, section 6.5)."""

from numpy.random import Generator

from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.learners.tabular.traces import EligibilityTraceLearner
from tuirl.learners.tabular.update_rule import Backup, ValueRule


class QLearningRule(ValueRule):
    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        """Q(s, a) ← Q(s, a) + α [r + γ max Q(s′, ·) − Q(s, a)] (eq. 6.8)."""
        q, state, action = self.q, transition.state, transition.action
        next_value = 0.0 if transition.terminated else q.get_max_value(transition.next_state)
        target = transition.reward + self.gamma * next_value
        old_value, alpha = q.get_unmasked_value(state, action), q.record_visit(state, action)
        q.add_to_value(state, action, alpha * (target - old_value))
        return Backup(state, action, old_value, alpha, target, next_value)

    @jitable
    def get_trace_factor(self, state: int, action: int, exploration: float) -> float:
        """Return 1 if `action` is greedy, else 0: Watkins's Q(λ) cuts the traces at a non-greedy
        action.
        """
        return 1.0 if self.q.get_value(state, action) == self.q.get_max_value(state) else 0.0

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        return self.format_one_step_update("max Q′", step, backup)


class QLearning(EligibilityTraceLearner):
    can_stratify = True

    def create_one_step_rule(self) -> ValueRule:
        return QLearningRule(*self.get_base_rule_fields())
