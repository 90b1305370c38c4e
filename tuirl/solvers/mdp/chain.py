"""Exact policy evaluation: an MDP under a fixed policy is a Markov reward process."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.finite.graph import Graph
from tuirl.environments.finite.mdp import Mdp
from tuirl.solvers.mdp.equations import (
    LinearSolver,
    create_dense_solver,
    create_iterative_solver,
    create_sparse_lu_solver,
)

MAX_DENSE_STATES = 300
"""Up to this state count, a dense solve takes less time than importing scipy."""
DISCOUNT_EPSILON = 1e-9
"""Subtracted from a `gamma` of 1 to make every return finite."""
MAX_EXPECTED_STEPS = 1e12
"""Expected episode length above which float64 cannot distinguish it from a non-terminating
episode.
"""
MIN_SURVIVAL_PROBABILITY = 1e-16
"""Probability of an episode continuing below which further steps change no sum."""


class EpisodeExpectation(NamedTuple):
    """The expected result of an episode."""

    expected_return: float
    """The undiscounted expected return."""
    termination_probability: float
    """The probability that the episode terminates without truncation."""


class MarkovRewardProcess:
    """An MDP under `policy`, a mask by state and action.

    A state's marked actions are equally probable.
    """

    def __init__(self, mdp: Mdp, policy: Bools) -> None:
        self.mdp = mdp
        self._pair_indices = np.flatnonzero(policy)
        self._pair_states = self._pair_indices // mdp.action_count
        self._action_counts = np.bincount(self._pair_states, minlength=mdp.state_count)
        self._action_probabilities = 1 / self._action_counts[self._pair_states]
        self._solvers: dict[float, LinearSolver] = {}
        self._is_dense = mdp.state_count <= MAX_DENSE_STATES
        self.reward = self.average_over_policy(mdp.expected_reward)

    def average_over_policy(self, pair_values: Floats) -> Floats:
        """Return, by state, the policy-weighted mean of `pair_values`, indexed by state and
        action.
        """
        weighted = self._action_probabilities * pair_values.ravel()[self._pair_indices]
        return np.asarray(np.bincount(self._pair_states, weighted, self.mdp.state_count), float)

    @cached_property
    def termination_probabilities(self) -> Floats:
        return self.average_over_policy(self.mdp.termination_probabilities)

    @cached_property
    def graph(self) -> Graph:
        transitions = self.mdp.build_transition_graph(self._pair_indices)
        if (self._action_counts == 1).all():
            return transitions
        weight = transitions.weights * np.repeat(
            self._action_probabilities, np.diff(transitions.offsets)
        )
        return Graph(
            transitions.offsets[np.append(0, self._action_counts.cumsum())],
            transitions.targets,
            weight,
        )

    @cached_property
    def transition_matrix(self) -> Any:
        """The non-terminal transition probabilities between states, as a dense or sparse matrix."""
        graph, state_count = self.graph, self.mdp.state_count
        if not self._is_dense:
            return graph.to_sparse_matrix()
        row_offsets = np.repeat(
            np.arange(0, state_count**2, state_count), graph.offsets[1:] - graph.offsets[:-1]
        )
        return np.bincount(row_offsets + graph.targets, graph.weights, state_count**2).reshape(
            state_count, state_count
        )

    def compute_values(self, gamma: float) -> Floats:
        """Return each state's expected return, which may be infinite if `gamma` is 1."""
        return self._compute_returns(self.reward, gamma)

    def compute_start_value(self, gamma: float) -> float:
        return self.compute_return(self.reward, gamma)

    def compute_return(self, rewards: Floats, gamma: float) -> float:
        """Return the expected sum of the per-state `rewards` from the start, discounted by
        `gamma`.
        """
        if self._is_dense and is_discounted(gamma):
            # Solve once instead of inverting: comparisons call this thousands of times.
            coefficients = np.eye(len(rewards)) - gamma * self.transition_matrix.T
            return float(np.linalg.solve(coefficients, self.mdp.start) @ rewards)
        if self._is_dense or self.mdp.has_high_fanout or not is_discounted(gamma):
            return average_over_start_states(self.mdp, self._compute_returns(rewards, gamma))
        reachable_states, graph = self._reachable_subgraph
        solve = create_sparse_lu_solver(
            graph._replace(weights=gamma * graph.weights).to_sparse_matrix()
        )
        return float(np.sum(self.mdp.start[reachable_states] * solve(rewards[reachable_states])))

    @cached_property
    def _reachable_subgraph(self) -> tuple[Ints, Graph]:
        """The states reachable from the start and their subgraph, which is small in a maze."""
        reachable_mask = self.graph.compute_distances_from(self.mdp.start > 0) >= 0
        subgraph = self.graph.select_rows(reachable_states := np.flatnonzero(reachable_mask))
        return reachable_states, subgraph._replace(
            targets=(reachable_mask.cumsum() - 1).clip(0)[subgraph.targets]
        )

    def compute_termination_probability(self, mean_horizon: float = np.inf) -> float:
        """Return the probability of terminating within a geometric horizon of mean `mean_horizon`
        steps.
        """
        return min(
            1.0, max(0.0, self.compute_return(self.termination_probabilities, 1 - 1 / mean_horizon))
        )

    def evaluate_episode(self, step_limit: int | None) -> EpisodeExpectation:
        """Return the expected result of an episode truncated at `step_limit`, or untruncated if it
        is None.
        """
        if step_limit is None:
            return EpisodeExpectation(
                self.compute_start_value(1), self.compute_termination_probability()
            )
        visits = self.compute_expected_visits(self.mdp.start, step_limit)
        return EpisodeExpectation(
            float(visits @ self.reward), min(1.0, float(visits @ self.termination_probabilities))
        )

    def compute_expected_visits(self, start: Floats, step_limit: int) -> Floats:
        """Return each state's expected visit count within `step_limit` steps from the distribution
        `start`.
        """
        transposed = self.transition_matrix.T
        distribution, visits = start, np.zeros_like(start)
        for _ in range(step_limit):
            visits += distribution
            distribution = transposed @ distribution
            if distribution.sum() < MIN_SURVIVAL_PROBABILITY:
                break
        return visits

    def _compute_returns(self, rewards: Floats, gamma: float) -> Floats:
        if not is_discounted(gamma):
            return self._compute_undiscounted_returns(rewards)
        if gamma not in self._solvers:
            self._solvers[gamma] = self._create_solver(np.full(len(rewards), gamma))
        return self._solvers[gamma](rewards)

    def _create_solver(self, gammas: Floats) -> LinearSolver:
        if self._is_dense:
            return create_dense_solver(gammas[:, None] * self.transition_matrix)
        graph = self.graph
        weight = graph.weights * np.repeat(gammas, np.diff(graph.offsets))
        solver_factory = (
            create_iterative_solver
            if self.mdp.has_high_fanout and graph.has_high_fanout()
            else create_sparse_lu_solver
        )
        return solver_factory(graph._replace(weights=weight).to_sparse_matrix())

    def _compute_undiscounted_returns(self, rewards: Floats) -> Floats:
        """Return the undiscounted sums of `rewards`, handling non-terminating states separately.

        Equation 4.4 has no solution for those states.
        """
        zero_return_mask = ~self._find_states_reaching(rewards != 0)
        nonterminating_mask = ~self._find_states_reaching(
            zero_return_mask | (self.termination_probabilities > 0)
        )
        drift, limits = self._compute_long_run_behaviour(rewards, nonterminating_mask)
        transient_weights = np.where(zero_return_mask | nonterminating_mask, 0.0, 1.0)
        solve, is_exact = self._create_undiscounted_solver(transient_weights)
        returns = solve(np.where(nonterminating_mask, limits, rewards))
        if not is_exact:
            drift += (
                returns
                / MAX_EXPECTED_STEPS
                * (np.abs(returns) > MAX_EXPECTED_STEPS / 100 * np.abs(rewards).max())
            )
        if drift.any():
            positive_mask, negative_mask = (
                self._find_states_reaching(drift > 0),
                self._find_states_reaching(drift < 0),
            )
            sign = np.where(positive_mask, 1.0, -1.0)
            if (positive_mask & negative_mask).any():
                sign = np.where(positive_mask & negative_mask, solve(drift), sign)
            returns[positive_mask | negative_mask] = np.copysign(
                np.inf, sign[positive_mask | negative_mask]
            )
        return returns

    def _create_undiscounted_solver(self, transient_weights: Floats) -> tuple[LinearSolver, bool]:
        """Return a solver for the transient states, and whether it is exact.

        If an expected episode length reaches `MAX_EXPECTED_STEPS`, rounding errors would dominate,
        so a minimal discount is applied.
        """
        # Numerically singular matrix.
        with suppress(np.linalg.LinAlgError, RuntimeError):
            solve = self._create_solver(transient_weights)
            expected_steps = solve(np.ones(len(transient_weights)))
            if expected_steps.min() > 0 and expected_steps.max() < MAX_EXPECTED_STEPS:
                return solve, True
        return self._create_solver(transient_weights * (1 - 1 / MAX_EXPECTED_STEPS)), False

    def _compute_long_run_behaviour(
        self, rewards: Floats, nonterminating_mask: Bools
    ) -> tuple[Floats, Floats]:
        """Return the drift of the reward sum in `nonterminating_mask` states, and its limit where
        it converges.
        """
        masked_rewards = rewards * nonterminating_mask
        if masked_rewards.min() >= 0 or masked_rewards.max() <= 0:
            return nonterminating_mask * np.sign(masked_rewards.sum()), masked_rewards
        coarse_returns, fine_returns = (
            self._compute_returns(masked_rewards, 1 - epsilon)
            for epsilon in (2 * DISCOUNT_EPSILON, DISCOUNT_EPSILON)
        )
        divergent_mask = nonterminating_mask & (
            np.abs(fine_returns - coarse_returns) > np.abs(masked_rewards).max() / 1000
        )
        return divergent_mask * (
            fine_returns - coarse_returns
        ) * 2 * DISCOUNT_EPSILON, ~divergent_mask * (2 * fine_returns - coarse_returns)

    def _find_states_reaching(self, target_mask: Bools) -> Bools:
        """Return a mask of the states from which a state in `target_mask` is reachable."""
        if not self._is_dense:
            return self.graph.compute_distances_to(target_mask) >= 0
        reaching_mask, count = target_mask, 0
        while count < (count := int(np.count_nonzero(reaching_mask))) < len(target_mask):
            reaching_mask = reaching_mask | (self.transition_matrix @ reaching_mask > 0)
        return reaching_mask


def is_discounted(gamma: float) -> bool:
    return gamma < 1 - 1 / MAX_EXPECTED_STEPS


def average_over_start_states(mdp: Mdp, values: Floats) -> float:
    """Return the mean of `values` under the start distribution. +inf takes precedence over -inf."""
    start_states = mdp.start_distribution.states
    if np.isposinf(values[start_states]).any():
        return np.inf
    return float(np.sum(mdp.start[start_states] * values[start_states]))
