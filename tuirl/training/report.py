"""Plain-text reports on an agent and its latest training run, for the CLI and the screens."""

from collections.abc import Mapping
from itertools import zip_longest
from textwrap import wrap

from tuirl import registry
from tuirl.agents.budget import Budget
from tuirl.agents.history import CurvePoint, RunLog, find_solved_since
from tuirl.agents.serialization.header import SaveHeader
from tuirl.evaluation.base import EvaluationSummary, compare_evaluations
from tuirl.evaluation.refutations import format_refutation_report
from tuirl.formatting import (
    format_count,
    format_duration,
    format_quantity,
    format_short_quantity,
    format_short_return,
    format_timestamp,
)
from tuirl.learners.base import LEARNING_LABELS, PLANNING_LABELS, TrainingLabels
from tuirl.plotting.terminal import render_learning_curve
from tuirl.repository.repository import AgentEntry

MIN_STACKED_CHART_HEIGHT = 6
FIELDS_WIDTH = 42
"""Width of the fields when fewer than `MIN_STACKED_CHART_HEIGHT` lines remain and the chart goes
beside them.
"""


def list_trained_entries(entries: list[AgentEntry]) -> list[AgentEntry]:
    """Return the `entries` that have a training run, most recent first."""
    return sorted(
        (entry for entry in entries if entry.header.run), key=lambda entry: -entry.trained_at
    )


def get_run_status(entry: AgentEntry) -> str:
    """Return the status of the latest run of `entry`: live, finished or interrupted."""
    run = entry.header.run
    return "live" if entry.is_training else "finished" if run and run.finished else "interrupted"


def format_training_totals(
    header: SaveHeader, seconds: float, step_count: int, episode_count: int
) -> str:
    if (labels := _get_training_labels(header)) != LEARNING_LABELS:
        return (
            f"{format_quantity(step_count, labels.step_unit)} of "
            f"{labels.present_participle} in {format_duration(seconds)}"
        )
    return (
        f"{format_short_quantity(episode_count, 'episode')} and "
        f"{format_short_quantity(step_count, 'step')} in {format_duration(seconds)}"
    )


def format_progress(run: RunLog) -> list[str]:
    """Return the progress, step rate and estimated remaining time of `run` as display strings."""
    rate = f"{format_count(run.steps / run.seconds if run.seconds else 0)} steps/s"
    if not (fraction := run.progress_fraction):
        return [format_duration(run.seconds), rate]
    return [
        f"{int(100 * fraction)}%",
        rate,
        f"{format_duration(run.seconds * (1 - fraction) / fraction)} left",
    ]


def describe_strength_change(header: SaveHeader) -> str:
    """Return one sentence on the latest run's effect. A change within the noise is not a gain."""
    run = header.run
    if not (run and run.before and run.after):
        return "Its strength was not measured at the end of this run."
    before, after = run.before, run.after
    sign = compare_evaluations(before, after)
    if not sign and run.checkpoint_report:  # A match detects gains that a rating's margin hides.
        return run.checkpoint_report[-1]
    if before.summary == after.summary:
        return f"No change was measured: {after.summary}."
    verb = "rose" if sign == 1 else "fell"
    if sign and header.metric_name == "rating":
        return f"Its rating {verb} from {before.score:.0f} to {after.score:.0f}."
    is_clipped = before.clipped or after.clipped
    if sign and header.metric_name == "return" and after.best is not None and not is_clipped:
        old, new, best = map(format_short_return, (before.score, after.score, after.best))
        return f"Its return {verb} from {old} to {new}; the optimum is {best}."
    if after.solved is None and sign == 0:
        return f"No change was measured beyond the margin of error: {after.summary}."
    # The text after a semicolon is secondary, such as the optimal score.
    old, new = (evaluation.summary.partition(";")[0] for evaluation in (before, after))
    old, new = (before.summary, after.summary) if old == new else (old, new)
    return f"It went from “{old}” to “{new}”."


def describe_stop_reason(run: RunLog) -> str:
    """Return one sentence on why `run` ended."""
    if run.stall_reason:
        return _capitalize_first_letter(run.stall_reason)
    if run.budget == Budget():
        return "It trained until it was stopped."
    if not run.finished:
        return "Its training was interrupted."
    if run.after and run.after.solved and 0 not in run.remaining_budget.limits:
        return "It stopped because it is solved."
    return "It stopped at the end of its training budget."


def format_run_report(
    header: SaveHeader,
    history: list[CurvePoint],
    width: int,
    height: int,
    game_labels: Mapping[int, str] | None = None,
) -> list[str]:
    """Return the report on the latest run in `header`: what changed, then `format_run_details`."""
    if (run := header.run) is None:
        return []
    sentences = [
        *format_refutation_report(run.reviewed_wins, max_refutations=3, game_labels=game_labels),
        describe_strength_change(header),
        describe_stop_reason(run),
    ]
    sentences = [text for text in sentences if text not in run.checkpoint_report]  # In the details.
    lines = [*_wrap_lines(sentences, width), ""]
    return lines + format_run_details(header, history, width, height - len(lines))


def format_run_details(
    header: SaveHeader, history: list[CurvePoint], width: int, height: int
) -> list[str]:
    """Return the figures of the latest run in `header`. The chart fills the remaining `height`."""
    if (run := header.run) is None:
        return []
    outcome = "stalled" if run.stall_reason else "finished" if run.finished else "interrupted"
    rate_text = (
        f" ({format_progress(run)[1]})" if _get_training_labels(header) == LEARNING_LABELS else ""
    )
    # Exclude points from interactive training after the run.
    curve = (
        []
        if run.last_step is None
        else [point for point in history if point.steps <= run.last_step]
    )
    fields = {
        "Run": f"{run.budget}; {outcome} {format_timestamp(run.updated_at)}",
        "Trained": format_training_totals(header, run.seconds, run.steps, run.episodes) + rate_text,
        "Before": run.before.summary if run.before else "not judged yet",
        "After": _format_evaluation(run.after, curve, run.last_step or 0),
    }
    notes = _wrap_lines(run.checkpoint_report, width)
    notes = ["", *notes] if notes else []
    return _lay_out_report(fields, header, run.after, curve, width, height - len(notes)) + notes


def format_agent_details(
    header: SaveHeader, history: list[CurvePoint], games_summary: str, width: int, height: int
) -> list[str]:
    """Return the agent's detail lines.

    `games_summary` describes the user's results against it, and may be empty.
    """
    fields = {
        "Learner": header.learner + ("" if header.seed is None else f", seed {header.seed}"),
        "World": header.world,
        "Lifetime": format_training_totals(header, header.seconds, header.steps, header.episodes),
        "Your games": games_summary or "none yet",
        "Strength": _format_evaluation(header.evaluation, history, header.steps),
    }
    return _lay_out_report(fields, header, header.evaluation, history, width, height)


def _get_training_labels(header: SaveHeader) -> TrainingLabels:
    entry = registry.LEARNERS.get(header.learner)
    return PLANNING_LABELS if entry and entry.load_class().is_planner else LEARNING_LABELS


def _wrap_lines(lines: list[str], width: int) -> list[str]:
    return [part for line in lines for part in wrap(line, max(1, width))]


def _capitalize_first_letter(clause: str) -> str:
    return clause[:1].upper() + clause[1:]


def _format_evaluation(
    evaluation: EvaluationSummary | None, history: list[CurvePoint], step_count: int
) -> str:
    if not (evaluation and history):
        return "not judged yet; `tuirl eval` does that"
    return evaluation.summary + f" (at {format_count(history[-1].steps)} steps)" * (
        history[-1].steps < step_count
    )


def _lay_out_report(
    fields: dict[str, str],
    header: SaveHeader,
    evaluation: EvaluationSummary | None,
    history: list[CurvePoint],
    width: int,
    height: int,
) -> list[str]:
    if evaluation and evaluation.solved is not None:
        solved_point = find_solved_since(history)
        fields["Solved"] = (
            "after "
            + format_training_totals(
                header, solved_point.seconds, solved_point.steps, solved_point.episodes
            )
            if solved_point
            else "not yet"
        )
    margin = max(map(len, fields)) + 2
    lines = [f"{label:<{margin}}{value}" for label, value in fields.items()]
    score_margin = evaluation.margin if evaluation else None
    optimal_score, title = (
        evaluation.best if evaluation else None,
        f"Learning curve: {header.metric_name}",
    )
    if (available_height := height - len(lines) - 2) >= MIN_STACKED_CHART_HEIGHT:
        curve = render_learning_curve(history, optimal_score, width, available_height, score_margin)
        return [*lines, "", title, *curve] if curve else lines
    lines = [
        part for line in lines for part in wrap(line, FIELDS_WIDTH, subsequent_indent=" " * margin)
    ]
    curve = render_learning_curve(
        history, optimal_score, width - FIELDS_WIDTH - 1, height - 1, score_margin
    )
    line_pairs = zip_longest(lines, [title, *curve] if curve else [], fillvalue="")
    return [f"{left:<{FIELDS_WIDTH}} {right}" for left, right in line_pairs]
