"""Monitor a training run from the command line: the progress line on stderr, stopping on a signal,
and the final report.
"""

import io
import os
import shutil
import sys
import time
from collections import deque
from pathlib import Path
from typing import Self
lazy import shlex
lazy import subprocess

import click
lazy import msgspec
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn
lazy from rich.table import Column

from tuirl.agents.budget import Budget
from tuirl.cli.options import open_player
from tuirl.cli.output import get_output_width, print_diagnostic, print_result, write_text
from tuirl.formatting import sanitize_text
lazy from tuirl.agents.history import find_solved_since
lazy from tuirl.agents.serialization.header import create_header
lazy from tuirl.evaluation.refutations import format_refutation_summary
lazy from tuirl.gameplay.plugin import load_plugin
lazy from tuirl.repository.repository import SaveLock
lazy from tuirl.training.report import format_progress, format_run_report
lazy from tuirl.training.signals import handle_stop_signals
lazy from tuirl.training.trainer import Trainer

REFRESH_INTERVAL_SECONDS = 0.1
MIN_LOG_INTERVAL_SECONDS, MAX_LOG_INTERVAL_SECONDS = 5, 600
"""The interval between progress lines in a pipe or file doubles each time, up to this limit."""


class ProgressLine:
    def __init__(self) -> None:
        self.is_terminal = bool(sys.stderr and sys.stderr.isatty())
        self._last_log_time, self._log_interval_seconds = time.monotonic(), MIN_LOG_INTERVAL_SECONDS

    def __enter__(self) -> Self:
        if self.is_terminal:
            text_column = TextColumn(
                "{task.description}", markup=False, table_column=Column(no_wrap=True)
            )
            self._bar = Progress(
                BarColumn(24),
                text_column,
                console=Console(file=_SafeStderr(), force_terminal=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._task = self._bar.add_task("", total=None)
            self._bar.start()
            self._bar.console.show_cursor()  # Otherwise it stays hidden after Ctrl-Z.
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_terminal:
            self._bar.stop()

    def update(self, fraction: float | None, description: str) -> None:
        """Show the progress; log lines are rate-limited.

        `fraction` is None if the total is unknown.
        """
        if self.is_terminal:
            total = None if fraction is None else 1
            self._bar.update(
                self._task, total=total, completed=fraction, description=sanitize_text(description)
            )
            self._bar.refresh()
        elif (now := time.monotonic()) - self._last_log_time > self._log_interval_seconds:
            self._last_log_time, self._log_interval_seconds = (
                now,
                min(2 * self._log_interval_seconds, MAX_LOG_INTERVAL_SECONDS),
            )
            print_diagnostic(description)

    def print_message(self, line: str) -> None:
        """Print `line` permanently, above the bar."""
        if self.is_terminal:
            self._bar.console.out(sanitize_text(line), highlight=False)
        else:
            print_diagnostic(line)


class _SafeStderr(io.StringIO):
    """A stderr stream for Rich that ignores write errors on a closed terminal."""

    def write(self, text: str) -> int:
        write_text(sys.stderr, text)
        return len(text)


COMPILE_NOTICE_DELAY_SECONDS = 1.5
"""The time within which cached compiled code loads. A longer wait prints a compilation notice."""
REPORT_HEIGHT = 21


def monitor_training(
    trainer: Trainer, lock: SaveLock, command_name: str, learner_file: str | None
) -> None:
    """Run `trainer` and print its report. The suggested commands call the agent `command_name`."""
    # Only this thread prints, so a paused terminal never blocks training or saving.
    messages: deque[str] = deque()
    lock.repository.notify = messages.append
    with handle_stop_signals(trainer.stop):
        remaining_budget = trainer.log.remaining_budget
        trainer.start()
        _show_progress(trainer, lock.name, remaining_budget, messages)
        if not trainer.error:
            _print_report(trainer, lock, command_name, learner_file)
        trainer.thread.join(REFRESH_INTERVAL_SECONDS)
        # Still compiling or evaluating: a normal exit would crash.
        if trainer.thread.is_alive():
            if trainer.error:
                print_diagnostic(f"tuirl: {trainer.error}")
            os._exit(bool(trainer.error))
        if trainer.error:
            raise trainer.error


def _show_progress(
    trainer: Trainer, name: str, remaining_budget: Budget, messages: deque[str]
) -> None:
    agent, progress_line = trainer.agent, ProgressLine()
    activity = "Finishing the run of" if trainer.is_resumed else "Training"
    print_diagnostic(
        f"{activity} {name} ({agent.entry.name} in {agent.world.name}) "
        f"{remaining_budget}." + " Ctrl-C saves and stops." * progress_line.is_terminal
    )
    start_time, has_shown_notice, is_finished = time.monotonic(), False, False
    with progress_line:
        while not is_finished:
            is_finished = trainer.wait(REFRESH_INTERVAL_SECONDS)
            if (
                trainer.is_compiling
                and time.monotonic() - start_time > COMPILE_NOTICE_DELAY_SECONDS
                and not has_shown_notice
            ):
                has_shown_notice = True
                messages.append("Compiling the training loop. Later runs will start at once.")
            while messages:
                progress_line.print_message(messages.popleft())
            if not is_finished:
                progress_line.update(trainer.progress_fraction, _format_progress(trainer))


def _format_progress(trainer: Trainer) -> str:
    if trainer.phase != "training":
        return f"{trainer.phase}..."
    summary = trainer.agent.recent_summary
    return " · ".join([*format_progress(trainer.log), *([summary.summary] if summary else [])])


def _print_report(
    trainer: Trainer, lock: SaveLock, command_name: str, learner_file: str | None
) -> None:
    agent, log = trainer.agent, trainer.log
    header, solved_point = create_header(agent), find_solved_since(agent.history)
    fields = {
        "agent": lock.name,
        "save": str(lock.path),
        "world": header.world,
        "learner": header.learner,
        "settings": header.settings,
        "episodes": header.episodes,
        "steps": header.steps,
        "seconds": trainer.seconds,
        "solved": solved_point is not None,
        "solved_at": solved_point and solved_point._asdict(),
        "interrupted": not log.finished,
        "stalled": log.stall_reason or None,
        "findings": log.checkpoint_report,
        "old_wins": msgspec.to_builtins(log.reviewed_wins, enc_hook=lambda number: number.item()),
        "old_wins_summary": format_refutation_summary(log.reviewed_wins) or None,
        "before": msgspec.to_builtins(log.before, enc_hook=lambda number: number.item()),
        "after": msgspec.to_builtins(log.after, enc_hook=lambda number: number.item()),
    }
    labels = {}
    if log.reviewed_wins:
        labels = load_plugin(header.environment_type).get_game_labels(open_player(), header)
    width = get_output_width()
    lines = [*format_run_report(header, agent.history, width, REPORT_HEIGHT, labels), ""]
    lines.append(f"Saved in   {lock.path}")
    code_arguments = ["--learner", learner_file] if learner_file else []
    code_arguments += ["--import", module] if (module := getattr(agent.world, "module", "")) else []
    if not log.finished:
        lines.append(f"Finish it  {_format_command('resume', command_name, *code_arguments)}")
    subcommand = "watch" if header.environment_type == "sampled" else "play"
    command = _format_command(subcommand, "--agent", command_name, *code_arguments)
    lines.append(f"{subcommand.title() + ' it':<11}{command}")
    print_result(fields, lines)


def _format_command(*arguments: str) -> str:
    """Return a tuirl command with `arguments`, quoted for the shell that started this process."""
    invoked_path = sys.argv[0]
    program = (
        invoked_path
        if Path(invoked_path).stem == "tuirl" and not shutil.which("tuirl")
        else "tuirl"
    )
    save_directory = click.get_current_context().meta.get("saves")
    parts = [*arguments, *(["--saves", save_directory] if save_directory else [])]
    if parts[0] == "resume" and parts[1].startswith("-"):
        parts = [parts[0], *parts[2:], "--", parts[1]]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([program, *parts])
