"""Run the night from the command line, report it, and `tuirl stop`."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from tuirl.cli.options import add_headless_options, open_player, prepare_save_directory
from tuirl.cli.output import format_table, print_diagnostic, print_result
from tuirl.errors import TuirlError
from tuirl.formatting import format_duration
lazy from tuirl.cli.monitor import REFRESH_INTERVAL_SECONDS, ProgressLine
lazy from tuirl.gameplay.profile.player import PlayerProfile
lazy from tuirl.night import control
lazy from tuirl.night.morning import summarize_night
lazy from tuirl.night.scheduler import NightScheduler
lazy from tuirl.night.state import Night, NightRequest
lazy from tuirl.repository.locks import AgentLockedError
lazy from tuirl.training.signals import handle_stop_signals


@click.command("stop")
@add_headless_options
def stop_training() -> None:
    """Save and end the training that runs in the background."""
    if night := control.stop_night(prepare_save_directory()):
        _print_night(night, summarize_night(open_player(), night), stopped=True)
    else:
        print_result({"stopped": False, "runs": []}, ["Nothing is training in the background."])


def run_night(player: PlayerProfile, request: NightRequest, options: dict[str, Any]) -> None:
    """Run `request` in this process, or in the detached one if `options` has `detach`."""
    request = replace(
        request,
        checkpoint_interval_seconds=options["every"],
        thread_count=options["threads"],
        modules=[*click.get_current_context().meta.get("modules", ())],
    )
    if options["detach"]:
        _print_night(control.start_night(player.repository.directory, request))
        return
    scheduler, progress_line = NightScheduler(player), ProgressLine()
    # Only this thread prints, because the trainers' threads notify too.
    messages = ["Ctrl-C saves and stops."] * progress_line.is_terminal

    def show_progress() -> None:
        while messages:
            progress_line.print_message(messages.pop(0))
        progress_line.update(scheduler.night.progress_fraction, scheduler.night.describe_progress())

    scheduler.on_poll, player.repository.notify = show_progress, messages.append
    with handle_stop_signals(scheduler.stop):
        try:
            with progress_line:
                night = scheduler.run(request)
        except AgentLockedError:
            raise TuirlError(
                "a night is already running; add --detach to extend it, or see tuirl status"
            ) from None
        player.repository.notify = print_diagnostic
        _print_night(night, summarize_night(player, night))
        for trainer in scheduler.trainers:
            trainer.thread.join(REFRESH_INTERVAL_SECONDS)
        # Still compiling or evaluating: a normal exit would crash.
        if any(trainer.thread.is_alive() for trainer in scheduler.trainers):
            sys.stderr.flush()
            os._exit(0)


def get_night_fields(night: Night) -> dict[str, object]:
    runs = [
        {
            "agent": run.save_name,
            "world": run.world,
            "seconds": run.seconds,
            "stop_reason": run.stop_reason or (None if night.is_running else "interrupted"),
            "error": run.error_message or None,
            "steps": run.steps,
            "episodes": run.episodes,
            "before": run.before or None,
            "after": run.after or None,
        }
        for run in night.runs
    ]
    return {
        "state": night.status,
        "began": night.started_at,
        "seconds": night.seconds,
        "remaining_seconds": night.remaining_seconds,
        "fraction": night.progress_fraction,
        "pid": night.process_id if night.is_running else None,
        "runs": runs,
    }


def format_night(night: Night) -> list[str]:
    rows = [
        [
            run.name,
            run.world,
            night.get_run_status(run),
            format_duration(run.seconds),
            run.error_message or " → ".join(dict.fromkeys([run.before, run.after])),
        ]
        for run in night.runs
    ]
    heading = {
        "live": f"Training in the background: {night.describe_progress()}. To end it: tuirl stop",
        "interrupted": f"Interrupted: {night.describe_progress()}. To finish it: tuirl resume",
        "finished": f"Finished after {format_duration(night.seconds)} of training.",
    }[night.status]
    return [heading, "", *format_table(["agent", "world", "state", "trained", "strength"], rows)]


def _print_night(night: Night, summary_lines: Sequence[str] = (), **fields: object) -> None:
    lines = [*summary_lines, *[""] * bool(summary_lines), *format_night(night)]
    print_result(fields | get_night_fields(night), lines)
