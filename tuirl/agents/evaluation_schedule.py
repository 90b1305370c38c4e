"""Scheduling of evaluations during training, and detection of solved and stalled runs."""

import math

from tuirl.agents.budget import Budget
from tuirl.agents.history import MAX_CURVE_POINTS
from tuirl.agents.state import AgentState
from tuirl.errors import TuirlError
from tuirl.evaluation.base import EvaluationSummary
from tuirl.formatting import format_short_quantity
from tuirl.learners.base import NO_LIMIT

MIN_POINTS_PER_RUN = 16
"""The minimum number of curve points that a run adds if evaluation is cheap."""
REQUIRED_SOLVED_CHECKS = 3
"""Consecutive solved checks that end a run, spanning about 50% more training.

One is often noise.
"""
EXTRA_POINT_TIME_FRACTION, EXTRA_POINT_INTERVAL_SECONDS, EXTRA_POINT_STEP_RATIO = 0.02, 0.1, 1.05
"""Limits on extra curve points: maximum time fraction, minimum interval and minimum step growth."""
STALL_TIMEOUT_SECONDS = 10.0
"""The minimum time without progress after which a run has stalled."""
MIN_PROGRESS_FRACTION = 0.05
"""The fraction of the gap between the best score and the optimum that counts as progress."""


class StalledError(TuirlError):
    """Raised when a run with `until_solved` stops making progress."""


class EvaluationSchedule:
    """Schedules checks by step count, so that a seeded run always ends at the same step.

    Extra evaluations between checks only add points to the learning curve.
    """

    def __init__(self, agent: AgentState, budget: Budget) -> None:
        self.agent, self.budget = agent, budget
        # Check intervals grow with the step count; with `until_solved` they restart from the
        # minimum.
        self._origin_step = agent.steps if budget.until_solved else 0
        self._last_check_step = max(self._origin_step, agent.history[-1].steps)
        self._solved_check_count = 0
        self._best_score, self._stalled_check_count, self._last_progress_seconds = (
            -math.inf,
            0,
            agent.seconds,
        )

    @property
    def is_solved(self) -> bool:
        return self.budget.until_solved and self._solved_check_count >= REQUIRED_SOLVED_CHECKS

    def get_next_evaluation(self) -> tuple[int, int]:
        """Return the step count and episode count at either of which the next evaluation is due."""
        if self.budget.until_solved and (steps := self.agent.evaluator.get_next_finish_check()):
            return steps, NO_LIMIT
        return self._get_next_curve_point()

    def _get_next_curve_point(self) -> tuple[int, int]:
        evaluator, last_point = self.agent.evaluator, self.agent.history[-1]
        if not evaluator.is_cheap:
            return self._get_next_check_step(), NO_LIMIT
        step_interval = max(
            1,
            evaluator.min_interval_steps // MIN_POINTS_PER_RUN,
            (last_point.steps - self._origin_step) // 3,
        )
        steps = last_point.steps + min(
            step_interval, _compute_point_spacing(self.budget.steps, last_point.steps)
        )
        episodes = last_point.episodes + _compute_point_spacing(
            self.budget.episodes, last_point.episodes
        )
        return min(steps, self._get_next_check_step()), episodes

    def evaluate_if_due(self) -> None:
        """Add a curve point if one is due. Raise `StalledError` if the run has stalled."""
        agent, (steps, episodes) = self.agent, self._get_next_curve_point()
        if self.budget.until_solved and agent.evaluator.is_finished():
            agent.add_curve_point()
            self._solved_check_count = REQUIRED_SOLVED_CHECKS
        elif agent.steps >= self._get_next_check_step():
            self._last_check_step = agent.steps
            self._record_check(agent.add_curve_point())
        elif agent.steps >= steps or agent.episodes >= episodes or self._can_afford_extra_point():
            agent.add_curve_point()

    def _get_next_check_step(self) -> int:
        return self._last_check_step + max(
            self.agent.evaluator.min_interval_steps,
            (self._last_check_step - self._origin_step) // 4,
        )

    def _can_afford_extra_point(self) -> bool:
        agent, last_point = self.agent, self.agent.history[-1]
        if (
            agent.evaluation_seconds is None
            or agent.steps < EXTRA_POINT_STEP_RATIO * last_point.steps
        ):
            return False
        interval_seconds = max(
            EXTRA_POINT_INTERVAL_SECONDS, agent.evaluation_seconds / EXTRA_POINT_TIME_FRACTION
        )
        return agent.seconds - last_point.seconds >= interval_seconds

    def _record_check(self, summary: EvaluationSummary) -> None:
        agent = self.agent
        self._solved_check_count = self._solved_check_count + 1 if summary.solved else 0
        optimum = summary.score if summary.best is None else summary.best
        if summary.score > (
            1 - MIN_PROGRESS_FRACTION
        ) * self._best_score + MIN_PROGRESS_FRACTION * max(optimum, self._best_score):
            self._best_score, self._stalled_check_count, self._last_progress_seconds = (
                summary.score,
                0,
                agent.seconds,
            )
        else:
            self._stalled_check_count += 1
        if self.budget.has_limit or not self.budget.until_solved or summary.solved:
            return
        if summary.best is None:  # The return is unbounded, so no policy is optimal.
            raise StalledError(
                f"this world can never be solved. {agent.evaluator.get_warning() or ''}".strip()
            )
        if (max_stalled_checks := agent.evaluator.max_stalled_checks) is None:
            return
        has_stalled = (
            self._stalled_check_count >= max_stalled_checks
            and agent.seconds - self._last_progress_seconds > STALL_TIMEOUT_SECONDS
        )
        if has_stalled or (self._stalled_check_count and agent.settings.get("alpha") == 0):
            raise StalledError(
                "the agent stalled, unsolved, after "
                f"{format_short_quantity(agent.steps, 'step')}. " + explain_stall(agent)
            )


def add_final_curve_point(agent: AgentState) -> None:
    """Add a point at the current step if evaluation is cheap and the gap would be visible in a
    plot.
    """
    if agent.history and agent.evaluator.is_cheap:
        last_step = agent.history[-1].steps
        if agent.steps > last_step + last_step // (10 * MAX_CURVE_POINTS):
            agent.add_curve_point()


def explain_stall(agent: AgentState) -> str:
    """Return the most likely reason why further training will not solve `agent`."""
    settings = agent.settings
    if settings.get("alpha") == 0:
        return "With alpha 0 the agent learns nothing."
    if (opponent := settings.get("opponent", "self")) != "self":
        return f"The {opponent} opponent leaves some positions unvisited; try opponent self."
    if settings.get("epsilon") == 0:
        return "With epsilon 0 the agent never explores."
    if warning := agent.evaluator.get_warning():
        return warning
    if settings.get("alpha_half_life") == 0:
        return "With a constant alpha the values do not converge; set alpha-half-life."
    return "The remaining errors are small or in rarely visited states; set a budget to continue."


def _compute_point_spacing(limit: int | None, total_count: int) -> int:
    """Return the point spacing for a run of `limit`, at least `total_count // MAX_CURVE_POINTS`."""
    return (
        NO_LIMIT
        if limit is None
        else max(1, int(limit) // MIN_POINTS_PER_RUN, total_count // MAX_CURVE_POINTS)
    )
