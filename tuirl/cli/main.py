"""The `tuirl` command. Subcommands import numpy and other large modules only when they run."""

import gc
import os
import sys
from typing import NoReturn

import click

from tuirl.cli import (
    agents,
    classroom,
    compare,
    evaluate,
    games,
    night,
    profile,
    puzzles,
    screens,
    status,
    train,
    worlds,
)
from tuirl.cli.options import add_save_options
from tuirl.cli.output import configure_stream_encodings, print_diagnostic
from tuirl.errors import (
    TuirlError,
    UsageError,
    create_unknown_name_error,
    resolve_alias,
    truncate_text,
)


class CommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands and not cmd_name.startswith("-"):
            raise create_unknown_name_error("command", cmd_name, self.commands)
        return super().get_command(ctx, cmd_name)


@click.group(
    "tuirl",
    cls=CommandGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        screens.play_command,
        screens.watch_command,
        train.train_agent,
        train.resume_training,
        status.show_status,
        night.stop_training,
        profile.show_profile,
        puzzles.open_puzzles,
        games.list_games,
        evaluate.evaluate_agent,
        evaluate.solve_world,
        compare.compare_learners,
        classroom.check_learner,
        classroom.run_tournament,
        agents.manage_agents,
        worlds.list_worlds,
    ],
)
@add_save_options
@click.version_option(package_name="tuirl")
@click.pass_context
def run_tuirl(context: click.Context) -> None:
    """A terminal game with opponents that learn. With no command, it opens the home screen."""
    if context.invoked_subcommand is None:
        screens.open_screen()


def main() -> NoReturn:
    """Run the CLI. On error, print one line and exit with 2 for bad usage, or 1 otherwise."""
    configure_stream_encodings()
    # Imports and numba allocate millions of objects; full collections delay startup and input.
    gc.set_threshold(20_000, 20, 1_000)
    # The matrices are too small for BLAS threads, and idle threads busy-wait during startup.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        sys.exit(run_tuirl.main(prog_name="tuirl", standalone_mode=False))
    except click.NoSuchOption as error:
        option_name = resolve_alias(error.option_name.lstrip("-"))
        options = [parameter.opts for parameter in error.ctx.command.params] if error.ctx else []
        suggestion_message = f"no such option {error.option_name}. Did you mean --{option_name}?"
        _exit_with_error(
            suggestion_message if [f"--{option_name}"] in options else error.format_message(),
            error.exit_code,
        )
    except click.ClickException as error:
        _exit_with_error(error.format_message(), error.exit_code)
    except TuirlError as error:
        _exit_with_error(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        _exit_with_error(
            f"{error.strerror or error}: {truncate_text(error.filename or '')}".rstrip(": "), 1
        )
    except MemoryError:
        _exit_with_error("there is not enough memory", 1)
    except click.Abort:
        _exit_with_error("interrupted", 130)


def _exit_with_error(message: str, exit_code: int) -> NoReturn:
    print_diagnostic(f"tuirl: {' '.join(message.splitlines())}")
    sys.exit(exit_code)
