"""Evaluation by value error, for planners and for MDPs with one legal action per state."""

import math
from dataclasses import replace

import numpy as np

from tuirl.array_types import Floats
from tuirl.evaluation.base import Evaluation, EvaluationSummary
from tuirl.evaluation.mdp import MdpEvaluator
from tuirl.evaluation.returns import to_json_number
from tuirl.formatting import format_quantity, format_short_return
from tuirl.learners.tabular.learner import MdpLearner
from tuirl.planning.planners import ROUNDING_TOLERANCE, Planner
from tuirl.solvers.mdp.chain import MarkovRewardProcess, is_discounted
from tuirl.solvers.mdp.relaxation import MAX_RELATIVE_ERROR
from tuirl.solvers.mdp.rows import compute_max_norm

PREDICTION_TOLERANCE = 0.01
"""The maximum RMS error of a solved value function, as a fraction of the largest true value."""


def create_mdp_evaluator(learner: MdpLearner) -> MdpEvaluator:
    mdp = learner.environment.mdp
    if learner.is_planner:
        return PlannerEvaluator(learner)
    has_single_policy = np.count_nonzero(mdp.legal) == mdp.state_count
    return (PredictionEvaluator if has_single_policy and learner.has_values else MdpEvaluator)(
        learner
    )


class PlannerEvaluator(MdpEvaluator):
    """Also requires converged values, since the policy is optimal from the start state much
    earlier.
    """

    learner: Planner
    _has_compiled_score = False

    @property
    def min_interval_steps(self) -> int:
        return 1

    @property
    def _is_discounted(self) -> bool:
        return is_discounted(self.learner.settings["gamma"])

    @property
    def max_stalled_checks(self) -> int | None:
        return None if self._is_discounted else super().max_stalled_checks

    def get_cache_key(self) -> None:
        """Return None, because the summary depends on the values as well as the policy."""

    def get_next_finish_check(self) -> int:
        return self.learner.steps + 1

    def is_finished(self) -> bool:
        return self._has_converged() and bool(self.compute_summary().solved)

    def evaluate(self) -> Evaluation:
        evaluation, planner = super().evaluate(), self.learner
        evaluation.facts.update(
            {name.replace("-", "_"): value for name, value in planner.get_metrics().items()},
            tolerance=planner.settings["tolerance"],
            converged=self._has_converged(),
            largest_error=to_json_number(self._compute_max_error()),
        )
        changed_text, error = (
            format_quantity(int(planner.progress["policy_changes"]), "state"),
            self._compute_max_error(),
        )
        error_text = (
            f"its worst value is out by {error:.3g}" if error < math.inf else "V is unbounded"
        )
        evaluation.lines[2:2] = [
            f"{format_quantity(planner.iteration_count, 'iteration')} "
            f"in {format_quantity(planner.steps, 'sweep')}; "
            f"the latest improvement changed {changed_text}.",
            f"The Bellman residual is {planner.residual:.3g}, and {error_text}; "
            f"the tolerance is {planner.settings['tolerance']:g}.",
        ]
        return evaluation

    def _compute_max_error(self) -> float:
        decision_state_mask = self.learner.environment.mdp.decision_state_mask
        return compute_max_norm(
            self.learner.compute_state_values()[decision_state_mask]
            - self.solution.values[decision_state_mask]
        )

    def _has_converged(self) -> bool:
        """Return whether both the residual and the true error are within the tolerance.

        At gamma 1 the residual does not bound the error.
        """
        planner = self.learner
        if not planner.has_converged:
            return False
        return bool(
            self._compute_max_error()
            <= planner.settings["tolerance"] + self._estimate_rounding_error()
        )

    def _estimate_rounding_error(self) -> float:
        """Return a bound on the floating-point error between the planner's and the reference
        values.
        """
        relative_error = 1e-10 if self.is_fast else 10 * MAX_RELATIVE_ERROR
        if self._is_discounted:
            relative_error += 10 * ROUNDING_TOLERANCE / (1 - self.solution.gamma)
        return relative_error * compute_max_norm(self.learner.q)

    def _is_solved(self, chain: MarkovRewardProcess, value: float) -> bool:
        is_exhausted = self._is_discounted and self.learner.is_at_precision_limit
        return self._has_converged() and (is_exhausted or super()._is_solved(chain, value))

    def _create_summary(self, chain: MarkovRewardProcess, value: float) -> EvaluationSummary:
        summary = super()._create_summary(chain, value)
        if (
            summary.solved
            or summary.best is None
            or format_short_return(value) != format_short_return(summary.best)
        ):
            return summary
        return replace(
            summary, summary=f"values still out by {format_short_return(self._compute_max_error())}"
        )


class PredictionEvaluator(MdpEvaluator):
    """Scores the RMS value error in an MDP with a single policy, which even an untrained
    table has.
    """

    metric_name = "-RMS error"
    _has_compiled_score = False

    def get_cache_key(self) -> None:
        """Return None, because the summary depends on the values as well as the policy."""

    def _compute_rms_error(self) -> tuple[float, Floats]:
        """Return the RMS error over decision states, and the true values of those states."""
        mdp = self.learner.environment.mdp
        true_values = self.solution.values[mdp.decision_state_mask]
        return float(
            np.sqrt(
                np.mean((self.learner.q[mdp.legal][mdp.decision_state_mask] - true_values) ** 2)
            )
        ), true_values

    def evaluate(self) -> Evaluation:
        evaluation, environment = super().evaluate(), self.learner.environment
        evaluation.facts["rms_error"] = to_json_number(self._compute_rms_error()[0])
        evaluation.lines.extend(environment.format_values(self.learner.q[environment.mdp.legal]))
        return evaluation

    def _create_summary(self, chain: MarkovRewardProcess, value: float) -> EvaluationSummary:
        error, true_values = self._compute_rms_error()
        if not math.isfinite(error):
            return EvaluationSummary(0.0, "its values are unbounded", False, None, clipped=True)
        is_solved = error <= PREDICTION_TOLERANCE * (compute_max_norm(true_values) or 0.1)
        return EvaluationSummary(-error, f"values out by {error:.2g} (RMS)", is_solved, 0.0)
