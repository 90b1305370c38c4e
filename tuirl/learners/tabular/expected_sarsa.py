"""Expected Sarsa (Sutton and Barto, section 6.6)."""

from numpy.random import Generator

from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.learners.tabular.on_policy import OnPolicyLearner
from tuirl.learners.tabular.traces import EligibilityTraceLearner
from tuirl.learners.tabular.update_rule import Backup, ValueRule


class ExpectedSarsaRule(ValueRule):
    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        """Q(s, a) ← Q(s, a) + α [r + γ Σ π(a′|s′) Q(s′, a′) − Q(s, a)] (eq. 6.9)."""
        q, state, action = self.q, transition.state, transition.action
        next_value = 0.0
        if not transition.terminated:
            next_value = self.policy.compute_expected_value(q, transition.next_state, exploration)
        target = transition.reward + self.gamma * next_value
        old_value, alpha = q.get_unmasked_value(state, action), q.record_visit(state, action)
        q.add_to_value(state, action, alpha * (target - old_value))
        return Backup(state, action, old_value, alpha, target, next_value)

    @jitable
    def get_trace_factor(self, state: int, action: int, exploration: float) -> float:
        """Return π(a|s), the weight of `action` in the previous target (Tree-Backup(λ), section
        12.10).

        Propagating the whole TD error would overcorrect that target and can diverge.
        """
        return self.policy.compute_probability(self.q, state, action, exploration)

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        return self.format_one_step_update("Σπ·Q′", step, backup)


class ExpectedSarsa(OnPolicyLearner, EligibilityTraceLearner):
    def create_one_step_rule(self) -> ValueRule:
        return ExpectedSarsaRule(*self.get_base_rule_fields())
