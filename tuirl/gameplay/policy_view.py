"""A read-only view of a learner's current policy and values in an MDP."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.learners.tabular.learner import MdpLearner

NO_PREFERRED_ACTION = -1
MAX_INITIAL_NOISE = 0.01
"""The upper bound on the magnitude of an untrained Q table's random initial values."""


class PolicyView:
    """A read-only view of `learner`, safe to use while another thread trains it.

    Create one per frame. `states` arguments may have any shape.
    """

    def __init__(self, learner: MdpLearner) -> None:
        self.learner, self.mdp = learner, learner.environment.mdp
        self.has_values = learner.has_values

    @cached_property
    def policy(self) -> Bools:
        return self.learner.get_policy()

    def get_learned_mask(self, states: Ints) -> Bools:
        """Return a mask of the decision states in `states` that have visits or learned values."""
        has_data = self.learner.visits[states].any(axis=-1)
        if self.has_values:
            noise = MAX_INITIAL_NOISE if "visits" in self.learner.arrays else 0
            has_data |= (np.abs(self.learner.q[states]) > noise).any(axis=-1)
        learned_mask: Bools = has_data & self.mdp.decision_state_mask[states]
        return learned_mask

    def get_best_actions(self, states: Ints) -> Ints:
        """Return the greedy action in each of `states`, or `NO_PREFERRED_ACTION`."""
        greedy_mask = self.policy[states]
        has_preference = (greedy_mask != self.mdp.legal[states]).any(axis=-1)
        return np.where(
            self.get_learned_mask(states) & has_preference,
            greedy_mask.argmax(axis=-1),
            NO_PREFERRED_ACTION,
        )

    def get_state_values(self, states: Ints) -> Floats:
        """Return the estimated value of each of `states`; NaN where nothing has been learned."""
        if not self.has_values:
            return np.full(states.shape, np.nan)
        greedy_mask = self.policy[states]
        state_values = (self.learner.q[states] * greedy_mask).sum(axis=-1) / np.maximum(
            1, greedy_mask.sum(axis=-1)
        )
        return np.where(self.get_learned_mask(states), state_values, np.nan)

    def get_action_values(self, state: int) -> dict[int, float]:
        """Return the Q-values of `state` by legal action; empty if the learner has no values."""
        legal_actions = np.flatnonzero(self.mdp.legal[state]).tolist() if self.has_values else []
        return {action: float(self.learner.q[state, action]) for action in legal_actions}

    def sample_greedy_action(self, state: int, rng: Generator) -> int:
        """Return a greedy action in `state`, breaking ties with `rng` instead of the
        learner's RNG.
        """
        greedy_mask = self.learner.get_greedy_mask(state)
        return int((greedy_mask * (1 + rng.random(len(greedy_mask)))).argmax())


class MdpPreviewModel(NamedTuple):
    environment: MdpEnvironment
    policy_view: PolicyView | None = None
