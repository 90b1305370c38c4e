"""An environment model estimated from experience, for learners that plan between steps."""

from typing import NamedTuple

import numpy as np

from tuirl.array_types import Array, Bools, Floats, Ints
from tuirl.environments.finite.dynamics import bisect_right
from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.learners.base import validate_range
from tuirl.learners.tabular.learner import TableLearner
from tuirl.learners.tabular.values import INDEX_MASK, QTable

MAX_OUTCOME_COUNT = 2**48
"""Larger than any attainable step count, and small enough that sums are exact in float64."""
MODEL_ARRAY_DTYPES = {
    "times": np.int64,
    "successor": np.int64,
    "reward": np.float64,
    "ends": np.bool_,
}


class EmpiricalModel(NamedTuple):
    """The observation count and the latest observed result of each outcome.

    The outcomes of all state-action pairs are concatenated. A pair's index is `state * action_count
    + action`.
    """

    counts: Ints
    next_state: Ints
    reward: Floats
    terminal_mask: Bools
    offsets: Ints
    """Index of the first outcome of each state-action pair."""
    action_count: int
    should_average_rewards: bool
    """Whether `reward` holds each outcome's mean reward, as required when rewards are noisy."""

    @jitable
    def get_outcome_indices(self, state: int, action: int) -> range:
        pair_index = (state * self.action_count + action) & INDEX_MASK
        return range(int(self.offsets[pair_index]) & INDEX_MASK, self.offsets[pair_index + 1])

    @jitable
    def find_pair_index(self, outcome_index: int) -> int:
        """Return the index of the state-action pair that contains `outcome_index`."""
        pair_count = len(self.offsets) - 1
        pair_index = min(pair_count - 1, int(outcome_index / self.offsets[1])) & INDEX_MASK
        # Fast path for equal outcome counts.
        if self.offsets[pair_index] <= outcome_index < self.offsets[pair_index + 1]:
            return pair_index
        return bisect_right(self.offsets, outcome_index, 0, pair_count) - 1  # type: ignore[arg-type]

    @jitable
    def get_outcome_index(self, step: Transition) -> int:
        return int(self.offsets[step.state * self.action_count + step.action]) + step.outcome

    @jitable
    def record_transition(self, step: Transition) -> None:
        index = self.get_outcome_index(step)
        self.counts[index] += 1
        self.next_state[index], self.terminal_mask[index] = step.next_state, step.terminated
        if self.should_average_rewards:
            self.reward[index] += (step.reward - self.reward[index]) / self.counts[index]
        else:
            self.reward[index] = step.reward

    @jitable
    def count_visits(self, state: int, action: int) -> int:
        total = 0
        for index in self.get_outcome_indices(state, action):
            total += self.counts[index]
        return total

    @jitable
    def sample_transition(self, state: int, action: int, uniform_sample: float) -> Transition:
        """Sample an outcome of (`state`, `action`) in proportion to its count.

        An unvisited pair gives a self-transition with reward 0.
        """
        visit_count = self.count_visits(state, action)
        if visit_count == 0:
            return Transition(state, action, 0, 0.0, state, False)
        remaining, outcome = int(uniform_sample * visit_count), 0
        for index in self.get_outcome_indices(state, action):
            remaining -= self.counts[index]
            outcome += int(remaining >= 0)
        index = self.get_outcome_indices(state, action).start + outcome
        next_state = int(self.next_state[index])
        return Transition(
            state, action, outcome, self.reward[index], next_state, self.terminal_mask[index]
        )

    @jitable
    def compute_expected_return(self, q: QTable, gamma: float, state: int, action: int) -> float:
        """Return the mean of r + γ max Q(s′, ·) over the visits to (`state`, `action`), or 0 if
        there are none.
        """
        total, visit_count = 0.0, 0
        for index in self.get_outcome_indices(state, action):
            next_value = (
                0.0 if self.terminal_mask[index] else q.get_max_value(self.next_state[index])
            )
            total += self.counts[index] * (self.reward[index] + gamma * next_value)
            visit_count += self.counts[index]
        return total / max(1, visit_count)


class ModelLearner(TableLearner):
    def create_arrays(self) -> dict[str, Array]:
        # Only the shape is read from the environment: its state, action and outcome counts.
        shape = self.environment.mdp.probability.shape
        return super().create_arrays() | {
            name: np.zeros(shape, dtype) for name, dtype in MODEL_ARRAY_DTYPES.items()
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_range("times", self.arrays["times"], 0, MAX_OUTCOME_COUNT)
        validate_range("successor", self.arrays["successor"], 0, len(self.q) - 1)

    def reset_for_transfer(self) -> None:
        """Keep the model, but scale its counts down so that a few new transitions outweigh them."""
        super().reset_for_transfer()
        model = self.get_model()
        visit_counts = np.add.reduceat(model.counts, model.offsets[:-1])
        model.counts[:] = np.ceil(
            10
            * model.counts
            / self.environment.mdp.repeat_per_outcome(np.maximum(10, visit_counts))
        )

    def get_model(self) -> EmpiricalModel:
        mdp = self.environment.mdp
        counts, next_state, reward, terminal_mask = (
            self.arrays[name].reshape(-1) for name in MODEL_ARRAY_DTYPES
        )
        return EmpiricalModel(
            counts,
            next_state,
            reward,
            terminal_mask,
            mdp.outcome_offsets,
            mdp.action_count,
            mdp.noise is not None,
        )
