"""Train run configurations on a batch of seeds and record their metrics."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tuirl.agents.agent import Agent
from tuirl.agents.training_loop import BatchLimits, BatchSizer, iterate_batches
from tuirl.array_types import Bools, Floats
from tuirl.environments.base import Environment
from tuirl.errors import TuirlError, UsageError
from tuirl.evaluation.base import EvaluationSummary
from tuirl.experiments.experiment import Experiment
from tuirl.experiments.metrics import (
    METRICS,
    METRICS_DTYPE,
    MetricsRecorder,
    ReferenceSolution,
    compute_optimal_metric,
    compute_value_error,
    get_recordable_learner,
)
from tuirl.experiments.parallel import SharedPayload
from tuirl.experiments.run_configs import RunConfig
from tuirl.learners.base import NO_LIMIT, GroupRunner, Learner

KERNEL_CALL_SECONDS, RECORDER_CALL_SECONDS = 2e-5, 1e-4
"""Approximate overhead per agent of a batch without and with a `MetricsRecorder`, during which the
GIL is held.
"""


@dataclass
class TrialResults:
    """The results of one configuration on a range of seeds."""

    config_index: int
    seeds: range
    curves: Floats
    """Values by metric, seed and evaluation point."""
    clipped: Bools
    """By seed and evaluation point: whether the score was clipped because the return is far
    lower.
    """
    solved: list[bool]
    seconds: list[float]
    """CPU training time by seed."""
    optima: list[list[float | None]]
    """Optimal values by seed and metric, if each seed has its own environment."""
    learners: list[Learner[Any]]
    """The learners of the retained seeds."""
    unconverged: list[bool]
    """By seed: whether the learner is a planner that had not converged at the last evaluation
    point.
    """


@dataclass
class TrialBatch:
    """A job for one worker."""

    experiment: SharedPayload[Experiment]
    seeds: range
    config_indices: Sequence[int]
    retained_seeds: range
    """The seeds whose learners are returned."""
    batch_sizers: dict[int, BatchSizer] = field(default_factory=dict)
    """By configuration index.

    Shared between jobs, so that each does not restart at the smallest batch size.
    """
    training_seconds: float = 0.0
    """Accumulated training time, excluding the estimated kernel call overhead."""

    def run(self) -> Generator[None, None, list[TrialResults]]:
        """Run all trials and return their results, yielding between training batches."""
        experiment, seeds, results = self.experiment.contents, self.seeds, []
        has_environment_per_seed = (
            experiment.environment.resolve_for_seed(seeds[0]) is not experiment.environment
        )
        for seed_group in (
            [range(seed, seed + 1) for seed in seeds] if has_environment_per_seed else [seeds]
        ):
            environment, optima = (
                experiment.environment.resolve_for_seed(seed_group[0]),
                dict[Any, list[float | None]](),
            )
            for config_index in self.config_indices:
                config = experiment.run_configs[config_index]
                group = AgentGroup(experiment, config, environment, seed_group)
                group.batch_sizer = self.batch_sizers.setdefault(config_index, group.batch_sizer)
                yield from group.run(self)
                trials = group.collect_results(config_index, self.retained_seeds)
                if has_environment_per_seed:
                    if (conditions := get_optimum_cache_key(config)) not in optima:
                        optima[conditions] = compute_optimal_metrics(experiment, group.agents[0])
                    trials.optima = [optima[conditions]]
                results.append(trials)
        return results


def get_optimum_cache_key(config: RunConfig) -> tuple[Any, ...]:
    """Return the settings of `config` that its optimal metric values depend on."""
    return tuple(config.settings.get(name) for name in ("gamma", "start", "step_limit"))


def compute_optimal_metrics(experiment: Experiment, agent: Agent) -> list[float | None]:
    return [
        compute_optimal_metric(name, agent, experiment.unit) for name in experiment.metric_labels
    ]


class AgentGroup:
    """The agents of one configuration in one environment, trained together from one evaluation
    point to the next.
    """

    def __init__(
        self, experiment: Experiment, config: RunConfig, environment: Environment, seeds: range
    ):
        self.experiment, self.seeds = experiment, seeds
        self.agents = [experiment.create_agent(config, seed, environment) for seed in seeds]
        self.records = np.zeros((len(seeds), len(experiment.evaluation_points) + 1), METRICS_DTYPE)
        self.next_point_indices = np.zeros((len(seeds), 1), np.int64)
        self.batch_sizer, self.seconds = BatchSizer(), 0.0
        self.evaluation_cache: dict[bytes, EvaluationSummary] = {}
        self.group_runners: dict[range, GroupRunner] = {}
        """By range of agent indices."""
        first_learner = self.agents[0].learner
        self.unit = "steps" if first_learner.is_planner else experiment.unit
        # A scheduled change keeps these learner objects.
        self.table_learners = [
            learner for agent in self.agents if (learner := get_recordable_learner(agent))
        ]
        self.uses_recorder = bool(self.table_learners) and [*experiment.metric_labels] != ["score"]

    def warm_up(self) -> None:
        """Compile the training kernels."""
        self._train_agents(0, 0, self._partition_agents()[0])

    def run(self, batch: TrialBatch) -> Iterator[None]:
        experiment, change = self.experiment, self.experiment.change
        point_indices = {
            count: index for index, count in enumerate(experiment.evaluation_points.tolist())
        }
        if self.uses_recorder and 0 in point_indices:
            for agent_index in range(len(self.agents)):
                self._create_recorder(agent_index).record_point()
        if self.uses_recorder and "score" not in experiment.metric_labels:
            point_indices = {max(point_indices): -1}
        for target_count in sorted({*point_indices, *([change.at] if change else [])}):
            for agent_indices in self._partition_agents():
                yield from self._train_until(target_count, agent_indices, batch)
            if point_indices.get(target_count, -1) >= 0:
                for agent_index in range(len(self.agents)):
                    self._record_metrics(agent_index, point_indices[target_count])
                    yield
            if change and target_count == change.at:
                self.agents = [experiment.apply_change(agent) for agent in self.agents]
                self.evaluation_cache.clear()
                self.group_runners.clear()
                vars(self).pop("reference", None)

    def collect_results(self, config_index: int, retained_seeds: range) -> TrialResults:
        experiment, records, agents = self.experiment, self.records[:, :-1], self.agents
        curves = [
            METRICS[name].compute_curves(records, experiment.unit)
            for name in experiment.metric_labels
        ]
        if not np.isfinite(curves).all():
            label = experiment.run_configs[config_index].label
            raise TuirlError(f"{label} diverged: the values are no longer finite")
        is_exact = not experiment.swept_setting and agents[0].evaluator.is_exact
        solved = [is_exact and bool(self._evaluate_agent(agent).solved) for agent in agents]
        seconds = [self.seconds / len(agents)] * len(agents)
        learners = [agent.learner for agent in agents if agent.seed in retained_seeds]
        clipped = records["clipped"] > 0
        unconverged = [
            agent.learner.is_planner and not agent.learner.has_converged for agent in agents
        ]
        return TrialResults(
            config_index,
            self.seeds,
            np.array(curves),
            clipped,
            solved,
            seconds,
            [],
            learners,
            unconverged,
        )

    @cached_property
    def reference(self) -> ReferenceSolution:
        agent, metrics = self.agents[0], self.experiment.metric_labels
        needs_solution = "error" in metrics or "optimal" in metrics
        solution = agent.evaluator.solution if needs_solution else None
        if (
            solution
            and not np.isfinite(
                solution.values[agent.learner.environment.mdp.decision_state_mask]
            ).all()
        ):
            raise UsageError(
                f"{agent.world.name} has unbounded values, so no solution to measure against"
            )
        return ReferenceSolution.from_solution(
            agent.learner.environment.mdp, solution, include_error="error" in metrics
        )

    @cached_property
    def _padded_evaluation_points(self) -> Floats:
        return np.append(self.experiment.evaluation_points, np.inf)

    def _create_recorder(self, agent_index: int) -> MetricsRecorder:
        learner = self.table_learners[agent_index]
        recorder_state = (
            self.records[agent_index],
            self._padded_evaluation_points,
            self.next_point_indices[agent_index],
            self.unit == "episodes",
        )
        return MetricsRecorder(
            learner.create_update_rule(), learner.q, self.reference, *recorder_state
        )

    def _partition_agents(self) -> list[range]:
        """Return the ranges of agents to train interleaved.

        Runs that are limited by episodes train sequentially.
        """
        agent_indices = range(len(self.agents))
        can_interleave = self.unit == "steps" and not (
            self.uses_recorder or self.agents[0].learner.is_planner
        )
        return (
            [agent_indices]
            if can_interleave
            else [agent_indices[index : index + 1] for index in agent_indices]
        )

    def _train_until(
        self, target_count: int, agent_indices: range, batch: TrialBatch
    ) -> Iterator[None]:
        learner = self.agents[agent_indices[0]].learner

        def get_limits() -> BatchLimits | None:
            remaining_count = target_count - getattr(learner, self.unit)
            if remaining_count <= 0:
                return None
            if learner.is_planner:
                return None if learner.has_converged else BatchLimits(1, NO_LIMIT)
            if self.unit == "steps":
                return BatchLimits(remaining_count, NO_LIMIT)
            return BatchLimits(NO_LIMIT, remaining_count)

        def run_batch(max_steps: int, max_episodes: int) -> None:
            start_time = time.thread_time()
            self._train_agents(max_steps, max_episodes, agent_indices)
            elapsed_seconds = time.thread_time() - start_time
            self.seconds += elapsed_seconds
            call_seconds = RECORDER_CALL_SECONDS if self.uses_recorder else KERNEL_CALL_SECONDS
            batch.training_seconds += max(0.0, elapsed_seconds - call_seconds * len(agent_indices))

        return iterate_batches(learner, get_limits, run_batch, self.batch_sizer)

    def _train_agents(self, max_steps: int, max_episodes: int, agent_indices: range) -> None:
        if not self.uses_recorder:
            if agent_indices not in self.group_runners:
                learners = [self.agents[index].learner for index in agent_indices]
                self.group_runners[agent_indices] = type(learners[0]).create_group_runner(learners)
            self.group_runners[agent_indices](max_steps, max_episodes)
            return
        for agent_index in agent_indices:
            learner = self.table_learners[agent_index]
            learner.run_with_rule(self._create_recorder(agent_index), max_steps, max_episodes)

    def _record_metrics(self, agent_index: int, point_index: int) -> None:
        """Record the metrics at `point_index` that `MetricsRecorder` does not."""
        agent, metrics = self.agents[agent_index], self.experiment.metric_labels
        learner, record = agent.learner, self.records[agent_index, point_index]
        if "score" in metrics:
            summary = self._get_cached_summary(agent)
            record["score"], record["clipped"] = (
                (summary.score, summary.clipped) if summary else agent.evaluator.compute_score()
            )
        if self.uses_recorder or [*metrics] == ["score"]:
            return
        record["steps"], record["episodes"] = learner.steps, learner.episodes
        record["earned"] = learner.total_reward[0]
        if "error" in metrics:
            record["error"] = compute_value_error(compiled=True)(self.reference, agent.q)
        for name, value in learner.get_metrics().items():
            record[name] = value

    def _evaluate_agent(self, agent: Agent) -> EvaluationSummary:
        return self._get_cached_summary(agent) or agent.evaluator.compute_summary()

    def _get_cached_summary(self, agent: Agent) -> EvaluationSummary | None:
        """Return the summary of `agent`, computed once per cache key, or None if it has no key."""
        evaluator = agent.evaluator
        if (cache_key := evaluator.get_cache_key()) is None:
            return None
        if cache_key not in self.evaluation_cache:
            self.evaluation_cache[cache_key] = evaluator.compute_summary()
        return self.evaluation_cache[cache_key]
