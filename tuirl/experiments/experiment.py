"""The definition of an experiment: environment, run configurations, seeds, length and metrics."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tuirl.agents.agent import Agent
from tuirl.agents.specs import format_assignments
from tuirl.array_types import Ints
from tuirl.environments.base import Environment, open_environment
from tuirl.errors import UsageError, create_unknown_name_error
from tuirl.experiments.metrics import METRICS, format_metric_label, validate_metric_support
from tuirl.experiments.run_configs import (
    RunConfig,
    create_run_configs,
    filter_supported_settings,
    validate_setting_names,
)
from tuirl.formatting import parse_count
from tuirl.settings import Settings

MAX_SEEDS, MAX_POINTS, MAX_MEASUREMENTS = 100_000, 1000, 50_000_000
DEFAULT_POINT_COUNT = 40

CountArgument = int | str | None


@dataclass(frozen=True)
class ScheduledChange:
    at: int
    settings: Settings
    """Applied to each configuration that declares them."""
    environment: Environment | None

    def __str__(self) -> str:
        return " ".join(
            [
                *([self.environment.name] if self.environment else []),
                *format_assignments(self.settings),
            ]
        )


@dataclass(frozen=True, eq=False)
class Experiment:
    """Each configuration runs once per seed.

    `design_experiment` creates and validates an instance.
    """

    environment: Environment
    run_configs: Sequence[RunConfig]
    seeds: range
    unit: str
    evaluation_points: Ints
    """The counts of `unit` at which the metrics are recorded."""
    metric_labels: Mapping[str, str]
    """Labels by metric name. Tables show the first metric."""
    change: ScheduledChange | None
    swept_setting: str | None
    """The setting of a parameter sweep."""
    extension_point_count: int | None = None
    """If set, the run is extended until every planner converges, with at most this many evaluation
    points.
    """

    @property
    def primary_metric(self) -> str:
        return next(iter(self.metric_labels))

    def extend_to(self, length: int) -> Experiment:
        """Return a copy whose last evaluation point is `length`."""
        assert self.extension_point_count
        evaluation_points = _compute_evaluation_points(length, self.extension_point_count)[1:]
        return replace(self, evaluation_points=np.array(evaluation_points))

    def create_agent(
        self, config: RunConfig, seed: int, environment: Environment | None = None
    ) -> Agent:
        environment = environment or self.environment.resolve_for_seed(seed)
        return Agent(environment, config.entry, dict(config.settings), seed)

    def apply_change(self, agent: Agent) -> Agent:
        """Apply `change` to `agent` and return the resulting agent.

        A `StepLearner` keeps all its state when the environment is replaced; other learners are
        copied.
        """
        if not self.change:
            return agent
        agent.configure(**filter_supported_settings(agent.entry, self.change.settings))
        if environment := self.change.environment:
            if not agent.learner.try_replace_environment(environment):
                return agent.copy(environment)
            agent.world = environment
            vars(agent).pop("evaluator", None)
        return agent


def design_experiment(
    world: Any,
    learners: Any = (),
    *,
    seeds: CountArgument = 20,
    seed: CountArgument = 0,
    steps: CountArgument = None,
    episodes: CountArgument = None,
    measure: str | Sequence[str] = "score",
    points: CountArgument = None,
    vary: Mapping[str, Any] | None = None,
    across: Mapping[str, Any] | None = None,
    then: Mapping[str, Any] | None = None,
    at: CountArgument = None,
    settings: Mapping[str, Any] | None = None,
) -> Experiment:
    """Return a validated `Experiment` for the options of `tuirl compare`.

    Without `steps` or `episodes`, the length is estimated from the environment.
    """
    world, first_seed = (
        open_environment(world),
        _parse_bounded_count("the first seed", seed or 0, 0, 10**18),
    )
    seed_range = range(first_seed, first_seed + _parse_bounded_count("seeds", seeds, 1, MAX_SEEDS))
    metric_names = [*dict.fromkeys(map(str, _to_sequence(measure)))]
    for name in metric_names or [""]:
        if name not in METRICS:
            raise create_unknown_name_error("measure", name, METRICS)
    if steps is not None and episodes is not None:
        raise UsageError("give a number of steps or of episodes, not both")
    if steps is not None and "length" in metric_names:
        raise UsageError("length is measured by the episode; give episodes, not steps")

    varied_settings, swept_settings = (
        {key: _to_sequence(value) for key, value in _normalize_setting_names(option).items()}
        for option in (vary, across)
    )
    learner_list = learners if isinstance(learners, list | tuple) else [learners]
    configs = create_run_configs(
        world.resolve_for_seed(first_seed),
        learner_list,
        _normalize_setting_names(settings),
        varied_settings,
        swept_settings,
    )
    distinct_configs = {config.entry.name: config for config in configs}.values()
    untrained_agents = [
        Agent(world.resolve_for_seed(first_seed), config.entry, dict(config.settings), first_seed)
        for config in distinct_configs
    ]
    for untrained_agent in untrained_agents:
        for name in metric_names:
            validate_metric_support(name, untrained_agent)

    has_rate_metric = any(METRICS[name].denominator_field for name in metric_names)
    unit = "episodes" if episodes is not None or (has_rate_metric and steps is None) else "steps"
    requested_length = episodes if unit == "episodes" else steps
    length = (
        _estimate_run_length(untrained_agents, unit)
        if requested_length is None
        else _parse_bounded_count(unit, requested_length, 1, 10**15)
    )
    has_planner_metric = any(METRICS[name].requirement == "planner" for name in metric_names)
    default_point_count = MAX_POINTS if has_planner_metric else DEFAULT_POINT_COUNT
    point_count = (
        default_point_count
        if points is None
        else _parse_bounded_count("points", points, 2, MAX_POINTS)
    )
    if "score" in metric_names:
        point_count = min(point_count, untrained_agents[0].evaluator.max_curve_points)
    includes_zero = not (has_rate_metric or has_planner_metric)
    evaluation_points = _compute_evaluation_points(length, point_count)[not includes_zero :]
    if (
        measurement_count := len(seed_range)
        * len(configs)
        * len(evaluation_points)
        * len(metric_names)
    ) > MAX_MEASUREMENTS:
        raise UsageError(
            f"that is {measurement_count:,} measurements, and the limit is {MAX_MEASUREMENTS:,}"
        )

    labels = {name: format_metric_label(name, untrained_agents[0], unit) for name in metric_names}
    change = _create_change(world, _normalize_setting_names(then), at, length, configs)
    extension_point_count = point_count if has_planner_metric and requested_length is None else None
    experiment = Experiment(
        world,
        configs,
        seed_range,
        unit,
        np.array(evaluation_points),
        labels,
        change,
        next(iter(swept_settings), None),
        extension_point_count,
    )
    for untrained_agent in untrained_agents:
        experiment.apply_change(untrained_agent)
    return experiment


def _compute_evaluation_points(length: int, point_count: int) -> list[int]:
    """Return 0 and up to `point_count` evenly spaced counts, of which the last is `length`."""
    return sorted({length * point // point_count for point in range(point_count + 1)})


def _create_change(
    environment: Environment,
    then: Settings,
    at: CountArgument,
    length: int,
    configs: Sequence[RunConfig],
) -> ScheduledChange | None:
    if not then:
        if at is not None:
            raise UsageError("`at` sets when `then` takes effect, but `then` is not given")
        return None
    environment_specs = [then.pop(name) for name in ("world", "maze") if name in then]
    validate_setting_names(then, [config.entry for config in configs])
    new_environment = open_environment(environment_specs[0]) if environment_specs else None
    if new_environment and not environment.has_same_layout(new_environment):
        raise UsageError(
            f"{new_environment.name} cannot follow {environment.name}: it must be of the same size"
        )
    return ScheduledChange(
        length // 2 if at is None else _parse_bounded_count("at", at, 0, length - 1),
        then,
        new_environment,
    )


def _estimate_run_length(agents: Sequence[Agent], unit: str) -> int:
    """Return a count of `unit` in which `agents` approximately converge."""
    if not all(agent.learner.is_planner for agent in agents):
        return _round_to_one_digit(agents[0].world.estimate_training_length(unit))
    mdp, gamma = agents[0].learner.environment.mdp, max(agent.settings["gamma"] for agent in agents)
    # Without terminal states, only discounting reduces the error.
    decay_sweep_count = 0 if mdp.terminated.any() or gamma == 1 else min(10_000, 25 / (1 - gamma))
    state_count = int(mdp.decision_state_mask.sum())
    return _round_to_one_digit(max(15 * state_count**0.5, decay_sweep_count))


def _round_to_one_digit(number: float) -> int:
    return int(float(f"{number:.1g}"))


def _parse_bounded_count(name: str, value: Any, minimum: int, maximum: int) -> int:
    number = parse_count(value) if isinstance(value, str) else value
    if (
        not (isinstance(number, int | float | np.integer) and minimum <= number <= maximum)
        or number % 1
    ):
        raise UsageError(f"{name} must be from {minimum} to {maximum:,}, not {value!r}")
    return int(number)


def _normalize_setting_names(settings: Mapping[str, Any] | None) -> Settings:
    if not isinstance(settings, Mapping | None):
        raise UsageError(f'give settings as a dict, such as {{"alpha": ...}}, not {settings!r}')
    return {str(name).replace("-", "_"): value for name, value in (settings or {}).items()}


def _to_sequence(value: Any) -> Sequence[Any]:
    """Return `value` as a sequence, splitting a string at commas and wrapping a scalar."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return (
        value if isinstance(value, range) else [*value] if isinstance(value, Iterable) else [value]
    )
