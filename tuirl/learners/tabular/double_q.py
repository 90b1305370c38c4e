"""Double Q-learning (van Hasselt, 2010; Sutton and Barto, section 6.7)."""

from dataclasses import replace
from typing import cast

from numpy.random import Generator

from tuirl.array_types import Array
from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.learners.base import UpdateDescription, update_estimate
from tuirl.learners.tabular.learner import TableLearner
from tuirl.learners.tabular.update_rule import Backup, ValueRule
from tuirl.learners.tabular.values import QTable


class DoubleQRule(ValueRule):
    """One table selects the next action and the other evaluates it, which avoids maximization bias.

    Q₁ is chosen from the two tables uniformly at random in each step.
    """

    first_q: QTable
    second_q: QTable

    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        """Q₁(s, a) ← Q₁(s, a) + α [r + γ Q₂(s′, argmax Q₁(s′, ·)) − Q₁(s, a)] (eq. 6.10)."""
        state, action, next_state = transition.state, transition.action, transition.next_state
        q1, q2 = (
            (self.first_q, self.second_q) if rng.random() < 0.5 else (self.second_q, self.first_q)
        )
        next_value = (
            0.0
            if transition.terminated
            else q2.get_value(next_state, q1.select_greedy_action(next_state, rng))
        )
        target = transition.reward + self.gamma * next_value
        old_value, alpha = q1.get_unmasked_value(state, action), self.q.record_visit(state, action)
        q1.add_to_value(state, action, alpha * (target - old_value))
        mean_value = (
            q1.get_unmasked_value(state, action) + q2.get_unmasked_value(state, action)
        ) / 2
        self.q.add_to_value(state, action, mean_value - self.q.get_unmasked_value(state, action))
        return Backup(state, action, old_value, alpha, target, next_value)

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        _, substituted_formula = self.format_one_step_update("", step, backup)
        return "Q₁ ← (1−α)·Q₁ + α·(r + γ·Q₂′)", substituted_formula


class DoubleQ(TableLearner):
    """Double Q-learning. Actions are selected from `q`, the mean of the two tables."""

    has_max_target = False

    def create_arrays(self) -> dict[str, Array]:
        arrays = super().create_arrays()
        return arrays | {"first": arrays["q"].copy(), "second": arrays["q"].copy()}

    def reset_for_transfer(self) -> None:
        super().reset_for_transfer()
        for name in ("first", "second"):
            self.arrays[name][~self.environment.mdp.decision_state_mask] = 0

    def create_update_rule(self) -> ValueRule:
        q, policy, gamma = self.get_base_rule_fields()
        first_q, second_q = (
            q.replace_fields(table=self.arrays[name]) for name in ("first", "second")
        )
        return DoubleQRule(q, policy, gamma, first_q, second_q)

    def describe_update(
        self, step: Transition, backup: Backup, is_exploratory: bool
    ) -> UpdateDescription:
        """Describe the updated entry of Q₁ together with the mean of both tables, which screens
        display.
        """
        description = cast(UpdateDescription, super().describe_update(step, backup, is_exploratory))
        new_value = update_estimate(backup.old_value, backup.target, backup.alpha)
        return replace(
            description,
            entry_label=f"Q₁{description.entry_label[1:]}, mean {description.new_value:.4g}",
            new_value=new_value,
        )
