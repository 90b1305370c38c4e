"""Evaluation of an MDP learner by the exact return of its greedy policy."""

import math
from functools import cached_property

import numpy as np

from tuirl.evaluation.base import Evaluation, EvaluationSummary, Evaluator
from tuirl.evaluation.returns import get_policy_warning, to_json_number
from tuirl.evaluation.start_value import MAX_COMPILED_STATES, StartValueSolver
from tuirl.formatting import format_probability, format_return, format_short_return
from tuirl.learners.tabular.learner import MdpLearner
from tuirl.solvers.mdp.chain import MAX_DENSE_STATES, MarkovRewardProcess, is_discounted
from tuirl.solvers.mdp.dp import Solution, get_cached_solution
from tuirl.solvers.mdp.relaxation import MAX_RELATIVE_ERROR

SOLVED_TOLERANCE = 0.001
"""The maximum regret of a solved agent, as a fraction both of `max(1, abs(optimum))` and of the
difference between the optimum and a random policy's return.
"""
MIN_GOAL_WEIGHT = 1e-6
"""A goal whose discount factor is below this value has a negligible effect on the return."""
MAX_INITIAL_Q = 0.01
MAX_CHEAP_OUTCOMES = 2_000_000
MAX_CACHED_POLICY_SIZE = 10_000
"""The maximum entry count of a policy that is used as a cache key."""
MAX_OUTCOME_STEPS = 3 * 10**9
"""The bound on outcomes times steps, above which the untruncated return is cheaper to compute."""


class MdpEvaluator(Evaluator[MdpLearner]):
    metric_name = "return"

    @cached_property
    def solution(self) -> Solution:
        return get_cached_solution(self.learner.environment.mdp, self.learner.settings["gamma"])

    @property
    def min_interval_steps(self) -> int:
        return 100 * self.learner.environment.mdp.state_count

    @property
    def is_fast(self) -> bool:
        return self.learner.environment.mdp.state_count <= MAX_DENSE_STATES

    @property
    def is_cheap(self) -> bool:
        return self.learner.environment.mdp.probability.size <= MAX_CHEAP_OUTCOMES

    def get_cache_key(self) -> bytes | None:
        is_large = self.learner.environment.mdp.legal.size > MAX_CACHED_POLICY_SIZE
        return None if is_large or self._has_compiled_score else self.learner.get_policy().tobytes()

    @cached_property
    def _has_compiled_score(self) -> bool:
        """Whether `compute_score` uses a kernel, which is too fast to be worth caching."""
        mdp, gamma = self.learner.environment.mdp, self.learner.settings["gamma"]
        return mdp.state_count <= MAX_COMPILED_STATES and is_discounted(gamma)

    def compute_score(self) -> tuple[float, bool]:
        if not self._has_compiled_score:
            return super().compute_score()
        value = self._start_value_solver.compute_start_value(self.learner.get_policy())
        return min(value, self.solution.start_value), False

    @cached_property
    def _start_value_solver(self) -> StartValueSolver:
        return StartValueSolver(self.learner.environment.mdp, self.solution.gamma)

    def compute_summary(self) -> EvaluationSummary:
        chain = self._create_chain()
        return self._create_summary(chain, chain.compute_start_value(self.solution.gamma))

    def evaluate(self) -> Evaluation:
        environment, chain, solution = self.learner.environment, self._create_chain(), self.solution
        value, optimal_value, step_limit = (
            chain.compute_start_value(solution.gamma),
            solution.start_value,
            self._get_step_limit(),
        )
        total_reward, termination_probability = chain.evaluate_episode(step_limit)
        policy_lines = environment.format_policy(self.learner.get_policy())
        metrics = {
            "start_value": to_json_number(value),
            "optimal_value": to_json_number(optimal_value),
            "random_value": to_json_number(solution.random_start_value),
            "unbounded": math.isinf(value),
            "gamma": solution.gamma,
            "step_limit": step_limit,
            "return_within_limit": to_json_number(total_reward),
            "ends_within_limit": termination_probability,
            "policy": policy_lines,
        }
        unbounded_text = ", as it may never end" * math.isinf(value)
        limit_text = f"Within {step_limit:,} steps" if step_limit else "With no step limit"
        return_text = (
            "its return is unbounded"
            if math.isinf(total_reward)
            else f"it earns {format_return(total_reward, 4)}"
        )
        termination_text = (
            f"{format_probability(termination_probability)} of its episodes end, and "
            * bool(environment.mdp.terminated.any())
        )
        lines = [
            f"Exact return at gamma {solution.gamma:g}: {format_return(value)}{unbounded_text}; "
            f"the best possible is {format_return(optimal_value)}.",
            f"{limit_text}, {termination_text}{return_text} on average, undiscounted.",
            "",
            *policy_lines,
        ]
        return Evaluation(self._create_summary(chain, value), metrics, lines)

    def get_warning(self) -> str | None:
        return (
            get_policy_warning(self.learner.environment, self.solution)
            or self.learner.convergence_warning
        )

    def _create_chain(self) -> MarkovRewardProcess:
        return MarkovRewardProcess(self.learner.environment.mdp, self.learner.get_policy())

    def _get_step_limit(self) -> int | None:
        """Return the environment's step limit, else the solution's, or None if that is too
        expensive.

        The limit is never shortened to save computation.
        """
        environment, default_limit = self.learner.environment, self.solution.step_horizon
        is_affordable = (
            default_limit * environment.mdp.probability.size <= MAX_OUTCOME_STEPS
            or not self.solution.shortest_path_length
        )
        return environment.step_limit or (default_limit if is_affordable else None)

    def _create_summary(self, chain: MarkovRewardProcess, value: float) -> EvaluationSummary:
        solution, optimal_value = self.solution, self.solution.start_value
        value_text = (
            "may never end" if math.isinf(value) else f"scores {format_short_return(value)}"
        )
        if math.isinf(optimal_value):
            score = (
                value
                if math.isfinite(value)
                else chain.evaluate_episode(solution.step_horizon).expected_return
            )
            return EvaluationSummary(
                score, f"{value_text}; best unbounded", False, None, score != value
            )
        # Undiscounted returns have no lower bound; clip so that one outlier does not flatten the
        # curve.
        min_score = (
            -math.inf
            if is_discounted(solution.gamma)
            else optimal_value - 10 * max(1, abs(optimal_value))
        )
        score, summary = (
            max(min_score, min(value, optimal_value)),
            f"{value_text}; best {format_short_return(optimal_value)}",
        )
        return EvaluationSummary(
            score, summary, self._is_solved(chain, value), optimal_value, value < min_score
        )

    def _is_solved(self, chain: MarkovRewardProcess, value: float) -> bool:
        solution, optimal_value = self.solution, self.solution.start_value
        regret = optimal_value - value
        if regret > SOLVED_TOLERANCE * max(1, abs(optimal_value)) or self._is_untrained():
            return False
        max_regret, rounding_error = (
            SOLVED_TOLERANCE * (optimal_value - solution.random_start_value),
            solution.rounding_error_bound,
        )
        if regret > max(max_regret, rounding_error):
            return False
        if max_regret <= rounding_error and not self._is_near_optimal_in_all_states(chain):
            return False
        is_goal_significant = solution.gamma**solution.shortest_path_length > MIN_GOAL_WEIGHT
        return (is_goal_significant and regret <= rounding_error) or self._is_goal_reached(chain)

    def _is_untrained(self) -> bool:
        """Return whether the table has only initial values, whose policy may be optimal by chance.

        An imported table has no steps, but does not count as untrained.
        """
        learner = self.learner
        if learner.steps:
            return False
        return not learner.has_values or bool(
            learner.q.min() >= 0 and learner.q.max() < MAX_INITIAL_Q
        )

    def _is_near_optimal_in_all_states(self, chain: MarkovRewardProcess) -> bool:
        """Compare values over all states, for MDPs in which all policies have the same
        start value.
        """
        solution = self.solution
        comparable_mask = (
            solution.mdp.decision_state_mask
            & np.isfinite(solution.random_policy_values)
            & np.isfinite(solution.values)
        )
        optimal_values, values = (
            solution.values[comparable_mask],
            chain.compute_values(solution.gamma)[comparable_mask],
        )
        max_regret = (
            np.sum(optimal_values - solution.random_policy_values[comparable_mask]) / 10
            + MAX_RELATIVE_ERROR * np.abs(optimal_values).sum()
        )
        return bool(np.sum(optimal_values - values) <= max_regret)

    def _is_goal_reached(self, chain: MarkovRewardProcess) -> bool:
        """Return whether `chain` reaches the goal at least half as often as the optimal policy.

        Far from the goal, not moving or entering a pit has a near-optimal return.
        """
        solution = self.solution
        if not solution.shortest_path_length or solution.goal_probability < MIN_GOAL_WEIGHT:
            return True
        return (
            solution.compute_goal_probability(chain) >= solution.goal_probability / 2
            or solution.is_termination_delayed
        )
