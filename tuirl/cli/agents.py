"""`tuirl agents` and its subcommands."""

from pathlib import Path

import click

from tuirl.cli.options import (
    NameArgumentCommand,
    add_headless_options,
    load_environment,
    open_player,
    open_repository,
)
from tuirl.cli.output import format_table, get_output_width, print_diagnostic, print_result
from tuirl.errors import UsageError
from tuirl.formatting import format_bytes, format_count, format_quantity, format_timestamp
from tuirl.registry.user_games import is_game_file_name
lazy from tuirl.gameplay.agent_names import resolve_exact_name, resolve_save_name
lazy from tuirl.gameplay.profile import roster
lazy from tuirl.gameplay.profile.roster import RosterRow, build_roster
lazy from tuirl.interchange import export
lazy from tuirl.interchange.table_file import import_q_table, is_table_file
lazy from tuirl.repository import operations
lazy from tuirl.repository.operations import list_deleted_agents
lazy from tuirl.settings import filter_displayed_settings
lazy from tuirl.training.report import format_agent_details

DETAILS_HEIGHT = 19


@click.group("agents", invoke_without_command=True)
@add_headless_options
@click.pass_context
def manage_agents(context: click.Context) -> None:
    """List or manage saved agents."""
    if context.invoked_subcommand is None:
        context.invoke(list_agents)


manage_agents.command_class = NameArgumentCommand


@manage_agents.command("list")
@add_headless_options
def list_agents() -> None:
    """List the saved agents."""
    player = open_player()
    (members, problems), repository = build_roster(player), player.repository
    deleted = list_deleted_agents(repository)
    for problem in problems.values():
        print_diagnostic(problem)
    headers = ["agent", "world", "learner", "episodes", "strength", "your games", ""]
    lines = format_table(headers, map(_format_row, members)) if members else ["No agents yet."]
    if deleted:
        lines += ["", f"Deleted, and restorable: {', '.join(entry.name for entry in deleted)}"]
    fields = {
        "saves": str(repository.directory),
        "agents": [_get_json_fields(member) for member in members],
        "problems": problems,
        "deleted": [entry.name for entry in deleted],
    }
    print_result(fields, [*lines, "", f"Saves: {repository.directory}"])


@manage_agents.command("show")
@click.argument("name")
@add_headless_options
def show_agent(name: str) -> None:
    """Show an agent's details, settings and learning curve."""
    player = open_player()
    name = resolve_save_name(player, name)
    agent, entry = player.repository.load(name), player.repository.read_entry(name)
    agent_id = player.resolve_agent_id(entry.name, agent.id)
    member = RosterRow(entry, entry.name, player.store.get_tally(agent_id=agent_id))
    active_settings = filter_displayed_settings(agent.settings, agent.entry.settings)
    settings = [f"{key.replace('_', '-')}={value}" for key, value in active_settings.items()]
    lines = [
        entry.name + (f", {entry.lock_owner}" if entry.lock_owner else ""),
        *format_agent_details(
            entry.header, agent.history, member.results_text, get_output_width(), DETAILS_HEIGHT
        ),
        "",
        f"Settings: {' '.join(setting for setting in settings if not setting.endswith('=None'))}",
        f"Saved {format_timestamp(entry.header.saved_at)} in {entry.path}",
    ]
    print_result(
        _get_json_fields(member) | {"history": [point._asdict() for point in agent.history]}, lines
    )


@manage_agents.command("copy")
@click.argument("name")
@click.argument("new_name", required=False)
@add_headless_options
def copy_agent(name: str, new_name: str | None) -> None:
    """Make a copy of an agent."""
    player = open_player()
    name = resolve_save_name(player, name)
    _print_confirmation(
        f"Copied {name} to", operations.copy_agent(player.repository, name, new_name)
    )


@manage_agents.command("rename")
@click.argument("name")
@click.argument("new_name")
@add_headless_options
def rename_agent(name: str, new_name: str) -> None:
    """Give an agent another name."""
    player = open_player()
    name = resolve_exact_name(player, name)
    _print_confirmation(
        f"Renamed {name} to", operations.rename_agent(player.repository, name, new_name)
    )


@manage_agents.command("delete")
@click.argument("name")
@add_headless_options
def delete_agent(name: str) -> None:
    """Move an agent to the trash."""
    player = open_player()
    name = operations.delete_agent(player.repository, resolve_exact_name(player, name))
    print_result({"agent": name}, [f"Deleted {name}. To undo that: tuirl agents restore"])


@manage_agents.command("restore")
@click.argument("name", required=False)
@click.argument("new_name", required=False)
@add_headless_options
def restore_agent(name: str | None, new_name: str | None) -> None:
    """Restore a deleted agent (default: the last deleted)."""
    _print_confirmation("Restored", operations.restore_agent(open_repository(), name, new_name))


@manage_agents.command("empty-trash")
@add_headless_options
def empty_trash() -> None:
    """Permanently remove the deleted agents."""
    removed_count, freed_bytes = roster.empty_trash(open_player())
    message = (
        f"Removed {format_quantity(removed_count, 'deleted agent')} "
        f"for good, which frees {format_bytes(freed_bytes)}."
    )
    print_result(
        {"removed": removed_count, "bytes": freed_bytes},
        [message if removed_count else "The trash is empty."],
    )


@manage_agents.command("export")
@click.argument("name")
@click.argument("file", type=Path)
@click.option("--history", is_flag=True, help="In a CSV file: the learning curve, not the table.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@add_headless_options
def export_agent(name: str, file: Path, history: bool, force: bool) -> None:
    """Write an agent to FILE.npz, .csv or .json, or its Q table to FILE.npy."""
    player = open_player()
    name = resolve_save_name(player, name)
    agent = player.repository.load(name)
    export.export_agent(agent, file, "history" if history else "table", force=force)
    print_result({"agent": name, "file": str(file.absolute())}, [f"Exported {name} to {file}."])


@manage_agents.command("import")
@click.argument("file", type=Path)
@click.argument("name", required=False)
@click.option(
    "--world", help="The world of a Q table in FILE.npy, .csv or .json, or a save's own game."
)
@click.option("--gamma", metavar="X", help="The discount for evaluating an imported table.")
@click.option(
    "--actions", metavar="A,B,...", help="The table's action order, such as up,down,left,right."
)
@add_headless_options
def import_file(
    file: Path, name: str | None, world: str | None, gamma: str | None, actions: str | None
) -> None:
    """Import a save file, or another program's Q table."""
    repository = open_repository()
    if gamma is None and actions is None and (world is None or is_game_file_name(world)):
        if world:
            load_environment(world)
        _print_confirmation("Imported", operations.import_save(repository, file, name))
        return
    if world is None or (not is_table_file(file) and file.suffix.lower() == ".npz"):
        raise UsageError("a table needs --world; a save has its own world, gamma and actions")
    settings = {} if gamma is None else {"gamma": gamma}
    action_names = None if actions is None else actions.split(",")
    agent, parse_summary = import_q_table(file, load_environment(world), action_names, **settings)
    print_diagnostic(parse_summary)
    name, summary = (
        operations.add_agent(repository, agent, name, file.stem),
        agent.get_or_compute_summary(),
    )
    fields = {"agent": name, "save": str(repository.get_path(name)), "score": summary.score}
    status = "Solved" if summary.solved else "Not solved"
    print_result(
        fields | {"strength": summary.summary, "solved": bool(summary.solved)},
        [f"Imported {name}. {status} at gamma {agent.settings['gamma']:g}: {summary.summary}."],
    )


def _print_confirmation(prefix: str, name: str) -> None:
    print_result(
        {"agent": name, "save": str(open_repository().get_path(name))}, [f"{prefix} {name}."]
    )


def _format_row(member: RosterRow) -> list[str]:
    entry, header = member.entry, member.entry.header
    return [
        entry.name,
        header.world,
        header.learner,
        format_count(header.episodes),
        header.evaluation.summary if header.evaluation else "",
        member.results_text,
        entry.lock_owner or "",
    ]


def _get_json_fields(member: RosterRow) -> dict[str, object]:
    entry, header, record = member.entry, member.entry.header, member.tally
    summary = header.evaluation
    header_fields = ("id", "world", "learner", "settings", "seed", "episodes", "steps", "seconds")
    return {
        "agent": entry.name,
        "save": str(entry.path),
        **{name: getattr(header, name) for name in header_fields},
        "saved": header.saved_at,
        "score": summary and summary.score,
        "strength": summary and summary.summary,
        "solved": bool(summary and summary.solved),
        "record": {"won": record.won, "drawn": record.drawn, "lost": record.lost},
        "holder": entry.lock_owner,
    }
