"""Compiled policy iteration for large sparse MDPs (Sutton and Barto, section 4.3).

The states are ordered by reverse breadth-first search, whatever their numbering. In that order,
Gaussian elimination fills in little on chains, trees and bands, and the target of a reset comes
last. Policy improvement updates values in place, so one sweep carries a change along a whole chain.
"""

from typing import NamedTuple

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.finite.mdp import Mdp
from tuirl.jit.decorators import kernel
from tuirl.solvers.mdp.evaluation import (
    MAX_FILL_RATIO,
    MIN_WEIGHT,
    PolicyEquations,
    refine_with_krylov,
    solve_by_elimination,
    sweep_symmetrically,
)
from tuirl.solvers.mdp.rows import compute_max_norm, compute_row_maxima

MAX_ITERATIONS = 500
WORK_RATIO_PER_STEP = 0.2
"""Times the horizon 1 / (1 - gamma): an iterative evaluation's cost, in operations per
transition.
"""
MAX_WORK_RATIO = 200
"""Operations per transition above which elimination is slower than iteration at any gamma."""
INITIAL_REDUCTION, MIN_REDUCTION = 0.1, 1e-8
"""The factor by which an iterative evaluation shrinks the residual, at first and at most."""
FINAL_SWEEP_COUNT = 10
"""Sweeps per evaluation once only values far below the largest have not converged."""


class FlatMdp(NamedTuple):
    """An MDP in CSR form, with a row for each state-action pair.

    Indices are unsigned, so that compiled code skips the negative-index check.
    """

    rewards: Floats
    """Expected rewards, with -inf for illegal actions."""
    offsets: Ints
    next_states: Ints
    probabilities: Floats
    """0 for a terminal outcome."""
    action_count: int
    gamma: float


class SparsePolicyIteration:
    """Solves `mdp` at a `gamma` below 1, starting from `initial_values` if given."""

    def __init__(self, mdp: Mdp, gamma: float, initial_values: Floats | None = None) -> None:
        rewards = mdp.expected_reward
        # Start from a lower bound, so that states that no reward has reached never look attractive.
        self._values = (
            np.full(mdp.state_count, min(0, rewards.min()) / (1 - gamma))
            if initial_values is None
            else initial_values.copy()
        )
        self._q = np.empty(rewards.size)
        if mdp.action_mask is not None:
            rewards = np.where(mdp.action_mask, rewards, -np.inf)
        self._mdp = FlatMdp(
            rewards.ravel(),
            np.ascontiguousarray(mdp.outcome_offsets, np.int32).view(np.uint32),
            np.ascontiguousarray(mdp.next_state, np.int32).ravel().view(np.uint32),
            mdp.continuation_probabilities,
            mdp.action_count,
            float(gamma),
        )
        # The relative error is at most this relative change divided by 1 - gamma.
        self._tolerance = float(np.clip(1e-8 * (1 - gamma) ** 2, 3e-14, 1e-10))
        self._order = np.empty(mdp.state_count, np.intp)
        self._ranks = np.zeros(mdp.state_count, np.uint32)
        root = int(rewards.argmax()) // mdp.action_count
        _order_states(compiled=True)(self._mdp, root, self._order, self._ranks)
        self._sweep_orders = [self._order, self._order[::-1].copy()]
        self._policy_pairs = np.zeros(mdp.state_count, np.uint32)
        self._max_change = np.inf
        self._equations = _allocate_equations(mdp, self._order)
        self._equation_pairs = np.full(mdp.state_count, rewards.size, np.uint32)

    def compute_q(self) -> tuple[Floats, bool]:
        """Return the optimal Q and True, or an approximation and False."""
        self._improve_policy()  # Solves a tree; the next sweep confirms that.
        has_converged = self._run_with_elimination() or self._run_with_krylov()
        return self._q.reshape(len(self._values), -1), has_converged

    def _run_with_elimination(self) -> bool:
        """Iterate until convergence (True), or until iterative evaluation would be faster."""
        max_work_ratio = min(MAX_WORK_RATIO, WORK_RATIO_PER_STEP / (1 - self._mdp.gamma))
        for _ in range(MAX_ITERATIONS):
            if self._improve_policy():
                return True
            values = solve_by_elimination(self._build_equations(), max_work_ratio)
            if values is None:
                break
            self._values[self._order] = values
        return False

    def _run_with_krylov(self) -> bool:
        """Iterate with inexact evaluations, and return whether the values converged."""
        for iteration in range(MAX_ITERATIONS):
            equations, values = self._build_equations(), self._values[self._order]
            target_change = self._tolerance * compute_max_norm(values)
            if self._max_change <= target_change:
                for _ in range(FINAL_SWEEP_COUNT):
                    sweep_symmetrically(compiled=True)(equations, values)
            else:
                # Evaluations become more exact, since inexact ones can make the policy cycle.
                reduction = max(
                    INITIAL_REDUCTION * 0.8**iteration,
                    MIN_REDUCTION,
                    0.1 * target_change / self._max_change,
                )
                if not refine_with_krylov(equations, values, reduction):
                    break
            self._values[self._order] = values
            if self._improve_policy():
                return True
        return False

    def _improve_policy(self) -> bool:
        """Sweep opposite to the previous direction, and return whether the values converged."""
        has_converged, self._max_change = _sweep_greedily(compiled=True)(
            self._mdp,
            self._sweep_orders[0],
            self._tolerance,
            self._values,
            self._q,
            self._policy_pairs,
        )
        self._sweep_orders.reverse()
        return has_converged

    def _build_equations(self) -> PolicyEquations:
        _write_equations(compiled=True)(
            self._mdp,
            self._order,
            self._ranks,
            self._policy_pairs,
            self._equation_pairs,
            self._equations,
        )
        return self._equations


def _allocate_equations(mdp: Mdp, order: Ints) -> PolicyEquations:
    """Return uninitialized equations in which each row can hold any action of its state."""
    if mdp.offsets is None:
        offsets = np.arange(mdp.state_count + 1) * mdp.probability.shape[2]
    else:
        outcome_counts = np.diff(mdp.offsets).reshape(mdp.state_count, -1)
        offsets = np.append(0, compute_row_maxima(outcome_counts)[order].cumsum())
    capacity = (1 + MAX_FILL_RATIO) * offsets[-1] + mdp.state_count
    return PolicyEquations(
        np.empty(mdp.state_count),
        offsets.astype(np.uint32),
        np.empty(capacity, np.uint32),
        np.empty(capacity),
    )


@kernel
def _order_states(mdp: FlatMdp, root: int, order: Ints, ranks: Ints) -> None:
    """Fill `order` with breadth-first searches, each reversed, and the zeroed `ranks` with its
    inverse.

    The first search starts at `root`, and the others at states that remain unvisited.
    """
    _, offsets, next_states, probabilities, action_count, _ = mdp
    head = tail = 0
    for candidate in range(-1, len(order)):
        source = root if candidate < 0 else candidate
        if ranks[source]:
            continue
        search_start, order[tail], ranks[source] = tail, source, 1
        tail += 1
        while head < tail:
            first_pair = order[head] * action_count
            head += 1
            for outcome in range(offsets[first_pair], offsets[first_pair + action_count]):
                next_state = next_states[outcome]
                if not ranks[next_state] and probabilities[outcome] > 0:
                    order[tail], ranks[next_state] = next_state, 1
                    tail += 1
        for offset in range((tail - search_start) // 2):
            left, right = search_start + offset, tail - 1 - offset
            order[left], order[right] = order[right], order[left]
    for rank, state in enumerate(order):
        ranks[state] = rank


@kernel
def _sweep_greedily(
    mdp: FlatMdp, order: Ints, tolerance: float, values: Floats, q: Floats, policy_pairs: Ints
) -> tuple[bool, float]:
    """Update `values`, the flat `q` and the greedy `policy_pairs` in place (Gauss-Seidel).

    Return whether every relative change is within `tolerance`, and the largest absolute change.
    """
    rewards, offsets, next_states, probabilities, action_count, gamma = mdp
    has_converged, max_change = True, 0.0
    for index in range(len(order)):
        state = np.uint32(order[index])
        first_pair = np.uint32(state * action_count)
        max_value, best_pair = -np.inf, first_pair
        for action in range(action_count):
            pair, expectation = np.uint32(first_pair + action), 0.0
            for outcome in range(offsets[pair], offsets[pair + 1]):
                expectation += probabilities[outcome] * values[next_states[outcome]]
            q[pair] = value = rewards[pair] + gamma * expectation
            best_pair = pair if value > max_value else best_pair
            max_value = max(max_value, value)
        change = abs(max_value - values[state])
        if has_converged and change > tolerance * abs(max_value):
            # A value that results from cancellation is only as precise as its terms.
            magnitude = abs(rewards[best_pair])
            for outcome in range(offsets[best_pair], offsets[best_pair + 1]):
                magnitude += probabilities[outcome] * abs(values[next_states[outcome]])
            has_converged = change <= tolerance * magnitude + MIN_WEIGHT
        max_change = max(max_change, change)
        values[state], policy_pairs[state] = max_value, best_pair
    return has_converged, max_change


@kernel
def _write_equations(
    mdp: FlatMdp,
    order: Ints,
    ranks: Ints,
    policy_pairs: Ints,
    equation_pairs: Ints,
    equations: PolicyEquations,
) -> None:
    """Rewrite the rows of `equations` whose `equation_pairs` differ from `policy_pairs`.

    Self-loops are eliminated, as if each action were repeated until it leaves its state.
    """
    rewards, offsets, next_states, probabilities, _, gamma = mdp
    for row, state in enumerate(order):
        pair = policy_pairs[state]
        if pair == equation_pairs[row]:
            continue
        equation_pairs[row], entry, self_loop_weight = pair, equations.offsets[row], 0.0
        for outcome in range(offsets[pair], offsets[pair + 1]):
            next_state, weight = next_states[outcome], gamma * probabilities[outcome]
            loop_weight = weight * (next_state == state)
            self_loop_weight += loop_weight
            equations.columns[entry] = ranks[next_state]
            equations.weights[entry] = weight - loop_weight
            entry = np.uint32(entry + 1)
        expected_attempts = 1 / (1 - self_loop_weight)
        equations.rewards[row] = rewards[pair] * expected_attempts
        for row_entry in range(equations.offsets[row], entry):
            equations.weights[row_entry] *= expected_attempts
        for unused_entry in range(entry, equations.offsets[row + 1]):
            equations.columns[unused_entry], equations.weights[unused_entry] = row, 0.0
