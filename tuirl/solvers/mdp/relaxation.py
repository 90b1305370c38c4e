"""Extrapolated value iteration for MDPs with high fan-out, where a few steps reach most states.

There, sweeps soon leave nearly the same error in every state, which would decay only as powers of
gamma. This common error is therefore estimated and subtracted every few sweeps.
"""

from collections.abc import Callable

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.finite.mdp import Mdp
from tuirl.solvers.mdp.rows import compute_max_norm, compute_row_maxima, find_first_at_least

MAX_RELATIVE_ERROR = 1e-7
"""Error bound relative to the largest value. The typical error is 100 times smaller."""
MAX_ROUNDS = 20
SWEEPS_PER_CHECK = 4
"""Sweeps between convergence checks."""

BellmanOperator = Callable[[Floats], Floats]


def compute_residual_tolerance(gamma: float) -> float:
    """Return the relative residual that bounds the error by `MAX_RELATIVE_ERROR` at `gamma`.

    The result is at least 1e-13, the smallest residual attainable in float64.
    """
    return max(1e-13, MAX_RELATIVE_ERROR * min(0.01, 1 - gamma))


def iterate_with_extrapolation(
    backup: BellmanOperator,
    continuation_weights: Floats,
    values: Floats,
    tolerance: float,
    max_checks: float = np.inf,
) -> tuple[Floats, bool]:
    """Apply `backup` to `values` until they converge to `tolerance` (True) or progress stalls
    (False).

    `continuation_weights` is gamma times each state's continuation probability: the fraction of a
    common error that it retains.
    """
    decay_rates = (1 - continuation_weights) * (continuation_weights > 0)
    weights = continuation_weights / max(
        float(_compute_dot_product(continuation_weights, decay_rates)), 1e-300
    )
    residuals: list[float] = []
    while len(residuals) < max_checks:
        for _ in range(SWEEPS_PER_CHECK):
            previous_values, values = values, backup(values)
        change = values - previous_values
        common_error = _compute_dot_product(weights, change)
        values += common_error * continuation_weights
        # The last change as it would have been with the common error already subtracted.
        residuals.append(compute_max_norm(change - common_error * decay_rates))
        if residuals[-1] <= tolerance * compute_max_norm(values):
            return values, True
        if len(residuals) > 2 and not residuals[-1] < residuals[-3] / 3:
            break
    return values, False


def _compute_dot_product(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("s,s", left, right))  # Avoids BLAS thread start-up.


def run_modified_policy_iteration(
    mdp: Mdp, gamma: float, *, stop_when_slow: bool
) -> tuple[Floats, bool]:
    """Return the optimal Q of `mdp` and True, or an approximation and False.

    Once few non-greedy actions are close to the maximum, the sweeps include them too, so that one
    more backup over all actions usually completes the solve. With `stop_when_slow`, a round that
    does not halve the span of the residual is the last: the MDP mixes slowly despite its fan-out.
    """
    reward = mdp.expected_reward
    if mdp.action_mask is not None:
        reward = np.where(mdp.action_mask, reward, -np.inf)
    row_offsets, values = np.arange(mdp.state_count) * mdp.action_count, compute_row_maxima(reward)
    tolerance, continuation_weights = (
        compute_residual_tolerance(gamma),
        np.full(mdp.state_count, gamma),
    )
    can_terminate, span = mdp.terminated.any(), np.inf
    for _ in range(MAX_ROUNDS):
        q: Floats = (mdp.continuation_matrix @ (gamma * values)).reshape(reward.shape)
        q += reward
        maxima = compute_row_maxima(q)
        change = maxima - values
        if compute_max_norm(change) <= tolerance * compute_max_norm(maxima):
            return q, True
        previous_span, span = span, np.ptp(change)
        if stop_when_slow and span > previous_span / 2:
            break
        greedy_pairs = row_offsets + find_first_at_least(q, maxima)
        near_greedy_mask = (q > (maxima - 0.4 * span)[:, None]).ravel()
        near_greedy_mask[greedy_pairs] = False
        is_near_convergence = np.count_nonzero(near_greedy_mask) < mdp.state_count / 2
        pairs = (
            np.concatenate([greedy_pairs, np.flatnonzero(near_greedy_mask)])
            if is_near_convergence
            else greedy_pairs
        )
        if can_terminate:
            continuation_weights = gamma * (1 - mdp.termination_probabilities.take(greedy_pairs))
        backup = _create_restricted_backup(mdp, gamma, pairs)
        values, has_converged = iterate_with_extrapolation(
            backup, continuation_weights, maxima, tolerance, np.inf if is_near_convergence else 1
        )
        if is_near_convergence and not has_converged:
            break
    return q, False


def _create_restricted_backup(mdp: Mdp, gamma: float, pairs: Ints) -> BellmanOperator:
    """Return the Bellman operator restricted to `pairs`: one state-action pair per state, then any
    extra pairs.
    """
    state_count = mdp.state_count
    transition_matrix, reward = (
        mdp.build_transition_graph(pairs).to_sparse_matrix(state_count),
        mdp.expected_reward.take(pairs),
    )
    extra_pair_states = pairs[state_count:] // mdp.action_count

    def apply_backup(values: Floats) -> Floats:
        q: Floats = transition_matrix @ (gamma * values)
        q += reward
        if len(extra_pair_states):
            np.maximum.at(q[:state_count], extra_pair_states, q[state_count:].copy())
        return q[:state_count]

    return apply_backup
