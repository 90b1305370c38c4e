"""Prioritized sweeping (Sutton and Barto, section 8.4), with expected updates for
stochastic MDPs.
"""

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array
from tuirl.environments.finite.mdp import Transition
from tuirl.errors import UsageError
from tuirl.jit.decorators import jitable
from tuirl.learners.base import validate_range
from tuirl.learners.tabular.model import EmpiricalModel, ModelLearner
from tuirl.learners.tabular.sweep_order import END_OF_LIST, Predecessors, PriorityQueue
from tuirl.learners.tabular.update_rule import Backup, ValueRule


class PrioritizedSweepingRule(ValueRule):
    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        """Q(s, a) ← the mean of r + γ max Q(s′, ·) over the observed outcomes.

        Update the pair of `step` first, then up to `planning_steps` pairs in order of priority.
        """
        self.update_model(transition)
        q, action_count = self.q, self.q.get_action_count()
        old_value, step_target = q.get_value(transition.state, transition.action), 0.0
        next_value = 0.0 if transition.terminated else q.get_max_value(transition.next_state)
        pair_index = transition.state * action_count + transition.action
        for planning_step in range(1 + self.planning_steps):
            state, action = pair_index // action_count, pair_index % action_count
            old_state_value = q.get_max_value(state)
            target = self.model.compute_expected_return(q, self.gamma, state, action)
            q.table[state, action] = target
            step_target = step_target if planning_step else target
            self.queue.remove_item(pair_index)
            self.queue_predecessors(
                state, self.gamma * abs(q.get_max_value(state) - old_state_value)
            )
            if self.queue.tree[1] <= self.threshold:
                break
            pair_index = self.queue.get_top_item()
        return Backup(transition.state, transition.action, old_value, 1.0, step_target, next_value)

    model: EmpiricalModel
    queue: PriorityQueue
    predecessors: Predecessors
    planning_steps: int
    threshold: float

    @jitable
    def queue_predecessors(self, state: int, change: float) -> None:
        """Raise the priority of each predecessor of `state` by `change` times its transition
        probability.
        """
        model = self.model
        outcome_index = int(self.predecessors.head_indices[state]) if change > 0 else END_OF_LIST
        while outcome_index != END_OF_LIST:
            pair_index = model.find_pair_index(outcome_index)
            self.queue.increase_priority(
                pair_index,
                change * model.counts[outcome_index] / max(1, model.count_visits(0, pair_index)),
            )
            outcome_index = int(self.predecessors.next_indices[outcome_index])

    @jitable
    def update_model(self, step: Transition) -> None:
        model, outcome_index = self.model, self.model.get_outcome_index(step)
        if model.counts[outcome_index] == 0 or model.next_state[outcome_index] != step.next_state:
            self.predecessors.remove_outcome(outcome_index, int(model.next_state[outcome_index]))
            self.predecessors.insert_outcome(outcome_index, step.next_state)
        model.record_transition(step)
        self.q.visits[step.state, step.action] += 1

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        visit_count = self.model.count_visits(step.state, step.action)
        latest_target = f"{step.reward:.4g} + {self.gamma:g}·{backup.next_value:.3g}"
        return "Q ← mean of seen (r + γ·max Q′)", f"mean of {visit_count:,}; now {latest_target}"


class PrioritizedSweeping(ModelLearner):
    def create_arrays(self) -> dict[str, Array]:
        arrays = super().create_arrays()
        return arrays | {
            "agenda": np.zeros(2 * arrays["q"].size),
            "first_cause": np.full(len(arrays["q"]), END_OF_LIST, np.int64),
            "next_cause": np.full(arrays["times"].size, END_OF_LIST, np.int64),
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        next_indices = self.arrays["next_cause"]
        validate_range("agenda", self.arrays["agenda"], 0, np.inf)
        validate_range(
            "first_cause", self.arrays["first_cause"], END_OF_LIST, len(next_indices) - 1
        )
        validate_range("next_cause", next_indices, END_OF_LIST, len(next_indices) - 1)
        if ((next_indices != END_OF_LIST) & (next_indices <= np.arange(len(next_indices)))).any():
            raise ValueError("next_cause is not in increasing order")

    def create_update_rule(self) -> PrioritizedSweepingRule:
        arrays, settings = self.arrays, self.settings
        return PrioritizedSweepingRule(
            *self.get_base_rule_fields(),
            self.get_model(),
            PriorityQueue(arrays["agenda"]),
            Predecessors(arrays["first_cause"], arrays["next_cause"]),
            settings["planning_steps"],
            settings["threshold"],
        )

    def create_one_step_rule(self) -> ValueRule:
        raise UsageError("prioritized-sweeping updates from its model, never from one step alone")
