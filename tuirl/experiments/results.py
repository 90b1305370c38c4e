"""The accumulated results of a comparison. Any thread may read them at any time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from tuirl.agents.agent import Agent
from tuirl.array_types import Bools, Floats
from tuirl.evaluation.statistics import Z_SCORE_95
from tuirl.experiments.experiment import Experiment
from tuirl.experiments.metrics import METRICS
from tuirl.experiments.run_configs import RunConfig
from tuirl.experiments.trials import TrialResults
from tuirl.learners.base import Learner
from tuirl.plotting.plot import Plot, Series

MAX_BANDS = 4
"""More bands would overlap illegibly."""
MAX_SEEDS_FOR_SD_BAND = 200
"""With more seeds, a band shows the confidence interval of the mean instead of the standard
deviation.
"""
TRIMMED_METRICS = ("score", "earned", "length")
"""Metrics whose initial values can be outliers that would dominate the y-axis."""


@dataclass(frozen=True)
class Result:
    """One metric of one configuration, over the seeds that all configurations have finished."""

    config: RunConfig
    curves: Floats = field(repr=False)
    """Metric values by seed and evaluation point."""
    clipped: Bools = field(repr=False)
    """Mask of the scores that were clipped because the return is far lower or unbounded."""
    optimum: float | None
    """The metric's value under the optimal policy, if known."""
    solved: int | None
    seconds: float
    """CPU time to train one seed."""
    is_planner: bool
    is_unconverged: bool
    """Whether the learner is a planner that had not converged at the end, on at least one seed."""
    _restore_agent: Callable[[int], Agent] = field(repr=False)

    @property
    def label(self) -> str:
        return self.config.label

    @cached_property
    def mean(self) -> Floats:
        mean: Floats = self.curves.mean(axis=0)
        return mean

    @cached_property
    def standard_deviation(self) -> Floats:
        """The standard deviation between seeds."""
        deviation: Floats = self.curves.std(axis=0, ddof=int(len(self.curves) > 1))
        return deviation

    @cached_property
    def first_agent(self) -> Agent:
        """The trained agent of the first seed."""
        return self._restore_agent(0)

    @cached_property
    def agents(self) -> list[Agent]:
        """The trained agent of each seed."""
        return [self.first_agent, *map(self._restore_agent, range(1, len(self.curves)))]


class ExperimentResults:
    def __init__(self, experiment: Experiment) -> None:
        self.seconds = 0.0
        self.finished_seed_count = 0
        configs_by_learner = {config.entry.name: config for config in experiment.run_configs}
        self.untrained_agents = {
            name: experiment.create_agent(config, experiment.seeds[0])
            for name, config in configs_by_learner.items()
        }
        """An untrained agent of each learner."""
        self.set_experiment(experiment)

    def set_experiment(self, experiment: Experiment) -> None:
        """Allocate the arrays for the evaluation points of `experiment`.

        Call before any `add_trials`.
        """
        self.experiment = experiment
        shape = (len(experiment.run_configs), len(experiment.seeds))
        metric_count, point_count = len(experiment.metric_labels), len(experiment.evaluation_points)
        self._curves = np.zeros((shape[0], metric_count, shape[1], point_count))
        self._clipped = np.zeros((*shape, point_count), bool)
        self._optima = np.full((*shape, metric_count), np.nan)
        self._solved, self._seconds = np.zeros(shape, bool), np.zeros(shape)
        self._unconverged = np.zeros(shape, bool)
        self._finished_counts = np.zeros(shape[0], np.int64)
        self._learners: dict[tuple[int, int], Learner[Any]] = {}
        self._result_cache: dict[str, tuple[int, list[Result]]] = {}

    def is_stochastic(self, config_index: int) -> bool:
        """Return whether the results of `config_index` depend on the seed.

        Planning in a fixed environment does not.
        """
        experiment = self.experiment
        agent = self.untrained_agents[experiment.run_configs[config_index].entry.name]
        return not agent.learner.is_planner or agent.world is not experiment.environment

    @property
    def unit(self) -> str:
        """The display name of the unit of the evaluation points."""
        has_only_planners = all(
            agent.learner.is_planner for agent in self.untrained_agents.values()
        )
        return "sweeps" if has_only_planners else self.experiment.unit

    def add_trials(self, trials: TrialResults, *, fill_all_seeds: bool = False) -> None:
        """Store `trials`, whose seeds must arrive in order.

        `fill_all_seeds` copies them to all remaining seeds.
        """
        config_index, first_row = trials.config_index, trials.seeds[0] - self.experiment.seeds[0]
        rows = slice(
            first_row,
            len(self.experiment.seeds) if fill_all_seeds else first_row + len(trials.seeds),
        )
        self._curves[config_index, :, rows], self._clipped[config_index, rows] = (
            trials.curves,
            trials.clipped,
        )
        self._solved[config_index, rows], self._seconds[config_index, rows] = (
            trials.solved,
            trials.seconds,
        )
        self._unconverged[config_index, rows] = trials.unconverged
        if trials.optima:
            self._optima[config_index, rows] = np.array(trials.optima, float)
        self._learners |= {
            (config_index, first_row + offset): learner
            for offset, learner in enumerate(trials.learners)
        }
        self._finished_counts[config_index] = rows.stop
        self.finished_seed_count = int(self._finished_counts.min())

    def results(self, measure: str | None = None) -> list[Result]:
        """Return one `Result` per configuration for `measure`, by default the primary metric."""
        experiment, seed_count = self.experiment, self.finished_seed_count
        measure = measure or experiment.primary_metric
        if self._result_cache.get(measure, (0,))[0] != seed_count:
            metric_index = [*experiment.metric_labels].index(measure)
            config_indices = range(len(experiment.run_configs))
            self._result_cache[measure] = (
                seed_count,
                [
                    self._create_result(config_index, metric_index, seed_count)
                    for config_index in config_indices
                ],
            )
        return self._result_cache[measure][1] if seed_count else []

    def _create_result(self, config_index: int, metric_index: int, seed_count: int) -> Result:
        config, optima = (
            self.experiment.run_configs[config_index],
            self._optima[config_index, :seed_count, metric_index],
        )
        untrained_agent, optimum = (
            self.untrained_agents[config.entry.name],
            optima[0] + (optima - optima[0]).mean(),
        )
        has_solved_count = untrained_agent.evaluator.is_exact and not self.experiment.swept_setting
        return Result(
            config,
            self._curves[config_index, metric_index, :seed_count],
            self._clipped[config_index, :seed_count]
            & ([*self.experiment.metric_labels][metric_index] == "score"),
            None if np.isnan(optimum) else float(optimum),
            int(self._solved[config_index, :seed_count].sum()) if has_solved_count else None,
            float(self._seconds[config_index, :seed_count].mean()),
            untrained_agent.learner.is_planner,
            bool(self._unconverged[config_index, :seed_count].any()),
            partial(self._restore_agent, config_index),
        )

    def _restore_agent(self, config_index: int, row: int) -> Agent:
        experiment = self.experiment
        agent = experiment.create_agent(experiment.run_configs[config_index], experiment.seeds[row])
        agent = experiment.apply_change(agent)
        uses_first_seed = agent.learner.is_planner and (config_index, row) not in self._learners
        agent.learner.copy_state_from(self._learners[config_index, 0 if uses_first_seed else row])
        agent.seconds = float(self._seconds[config_index, row])
        return agent

    def compute_sweep_averages(self, measure: str | None = None) -> dict[str, Floats]:
        """Return each curve's mean over a run, for each value of the swept setting.

        A cumulative metric gives its final value instead.
        """
        is_counter = METRICS[measure or self.experiment.primary_metric].is_counter
        trained_mask, curves = self.experiment.evaluation_points > 0, dict[str, list[float]]()
        for result in self.results(measure):
            value = result.mean[-1] if is_counter else result.mean[trained_mask].mean()
            curves.setdefault(result.config.curve_label, []).append(value)
        return {label: np.array(values) for label, values in curves.items()}

    def create_plot(self, measure: str | None = None) -> Plot:
        experiment, results = self.experiment, self.results(measure)
        measure = measure or experiment.primary_metric
        label, seed_count = experiment.metric_labels[measure], len(results[0].curves)
        if name := experiment.swept_setting:
            values = np.array([*dict.fromkeys(r.config.settings[name] for r in results)], float)
            series = [Series(*item) for item in self.compute_sweep_averages(measure).items()]
            y_label = label if METRICS[measure].is_counter else f"average {label}"
            return Plot(values, series, name.replace("_", "-"), y_label, is_x_count=False)
        has_bands = len(results) <= MAX_BANDS and any(
            r.standard_deviation.max() > 1e-12 for r in results
        )
        band_scale = Z_SCORE_95 / seed_count**0.5 if seed_count > MAX_SEEDS_FOR_SD_BAND else 1.0
        band = (
            "95% interval of the mean"
            if seed_count > MAX_SEEDS_FOR_SD_BAND
            else "± 1 sd between seeds"
        )
        return Plot(
            experiment.evaluation_points.astype(float),
            [
                Series(r.label, r.mean, *(_compute_band(r, band_scale) if has_bands else ()))
                for r in results
            ],
            self.unit,
            label,
            sorted({round(r.optimum, 9) for r in results if r.optimum is not None}),
            (change.at, str(change)) if (change := experiment.change) else None,
            band_label=band if has_bands else "",
            should_clip_outliers=measure in TRIMMED_METRICS and self.unit != "sweeps",
            is_y_logarithmic=measure == "residual",
        )


def _compute_band(result: Result, scale: float) -> tuple[Floats, Floats]:
    """Return the mean ± `scale` standard deviations, clipped to the observed range unless `scale`
    is below 1.
    """
    low, high = (
        result.mean - scale * result.standard_deviation,
        result.mean + scale * result.standard_deviation,
    )
    if scale < 1:
        return low, high
    return np.maximum(low, result.curves.min(axis=0)), np.minimum(high, result.curves.max(axis=0))
