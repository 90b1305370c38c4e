"""`tuirl compare`."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from tuirl.cli.monitor import ProgressLine
from tuirl.cli.options import (
    add_headless_options,
    add_setting_options,
    create_parser_callback,
    get_setting_overrides,
    load_environment,
)
from tuirl.cli.output import format_table, get_output_width, print_diagnostic, print_result
from tuirl.errors import TuirlError
from tuirl.formatting import format_quantity, parse_count
lazy from tuirl import plotting
lazy from tuirl.agents.specs import parse_assignments
lazy from tuirl.environments.finite.mdp import require_mdp
lazy from tuirl.experiments import summary
lazy from tuirl.experiments.compare import OUTPUT_FORMATS, Comparison
lazy from tuirl.experiments.experiment import design_experiment
lazy from tuirl.interchange.export import validate_export_path
lazy from tuirl.plotting import terminal
lazy from tuirl.training.signals import handle_stop_signals

CHART_HEIGHT = 16
COUNT_OPTION_KWARGS: dict[str, Any] = {
    "metavar": "N",
    "callback": create_parser_callback(parse_count),
}


@click.command("compare")
@click.argument("world")
@click.option(
    "--learners",
    "--learner",
    multiple=True,
    metavar="A,B",
    help="Learners or .py files, each with any settings of its own, as in sarsa:alpha=0.5.",
)
@click.option(
    "--vary", multiple=True, metavar="NAME=X,Y", help="Run each learner with each of these values."
)
@click.option(
    "--across", metavar="NAME=X,Y", help="Plot the average of a run against this setting's values."
)
@click.option("--seeds", default="20", help="Runs of each (default: 20).", **COUNT_OPTION_KWARGS)
@click.option(
    "--seed", default="0", help="The first of the seeds (default: 0).", **COUNT_OPTION_KWARGS
)
@click.option(
    "--steps", help="The length of a run (default: to suit the world).", **COUNT_OPTION_KWARGS
)
@click.option(
    "--episodes", help="The length of a run, in episodes or games.", **COUNT_OPTION_KWARGS
)
@click.option(
    "--measure",
    default="score",
    metavar="M,N",
    help="score (of the greedy policy; default), earned, length, cumulative, optimal or error; "
    "for planners also residual, policy-changes and iterations.",
)
@click.option("--points", help="Measurements in a run (default: 40).", **COUNT_OPTION_KWARGS)
@click.option(
    "--then", multiple=True, metavar="NAME=X", help="Change a setting, or world=MAZE, in mid-run."
)
@click.option(
    "--at", help="When --then makes its change (default: halfway).", **COUNT_OPTION_KWARGS
)
@click.option(
    "--policy", is_flag=True, help="Show what the first seed learned, in place of curves."
)
@click.option("--threads", help="Cores to use (default: all).", **COUNT_OPTION_KWARGS)
@click.option(
    "--out", type=Path, metavar="FILE", help="Also write .csv, .json, .png, .svg or .pdf."
)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@add_setting_options
@add_headless_options
def compare_learners(
    world: str, out: Path | None, force: bool, policy: bool, **options: Any
) -> None:
    """Run learners or settings against each other over many seeds.

    Nothing is saved, and the same command gives the same numbers. A setting applies to every
    learner that has it.
    """
    if out:
        validate_export_path(out, OUTPUT_FORMATS, force=force)
        if out.suffix.lower() in plotting.IMAGE_FORMATS:
            plotting.require_matplotlib()
    comparison = _create_comparison(world, options, policy)
    seed_count = len(comparison.experiment.seeds)
    with (
        suppress(KeyboardInterrupt),
        interrupt_on_signals(comparison.stop),
        ProgressLine() as progress_line,
    ):
        progress_line.update(None, "Getting compiled code ready...")
        with closing(comparison.run(options["threads"])) as progress_steps:
            for _ in progress_steps:
                completed_count = comparison.finished_seed_count
                progress_line.update(
                    completed_count / seed_count, f"{completed_count:,} of {seed_count:,} seeds"
                )
    if not comparison.finished_seed_count:
        raise TuirlError("interrupted before any seed was finished")
    if comparison.finished_seed_count < seed_count:
        print_diagnostic(
            f"Interrupted after {format_quantity(comparison.finished_seed_count, 'seed')}."
        )
    print_result(summary.to_json_dict(comparison), _format_report(comparison, policy))
    if out:
        comparison.save(out, policy=policy)
        print_diagnostic(f"Wrote {out}.")


@contextmanager
def interrupt_on_signals(stop: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Make every termination signal call `stop` and raise KeyboardInterrupt.

    The exception also stops workers and infinite loops in Python code.
    """

    def raise_interrupt() -> None:
        stop()
        raise KeyboardInterrupt

    with handle_stop_signals(raise_interrupt):
        yield


def _create_comparison(
    environment_name: str, options: dict[str, Any], show_policy: bool
) -> Comparison:
    environment = load_environment(environment_name)
    if show_policy:
        require_mdp(environment, "only a policy in an MDP with a table can be drawn")
    forwarded_options = (
        "learners",
        "seeds",
        "seed",
        "steps",
        "episodes",
        "measure",
        "points",
        "at",
    )
    experiment = design_experiment(
        environment,
        vary=parse_assignments(options["vary"]),
        across=parse_assignments([options["across"]] if options["across"] else []),
        then=parse_assignments(options["then"]),
        settings=get_setting_overrides(options),
        **{name: options[name] for name in forwarded_options},
    )
    return Comparison(experiment)


def _format_report(comparison: Comparison, show_policy: bool) -> Iterator[str]:
    yield comparison.heading
    if shared_settings := summary.format_common_conditions(comparison):
        yield f"All with {shared_settings}"
    for measure, label in comparison.experiment.metric_labels.items():
        yield from ["", label] * (measure != comparison.experiment.primary_metric)
        if not show_policy:
            plot = comparison.create_plot(measure)
            yield from [
                "",
                *terminal.cells_to_lines(
                    terminal.render_cells(plot, get_output_width(), CHART_HEIGHT)
                ),
            ]
            yield from filter(None, [terminal.format_legend(plot)])
        yield from ["", *format_table(*summary.build_table(comparison, measure))]
    for result in comparison.results() if show_policy else ():
        if policy := result.first_agent.learner.get_mdp_policy():
            yield from ["", result.label, *policy.environment.format_policy(policy.greedy_mask)]
