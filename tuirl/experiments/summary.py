"""Format the results of a comparison as a table, CSV or JSON."""

from typing import Any

import numpy as np

from tuirl.agents.specs import format_assignments
from tuirl.array_types import Bools
from tuirl.experiments.metrics import METRICS
from tuirl.experiments.results import ExperimentResults, Result
from tuirl.experiments.run_configs import CONDITION_SETTINGS, find_differing_settings
from tuirl.formatting import format_quantity, format_short_quantity, format_significant
from tuirl.interchange.export import format_csv
from tuirl.plotting.plot import SERIES_LETTERS
from tuirl.settings import Settings, filter_displayed_settings

Table = tuple[tuple[str, ...], list[tuple[str, ...]]]
"""The column headers and the rows."""


def format_title(comparison: ExperimentResults) -> str:
    length = format_short_quantity(
        int(comparison.experiment.evaluation_points[-1]), comparison.unit.removesuffix("s")
    )
    is_stochastic = any(
        map(comparison.is_stochastic, range(len(comparison.experiment.run_configs)))
    )
    return (
        f"{format_quantity(comparison.finished_seed_count, 'seed')} of {length}"
        if is_stochastic
        else length
    )


def build_table(comparison: ExperimentResults, measure: str | None = None) -> Table:
    """Return a table with one row per curve, omitting empty columns. ± is the standard deviation
    across seeds.
    """
    if (measure or comparison.experiment.primary_metric) == "iterations":
        headers, rows = _tabulate_iterations(comparison)
    else:
        headers, rows = (
            _tabulate_sweep if comparison.experiment.swept_setting else _tabulate_runs
        )(comparison, measure)
    lettered_rows = [(letter, *row) for letter, row in zip(SERIES_LETTERS, rows, strict=False)]
    columns = [
        column for column in zip(("", *headers), *lettered_rows, strict=True) if any(column[1:])
    ]
    visible_headers, *visible_rows = zip(*columns, strict=True)
    return visible_headers, visible_rows


def _tabulate_iterations(comparison: ExperimentResults) -> Table:
    """Return each planner's final iteration count. A parameter sweep has one column per value."""
    experiment, results = comparison.experiment, comparison.results("iterations")
    differing_settings = [
        " ".join(format_assignments(settings))
        for settings in find_differing_settings(experiment.run_configs)
    ]
    counts = [
        "≥ " * result.is_unconverged + format_significant(result.mean[-1], 4) for result in results
    ]
    if not experiment.swept_setting:
        return ("learner", "iterations", "solved", "time", "differs in"), [
            (row[0], count, *row[-3:])
            for row, count in zip(_tabulate_runs(comparison, "iterations")[1], counts, strict=True)
        ]
    plot = comparison.create_plot("iterations")
    starts = range(0, len(results), len(plot.x))
    return ("learner", *(f"{plot.x_label}={value:g}" for value in plot.x), "differs in"), [
        (series.label, *counts[start : start + len(plot.x)], differing_settings[start])
        for series, start in zip(plot.series, starts, strict=True)
    ]


def _tabulate_runs(comparison: ExperimentResults, measure: str | None) -> Table:
    differing_settings = find_differing_settings(comparison.experiment.run_configs)
    return ("learner", "at the end", "on average", "optimum", "solved", "time", "differs in"), [
        (
            result.label + " (planned)" * result.is_planner,
            _format_final_value(result),
            _format_mean(result.mean.mean(), result, result.clipped),
            "" if result.optimum is None else format_significant(result.optimum, 4),
            "" if result.solved is None else f"{result.solved}/{len(result.curves)}",
            f"{format_significant(1000 * result.seconds, 2)} ms",
            " ".join(format_assignments(settings)),
        )
        for result, settings in zip(comparison.results(measure), differing_settings, strict=True)
    ]


def _format_final_value(result: Result) -> str:
    mean = _format_mean(result.mean[-1], result, result.clipped[:, -1])
    if clipped_count := int(result.clipped[:, -1].sum()):
        return (
            f"{mean} (in {format_quantity(clipped_count, 'seed')})"
            if result.optimum is None
            else mean
        )
    return mean + f" ± {format_significant(result.standard_deviation[-1], 2)}" * (
        len(result.curves) > 1
    )


def _format_mean(mean: float, result: Result, clipped_mask: Bools) -> str:
    """Format `mean`, as an upper bound or "unbounded" if it includes a clipped score."""
    if not clipped_mask.any():
        return format_significant(mean, 4)
    return "unbounded" if result.optimum is None else f"≤ {format_significant(mean, 4)}"


def _tabulate_sweep(comparison: ExperimentResults, measure: str | None) -> Table:
    plot, configs = comparison.create_plot(measure), comparison.experiment.run_configs
    definition = METRICS[measure or comparison.experiment.primary_metric]
    is_higher_better = definition.is_higher_better
    rows: list[tuple[str, ...]] = []
    for series, differing_settings in zip(
        plot.series, find_differing_settings(configs)[:: len(plot.x)], strict=True
    ):
        best_index = (np.argmax if is_higher_better else np.argmin)(series.values)
        result = comparison.results(measure)[len(rows) * len(plot.x) + best_index]
        cells = (
            f"{plot.x[best_index]:g}",
            _format_mean(series.values[best_index], result, result.clipped[:, 1:]),
        )
        rows.append((series.label, *cells, " ".join(format_assignments(differing_settings))))
    statistic = "at the end" if definition.is_counter else "on average"
    return ("learner", f"best {plot.x_label}", f"{statistic}, there", "differs in"), rows


def format_common_conditions(comparison: ExperimentResults) -> str:
    """Return the exploration and start settings that are equal in all configurations, as text."""
    configs, common_settings = comparison.experiment.run_configs, Settings()
    for name in filter_displayed_settings(configs[0].settings, configs[0].entry.settings):
        values = {config.settings[name] for config in configs if name in config.settings}
        if name in CONDITION_SETTINGS or (name == "epsilon_half_life" and all(values)):
            common_settings |= {name: values.pop()} if len(values) == 1 else {}
    return " ".join(format_assignments(common_settings))


def to_json_dict(comparison: ExperimentResults) -> dict[str, Any]:
    experiment, change = comparison.experiment, comparison.experiment.change
    results_by_metric = {name: comparison.results(name) for name in experiment.metric_labels}
    environment_change = {"world": change.environment.name} if change and change.environment else {}
    return {
        "world": experiment.environment.name,
        "measure": experiment.primary_metric,
        "seeds": comparison.finished_seed_count,
        "first_seed": experiment.seeds[0],
        "then": change.settings | environment_change if change else {},
        "then_at": change and change.at,
        "across": experiment.swept_setting,
        "seconds": comparison.seconds,
        "unit": comparison.experiment.unit,
        "at": experiment.evaluation_points.tolist(),
        "learners": [
            {
                "label": result.label,
                "learner": result.config.entry.name,
                "planned": result.is_planner,
                "settings": result.first_agent.settings if change else result.config.settings,
                **_serialize_curve(result),
                "solved": result.solved,
                "converged": not result.is_unconverged if result.is_planner else None,
                "seconds": result.seconds,
                "also": {
                    name: _serialize_curve(results[config_index])
                    for name, results in results_by_metric.items()
                    if name != experiment.primary_metric
                },
            }
            for config_index, result in enumerate(comparison.results())
        ],
    }


def _serialize_curve(result: Result) -> dict[str, Any]:
    return {
        "optimum": result.optimum,
        "mean": result.mean.tolist(),
        "sd": result.standard_deviation.tolist(),
        "clipped": result.clipped.sum(axis=0).tolist(),
        "final": result.curves[:, -1].tolist(),
    }


def format_comparison_csv(comparison: ExperimentResults) -> str:
    """Return CSV with one row per configuration, seed and evaluation point, and one column per
    metric.
    """
    experiment, evaluation_points = (
        comparison.experiment,
        comparison.experiment.evaluation_points.tolist(),
    )
    rows = (
        (results[0].label, seed, *point)
        for results in zip(*map(comparison.results, experiment.metric_labels), strict=True)
        for seed, *curves in zip(
            experiment.seeds, *(result.curves for result in results), strict=False
        )
        for point in zip(evaluation_points, *(curve.tolist() for curve in curves), strict=True)
    )
    return format_csv(("learner", "seed", experiment.unit, *experiment.metric_labels), rows)
