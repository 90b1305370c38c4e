"""Compiled policy evaluation for small discounted MDPs.

A comparison scores thousands of policies. With few states, `MarkovRewardProcess` spends most of its
time in numpy's call overhead.
"""

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.finite.mdp import Mdp
from tuirl.jit.decorators import kernel

MAX_COMPILED_STATES = 128
"""Above this state count, LAPACK solves a dense system faster than `eliminate_states`."""


@kernel
def build_equations(
    policy: Bools,
    rewards: Floats,
    offsets: Ints,
    next_states: Ints,
    weights: Floats,
    equations: Floats,
) -> None:
    """Add [r(s), γ P(s, 0), γ P(s, 1), …] under `policy` to the row of each state s."""
    state_count, action_count = policy.shape
    for state in range(state_count):
        greedy_count = 0
        for action in range(action_count):
            greedy_count += int(policy[state, action])
        for action in range(action_count):
            if policy[state, action]:
                pair_index = state * action_count + action
                equations[state, 0] += rewards[pair_index] / greedy_count
                for index in range(offsets[pair_index], offsets[pair_index + 1]):
                    equations[state, 1 + next_states[index]] += weights[index] / greedy_count


@kernel
def eliminate_states(equations: Floats) -> float:
    """Return the value of the last row of `equations`, by substituting each state into the others.

    A row's weights sum to less than 1, so pivoting is unnecessary. Zero weights are skipped.
    """
    start_row = equations[-1]
    for state in range(len(equations) - 2, -1, -1):
        pivot_row = equations[state]
        scale = 1 / (1 - pivot_row[1 + state])
        for row_index in range(-1, state):
            row = equations[row_index]
            if row[1 + state] != 0:
                factor = row[1 + state] * scale
                for column in range(1 + state):
                    row[column] += factor * pivot_row[column]
    return float(start_row[0])


class StartValueSolver:
    """Computes `MarkovRewardProcess.compute_start_value` for many policies of `mdp`."""

    def __init__(self, mdp: Mdp, gamma: float) -> None:
        self._start = mdp.start
        # One dtype for each array, so that every MDP shares one compilation.
        self._model = (
            np.array(mdp.expected_reward.ravel(), np.float64),
            np.array(mdp.outcome_offsets, np.int64),
            np.array(mdp.next_state.ravel(), np.int64),
            gamma * np.asarray(mdp.continuation_probabilities, np.float64),
        )

    def compute_start_value(self, policy: Bools) -> float:
        equations = np.zeros((len(policy) + 1, len(policy) + 1))
        equations[-1, 1:] = self._start
        build_equations(compiled=True)(policy, *self._model, equations)
        return eliminate_states(compiled=True)(equations)
