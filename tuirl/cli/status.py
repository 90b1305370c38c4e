"""`tuirl status`."""

import click

from tuirl.cli.night import format_night, get_night_fields
from tuirl.cli.options import add_headless_options, open_repository
from tuirl.cli.output import format_table, print_diagnostic, print_result
from tuirl.formatting import format_duration, format_short_quantity, format_timestamp
lazy from tuirl.night.control import read_night
lazy from tuirl.training.report import format_progress, get_run_status, list_trained_entries


@click.command("status")
@add_headless_options
def show_status() -> None:
    """Show running, finished and interrupted training runs."""
    repository = open_repository()
    night, listing = read_night(repository.directory), repository.list_agents()
    for problem in listing.errors.values():
        print_diagnostic(problem)
    records, rows = [], []
    for entry in list_trained_entries(listing.entries):
        header, run = entry.header, entry.header.run
        assert run
        evaluation = run.after
        records.append(
            {
                "agent": entry.name,
                "world": header.world,
                "state": get_run_status(entry),
                "stalled": run.stall_reason or None,
                "holder": entry.lock_owner,
                "budget": vars(run.budget),
                "fraction": run.progress_fraction,
                "seconds": run.seconds,
                "steps": run.steps,
                "episodes": run.episodes,
                "began": run.started_at,
                "updated": run.updated_at,
                "strength": evaluation and evaluation.summary,
                "solved": bool(evaluation and evaluation.solved),
            }
        )
        if night and run.started_at == night.started_at:  # The night's table has its row.
            continue
        progress_text = (
            f"{format_short_quantity(run.episodes, 'episode')} in {format_duration(run.seconds)}"
        )
        if run.progress_fraction and not run.finished:
            progress_text = f"{format_progress(run)[0]}, {format_progress(run)[-1]}"
        summary = evaluation.summary if evaluation else ""
        outcome = "stalled" if run.stall_reason else get_run_status(entry)
        rows.append(
            [
                entry.name,
                outcome,
                str(run.budget),
                progress_text,
                summary,
                format_timestamp(run.updated_at),
            ]
        )
    table = format_table(["agent", "state", "budget", "done", "strength", "saved"], rows)
    lines = table if rows else ["No runs yet. Start one with: tuirl train WORLD"]
    if night:
        lines = [*format_night(night), *(["", *table] if rows else [])]
    print_result({"runs": records, "night": night and get_night_fields(night)}, lines)
