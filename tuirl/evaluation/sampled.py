"""Monte Carlo evaluation by greedy episodes in a Gymnasium environment."""

from contextlib import closing

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.gymnasium.names import wrap_environment_errors
from tuirl.evaluation.base import Evaluation, EvaluationSummary, Evaluator
from tuirl.evaluation.statistics import compute_margin_of_error
from tuirl.formatting import format_number, format_short_quantity
from tuirl.learners.gymnasium.learner import SampledLearner
from tuirl.learners.gymnasium.rollout import GreedyRollout

FULL_EVALUATION_EPISODES, FULL_EVALUATION_STEPS = 100, 30_000
"""The minimum episode and step counts of a full evaluation."""
MIN_INTERVAL_EPISODES, MAX_EVALUATION_STEPS = 10, 1_000_000
"""After `MAX_EVALUATION_STEPS`, sampling stops once `MIN_INTERVAL_EPISODES` have finished."""
TRAINING_STEPS_PER_SAMPLE, MIN_SUMMARY_STEPS, MAX_SUMMARY_STEPS = 80, 200, 20_000
"""A curve point costs environment steps, so its size is a small fraction of the training steps."""


class SampledEvaluator(Evaluator[SampledLearner]):
    metric_name = "sampled return"
    is_exact = False
    max_curve_points = 10

    @property
    def min_interval_steps(self) -> int:
        """The steps of 24 maximum-length episodes, and at least 2,000; 2,000 if episodes are very
        short.
        """
        environment = self.learner.sampled_environment
        return (
            max(2000, 24 * environment.episode_limit)
            if environment.rollout_statistics.mean_episode_length >= 10
            else 2000
        )

    def compute_summary(self) -> EvaluationSummary:
        step_count = min(
            max(MIN_SUMMARY_STEPS, self.learner.steps // TRAINING_STEPS_PER_SAMPLE),
            MAX_SUMMARY_STEPS,
        )
        return _summarize_returns(self._sample_returns(3, step_count))

    def evaluate(self) -> Evaluation:
        returns = self._sample_returns(FULL_EVALUATION_EPISODES, FULL_EVALUATION_STEPS)
        mean, deviation, margin_of_error = (
            float(returns.mean()),
            float(returns.std(ddof=1)),
            compute_margin_of_error(returns),
        )
        step_limit = self.learner.sampled_environment.episode_limit
        metrics = {
            "exact": False,
            "mean_return": mean,
            "deviation": deviation,
            "interval": [mean - margin_of_error, mean + margin_of_error],
            "sampled_episodes": len(returns),
            "step_limit": step_limit,
        }
        lines = [
            f"An estimate from {format_short_quantity(len(returns), 'greedy episode')} "
            "in the real environment, "
            f"of at most {step_limit:,} steps, undiscounted.",
            f"Mean {format_number(mean)}, standard deviation {format_number(deviation)}; "
            f"the 95% interval of the mean is {format_number(mean - margin_of_error)} "
            f"to {format_number(mean + margin_of_error)}.",
        ]
        return Evaluation(_summarize_returns(returns), metrics, lines)

    def _sample_returns(self, min_episodes: int, min_steps: int) -> Floats:
        """Return greedy episode returns, using a fixed seed so that evaluations have similar start
        states.
        """
        rollout, returns, step_count = GreedyRollout(self.learner), list[float](), 0
        with (
            closing(rollout.driver),
            wrap_environment_errors(f"{self.learner.sampled_environment.name} failed"),
        ):
            rollout.restart(seed=0)
            while len(returns) < min_episodes or step_count < min_steps:
                while not rollout.is_done:
                    rollout.step()
                returns.append(rollout.total_reward)
                step_count += rollout.step_count
                if step_count > MAX_EVALUATION_STEPS and len(returns) >= MIN_INTERVAL_EPISODES:
                    break
                rollout.restart()
        return np.array(returns)


def _summarize_returns(returns: Floats) -> EvaluationSummary:
    mean = float(returns.mean())
    if len(returns) < MIN_INTERVAL_EPISODES:
        return EvaluationSummary(mean, f"about {format_number(mean)} in {len(returns)} episodes")
    margin_of_error = float(f"{compute_margin_of_error(returns):.2g}")
    return EvaluationSummary(
        mean,
        f"about {format_number(mean)} ± {format_number(margin_of_error)}",
        margin=margin_of_error,
    )
