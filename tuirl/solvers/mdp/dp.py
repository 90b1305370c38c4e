"""Exact MDP solutions by dynamic programming (Sutton and Barto, chapter 4)."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.finite.mdp import Mdp, Outcome
from tuirl.solvers.mdp.chain import (
    DISCOUNT_EPSILON,
    MAX_DENSE_STATES,
    MarkovRewardProcess,
    average_over_start_states,
    is_discounted,
)
from tuirl.solvers.mdp.policy_iteration import SparsePolicyIteration
from tuirl.solvers.mdp.relaxation import (
    MAX_RELATIVE_ERROR,
    compute_residual_tolerance,
    run_modified_policy_iteration,
)
from tuirl.solvers.mdp.routes import GoalPaths
from tuirl.solvers.mdp.rows import compute_max_norm, compute_row_maxima, find_first_at_least
from tuirl.solvers.mdp.sweeps import (
    CONVERGENCE_TOLERANCE,
    can_unroll_sweeps,
    run_ordered_value_iteration,
)

TIE_TOLERANCE = 1e-9
"""Relative difference below which action values count as equal."""
LARGE_STATE_COUNT = 2500
"""Above this state count, compiled code saves more time than compilation costs."""
MAX_SHORTEST_PATH_REWARDS = 8
"""The number of distinct rewards in a sample, up to which an MDP resembles a maze."""
LOOKAHEAD_SWEEP_COUNT = 50
"""Sweeps between policy evaluations; they cost about one large evaluation and save several."""


@dataclass(frozen=True, eq=False)
class Solution:
    mdp: Mdp
    gamma: float
    values: Floats
    """State values, which may be infinite if `gamma` is 1."""
    routes: GoalPaths
    undiscounted_policy: Ints | None = None
    """If `gamma` is 1, a policy that attains `values`; not every greedy policy does."""

    @cached_property
    def q(self) -> Floats:
        """Action values, with -inf for illegal actions."""
        return compute_action_values(self.mdp, self.values, self.gamma)

    @cached_property
    def optimal_mask(self) -> Bools:
        """Mask of all optimal actions by state.

        A state with an infinite value has one marked action.
        """
        mask = compute_greedy_mask(self.q) & self.mdp.legal
        if self.undiscounted_policy is not None:
            infinite_mask = np.isinf(self.values)
            mask[infinite_mask] = create_one_hot_policy(
                self.undiscounted_policy[infinite_mask], self.mdp.action_count
            )
        return mask

    @cached_property
    def policy(self) -> Ints:
        """One optimal action per state: the lowest index, unless that policy cycles without
        attaining `values`.
        """
        if self.undiscounted_policy is None:
            return find_first_at_least(self.q, _compute_tie_thresholds(self.q))
        first_actions: Ints = self.optimal_mask.argmax(axis=1)
        attained_values = MarkovRewardProcess(
            self.mdp, create_one_hot_policy(first_actions, self.mdp.action_count)
        ).compute_values(self.gamma)
        return (
            first_actions
            if np.allclose(attained_values, self.values, 1e-6, 0)
            else self.undiscounted_policy
        )

    @cached_property
    def start_value(self) -> float:
        return average_over_start_states(self.mdp, self.values)

    @property
    def goal_directed_actions(self) -> Ints:
        return self.routes.goal_directed_actions

    @property
    def shortest_path_length(self) -> int:
        return self.routes.max_start_distance

    @property
    def step_horizon(self) -> int:
        """A step count that is ample for a goal-directed policy to reach the goal."""
        return max(200, 20 * self.shortest_path_length)

    @cached_property
    def random_policy_values(self) -> Floats:
        """State values of the uniformly random policy over legal actions."""
        return MarkovRewardProcess(self.mdp, self.mdp.legal).compute_values(self.gamma)

    @cached_property
    def random_start_value(self) -> float:
        return average_over_start_states(self.mdp, self.random_policy_values)

    @cached_property
    def rounding_error_bound(self) -> float:
        """Upper bound on the numerical error in the start value."""
        if _should_solve_iteratively(self.mdp):
            return 2 * MAX_RELATIVE_ERROR * compute_max_norm(_zero_non_finite(self.values))
        magnitude = self.goal_directed_process.compute_return(
            np.abs(self.goal_directed_process.reward), min(self.gamma, 1 - DISCOUNT_EPSILON)
        )
        return (1e-9 if self.mdp.state_count > LARGE_STATE_COUNT else 1e-12) * magnitude

    @cached_property
    def goal_directed_process(self) -> MarkovRewardProcess:
        """The Markov reward process of the optimal policy that breaks ties toward a goal."""
        # Far from the goal, a low `gamma` makes value differences smaller than float precision.
        directed_mask = (
            create_one_hot_policy(self.routes.goal_directed_actions, self.mdp.action_count)
            & self.optimal_mask
        )
        return MarkovRewardProcess(
            self.mdp,
            np.where(directed_mask.any(axis=1, keepdims=True), directed_mask, self.optimal_mask),
        )

    @cached_property
    def goal_probability(self) -> float:
        """The probability that `goal_directed_process` reaches a goal within about `step_horizon`
        steps.
        """
        return self.compute_goal_probability(self.goal_directed_process)

    def compute_goal_probability(self, process: MarkovRewardProcess) -> float:
        return process.compute_return(
            process.average_over_policy(self.routes.goal_probabilities), 1 - 1 / self.step_horizon
        )

    @cached_property
    def is_termination_delayed(self) -> bool:
        """Whether a goal exists but the optimal policy usually does not terminate within
        `step_horizon`.
        """
        return (
            self.shortest_path_length > 0
            and self.goal_directed_process.compute_termination_probability(self.step_horizon) < 0.5
        )


def solve_mdp(mdp: Mdp, gamma: float, *, compiled: bool = True) -> Solution:
    """Return the optimal solution of `mdp` at discount `gamma`.

    With `compiled=False`, a large MDP takes longer to solve but needs no compilation.
    """
    routes, effective_gamma = (
        GoalPaths(mdp),
        gamma if is_discounted(gamma) else 1 - DISCOUNT_EPSILON,
    )
    should_compile = compiled and mdp.state_count > LARGE_STATE_COUNT
    q, estimate, has_converged = None, None, False
    if _should_solve_iteratively(mdp):
        q, has_converged = run_modified_policy_iteration(
            mdp, effective_gamma, stop_when_slow=should_compile
        )
    elif should_compile and _is_shortest_path_problem(mdp):
        estimate, has_converged = run_ordered_value_iteration(
            mdp, effective_gamma, routes.sweep_order
        )
    if should_compile and not has_converged:
        q, has_converged = SparsePolicyIteration(mdp, effective_gamma, estimate).compute_q()
    if q is not None:
        estimate = compute_row_maxima(q)
    if estimate is not None and has_converged and gamma == effective_gamma:
        solution = Solution(mdp, gamma, estimate, routes)
        if q is not None:
            vars(solution)["q"] = q  # Prefill the cached property to save a pass.
        return solution
    actions = (
        routes.goal_directed_actions
        if estimate is None
        else compute_action_values(mdp, estimate, effective_gamma).argmax(1)
    )
    # A minimal discount distinguishes actions that make progress from actions that can cycle
    # forever.
    if not has_converged:
        values, actions = _run_policy_iteration(mdp, effective_gamma, actions)
        if gamma == effective_gamma:
            return Solution(mdp, gamma, values, routes)
    values, actions = _run_policy_iteration(mdp, gamma, actions)
    return Solution(mdp, gamma, values, routes, actions)


def get_cached_solution(mdp: Mdp, gamma: float, *, compiled: bool = True) -> Solution:
    """Return the solution of `mdp` at `gamma`, cached on `mdp` so that agent copies and seeds share
    it.
    """
    if gamma not in mdp.solutions:
        mdp.solutions[gamma] = solve_mdp(mdp, gamma, compiled=compiled)
    solution: Solution = mdp.solutions[gamma]
    return solution


def warm_up_solver(mdp: Mdp) -> None:
    """Import and compile what `solve_mdp` needs for `mdp`, so that solving can be timed
    separately.
    """
    if mdp.state_count > MAX_DENSE_STATES:
        import_module("scipy.sparse.csgraph")
    if mdp.state_count <= LARGE_STATE_COUNT or mdp.has_high_fanout:
        return
    if _is_shortest_path_problem(mdp):
        arrays = (mdp.probability[:1], mdp.next_state[:1] * 0, mdp.reward[:1], mdp.terminated[:1])
        run_ordered_value_iteration(Mdp(*arrays, np.ones(1)), 0.5, np.zeros(1, int))
    else:
        _compile_policy_iteration()


@cache
def _compile_policy_iteration() -> None:
    SparsePolicyIteration(Mdp.from_outcomes([[[Outcome(1, 0, 1)]]], {0: 1}), 0.5).compute_q()


def _zero_non_finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0.0)


def _should_solve_iteratively(mdp: Mdp) -> bool:
    return mdp.state_count > MAX_DENSE_STATES and mdp.has_high_fanout


def _is_shortest_path_problem(mdp: Mdp) -> bool:
    """Return whether `mdp` terminates and has nearly uniform rewards, as a maze does.

    Values then depend mostly on the distance to a goal, so sweeps in that order converge quickly.
    """
    if not (can_unroll_sweeps(mdp) and mdp.terminated.any()):
        return False
    sampled_rewards = mdp.reward.flat[np.linspace(0, mdp.reward.size - 1, 200, dtype=int)]
    return len(np.unique(sampled_rewards)) <= MAX_SHORTEST_PATH_REWARDS


def _run_policy_iteration(mdp: Mdp, gamma: float, actions: Ints) -> tuple[Floats, Ints]:
    """Run policy iteration (section 4.3) from the policy `actions`.

    Return the values and the policy.
    """
    states, visited_policy_hashes = np.arange(mdp.state_count), set()
    previous = np.full(mdp.state_count, -np.inf), actions
    while True:
        visited_policy_hashes.add(hash(actions.tobytes()))
        values = MarkovRewardProcess(
            mdp, create_one_hot_policy(actions, mdp.action_count)
        ).compute_values(gamma)
        q, finite_values = compute_action_values(mdp, values, gamma), _zero_non_finite(values)
        if (
            not is_discounted(gamma)
            and (values < previous[0] - 1e-6 * compute_max_norm(finite_values)).any()
        ):
            return previous  # Rounding broke a tie toward a non-terminating cycle.
        previous = values, actions
        # Only direct elimination computes each value to full relative precision.
        tolerance = (
            compute_residual_tolerance(gamma) * compute_max_norm(finite_values)
            if _should_solve_iteratively(mdp)
            else CONVERGENCE_TOLERANCE * np.abs(finite_values)
        )
        greedy_actions = q.argmax(axis=1)
        improvement_mask = (
            q[states, greedy_actions] > q[states, actions] + tolerance
        ) & np.isfinite(values)
        improved_actions = np.where(improvement_mask, greedy_actions, actions)
        if hash(improved_actions.tobytes()) in visited_policy_hashes:
            return values, actions
        if mdp.state_count > LARGE_STATE_COUNT and is_discounted(gamma):
            for _ in range(LOOKAHEAD_SWEEP_COUNT):
                q = compute_action_values(mdp, compute_row_maxima(q), gamma)
            greedy_actions = q.argmax(axis=1)
            improved_actions = np.where(
                q[states, greedy_actions] > q[states, improved_actions] + tolerance,
                greedy_actions,
                improved_actions,
            )
        actions = improved_actions


def compute_action_values(mdp: Mdp, values: Floats, gamma: float) -> Floats:
    """Return Q(s, a) = Σ p (r + γ V(s′)) for V = `values` (eq. 4.6)."""
    finite_mask = np.isfinite(values)
    if finite_mask.all():
        q = mdp.expected_reward + _compute_expected_next_values(mdp, gamma * values)
    else:
        q = mdp.expected_reward + _compute_expected_next_values(
            mdp, gamma * np.where(finite_mask, values, 0)
        )
        for infinity in (-np.inf, np.inf):
            q[_compute_expected_next_values(mdp, 1.0 * (values == infinity)) > 0] = infinity
    return q if mdp.action_mask is None else np.where(mdp.action_mask, q, -np.inf)


def apply_bellman_backup(
    mdp: Mdp, values: Floats, gamma: float, policy: Bools | None = None
) -> Floats:
    """Return the updated `values`: the mean of Q under `policy` (eq. 4.5), or its maximum if None
    (eq. 4.10).
    """
    q = compute_action_values(mdp, values, gamma)
    return compute_row_maxima(q) if policy is None else np.asarray(q.mean(axis=1, where=policy))


def _compute_expected_next_values(mdp: Mdp, values: Floats) -> Floats:
    if mdp.state_count <= MAX_DENSE_STATES:
        return mdp.compute_expectation(values[mdp.next_state] * ~mdp.terminated)
    expected: Floats = mdp.continuation_matrix @ values
    return expected.reshape(mdp.state_count, -1)


def compute_greedy_mask(q: Floats) -> Bools:
    """Return a mask of the actions within `TIE_TOLERANCE` of each row's maximum in `q`."""
    mask: Bools = q >= _compute_tie_thresholds(q)[:, None]
    return mask


def _compute_tie_thresholds(q: Floats) -> Floats:
    maxima = compute_row_maxima(q)
    return np.minimum(maxima * (1 - TIE_TOLERANCE), maxima * (1 + TIE_TOLERANCE))


def create_one_hot_policy(chosen_actions: Ints, action_count: int) -> Bools:
    """Return the mask of the deterministic policy that takes `chosen_actions[state]` in
    each state.
    """
    policy: Bools = chosen_actions[:, None] == np.arange(action_count)
    return policy
