"""The goal outcomes of an MDP, and each state's shortest-path distance to one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.finite.mdp import Mdp


@dataclass(frozen=True, eq=False)
class GoalPaths:
    mdp: Mdp

    @cached_property
    def _goal_outcomes(self) -> Ints:
        """Flat indices of the terminal outcomes that count as goals, as opposed to failures such as
        pits.

        These are the terminal outcomes with a positive reward or, if there are none, with the
        highest reward.
        """
        mdp = self.mdp
        rewarded_outcomes = self._find_possible_outcomes(mdp.terminated & (mdp.reward > 0))
        if len(rewarded_outcomes):
            return rewarded_outcomes
        terminal_outcomes = self._find_possible_outcomes(mdp.terminated)
        # Excludes walls, which terminate with reward 0.
        terminal_outcomes = terminal_outcomes[
            mdp.decision_state_mask[self._get_pair_indices(terminal_outcomes) // mdp.action_count]
        ]
        rewards = mdp.reward.flat[terminal_outcomes]
        return np.asarray(terminal_outcomes[rewards == rewards.max(initial=-np.inf)])

    def _find_possible_outcomes(self, outcome_mask: Bools) -> Ints:
        mdp, outcomes = self.mdp, np.flatnonzero(outcome_mask)
        return outcomes[
            (mdp.probability.flat[outcomes] > 0) & mdp.legal.flat[self._get_pair_indices(outcomes)]
        ]

    def _get_pair_indices(self, outcomes: Ints) -> Ints:
        if self.mdp.offsets is None:
            return outcomes // int(self.mdp.probability.shape[2])
        return np.searchsorted(self.mdp.offsets, outcomes, "right") - 1

    @cached_property
    def goal_probabilities(self) -> Floats:
        """The probability of reaching a goal in one step, by state and action."""
        mdp, goals = self.mdp, self._goal_outcomes
        probabilities = np.bincount(
            self._get_pair_indices(goals), mdp.probability.flat[goals], mdp.legal.size
        )
        return np.asarray(probabilities, float).reshape(mdp.legal.shape)

    @cached_property
    def distances(self) -> Ints:
        """The minimum step count to a goal over all outcomes, by state; 0 if no goal is
        reachable.
        """
        goal_adjacent_mask: Bools = np.zeros(self.mdp.state_count, bool)
        goal_adjacent_mask[self._get_pair_indices(self._goal_outcomes) // self.mdp.action_count] = (
            True
        )
        return self.mdp.graph.compute_distances_to(goal_adjacent_mask) + 1

    @cached_property
    def max_start_distance(self) -> int:
        """The largest of the start states' `distances`; 0 if no goal is reachable."""
        return int(self.distances[self.mdp.start > 0].max())

    @cached_property
    def sweep_order(self) -> Ints:
        """All states, in ascending order of distance to termination."""
        mdp, distances = self.mdp, self.distances
        unreachable_mask = (distances == 0) & ~mdp.terminated.flat[
            mdp.outcome_offsets[: -1 : mdp.action_count]
        ]
        keys = np.where(unreachable_mask, distances.max() + 1, distances)
        return np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")

    @cached_property
    def goal_directed_actions(self) -> Ints:
        """By state, the legal action most likely to reduce the distance to a goal."""
        mdp = self.mdp
        current_distances = mdp.repeat_per_outcome(
            np.repeat(self.distances, mdp.action_count)
        ).reshape(mdp.next_state.shape)
        next_distances = self.distances[mdp.next_state]
        progress_probabilities = self.goal_probabilities + mdp.compute_expectation(
            (next_distances > 0) & (next_distances < current_distances) & ~mdp.terminated
        )
        return np.asarray(np.where(mdp.legal, progress_probabilities, -1).argmax(axis=1))
