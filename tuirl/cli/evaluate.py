"""`tuirl eval` and `tuirl solve`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tuirl.cli.options import (
    NameArgumentCommand,
    add_headless_options,
    load_environment,
    open_player,
)
from tuirl.cli.output import print_diagnostic, print_result
from tuirl.errors import UsageError
lazy from tuirl import solutions
lazy from tuirl.agents import display
lazy from tuirl.agents.agent import Agent
lazy from tuirl.gameplay.agent_names import resolve_save_name
lazy from tuirl.interchange import value_files
lazy from tuirl.interchange.value_files import validate_output_path


def add_output_options[F: Callable[..., Any]](command: F) -> F:
    help_text = (
        "Also write V, Q and the policy as .csv or .npz, or a picture as .png, .svg or .pdf."
    )
    command = click.option("--force", is_flag=True, help="Replace that file if it exists.")(command)
    return click.option("--out", metavar="FILE", help=help_text)(command)


def _resolve_output_path(out: str | None, force: bool) -> Path | None:
    if out is None:
        return None
    validate_output_path(Path(out), force=force)
    return Path(out)


@click.command("eval", cls=NameArgumentCommand)
@click.argument("name")
@add_output_options
@add_headless_options
def evaluate_agent(name: str, out: str | None, force: bool) -> None:
    """Evaluate an agent without training it."""
    path, player = _resolve_output_path(out, force), open_player()
    name = resolve_save_name(player, name)
    agent = player.repository.load(name)
    if path:
        _save_agent_values(agent, path)
    evaluation = agent.evaluate()
    summary = evaluation.strength
    if warning := agent.evaluator.get_warning():
        print_diagnostic(warning)
    fields = {
        "agent": name,
        "world": agent.world.name,
        "learner": agent.entry.name,
        "episodes": agent.episodes,
        "steps": agent.steps,
        "solved": bool(summary.solved),
        "score": summary.score,
        "score_clipped": summary.clipped,
        "strength": summary.summary,
    }
    status_prefix = (
        "" if summary.solved is None else "Solved: " if summary.solved else "Not solved: "
    )
    heading = [
        f"{name}: {agent.entry.name} in {agent.world.name}, {agent.learner.training_summary}"
    ]
    print_result(
        fields | evaluation.facts,
        [*heading, status_prefix + summary.summary, "", *evaluation.lines],
    )


def _save_agent_values(agent: Agent, path: Path) -> None:
    """Write `agent`'s value estimates, which can differ from its policy's true values, to
    `path`.
    """
    table = agent.learner.get_policy_table()
    if value_files.is_image_path(path):
        display.plot_agent(agent, path)
    elif table and (q := table.compute_masked_q()) is not None:
        stages = {"": (table.compute_state_values(), table.greedy_mask)}
        value_files.save_values(
            path, table.environment, "", stages, q, table.greedy_mask.argmax(axis=1)
        )
    else:
        raise UsageError(
            f"{agent.entry.name} in {agent.world.name} keeps no V and Q by state; "
            "name a picture, or see `tuirl agents export`"
        )


@click.command("solve")
@click.argument("world")
@click.option("--gamma", metavar="X", help="The discount (default: the world's own).")
@click.option("--sweeps", metavar="K,...", help="Values after so many sweeps, as in 1,2,10,all.")
@click.option("--policy", metavar="optimal|random", help="The policy to evaluate.")
@add_output_options
@add_headless_options
def solve_world(
    world: str,
    gamma: str | None,
    sweeps: str | None,
    policy: str | None,
    out: str | None,
    force: bool,
) -> None:
    """Compute a world's exact solution from its rules."""
    path = _resolve_output_path(out, force)
    solution = solutions.solve(load_environment(world), gamma, sweeps=sweeps, policy=policy)
    if path:
        solution.save(path)
    if warning := solution.get_warning():
        print_diagnostic(warning)
    print_result(solution.to_dict(), solution.format_lines())
