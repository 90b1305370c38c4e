"""The options that several commands share."""

import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click
lazy from rich.console import Console

from tuirl import registry
from tuirl.cli.output import print_diagnostic
from tuirl.errors import TuirlError, UsageError
from tuirl.fileio.paths import get_saves_directory
from tuirl.registry import SETTINGS
from tuirl.registry.user_games import GAME_LOADING_MESSAGE, is_game_file_name
from tuirl.settings import Settings
lazy from tuirl.agents.serialization.migrations import migrate_mazes
lazy from tuirl.environments.base import Environment
lazy from tuirl.gameplay.profile.player import PlayerProfile
lazy from tuirl.repository.repository import AgentRepository


def _store_option(context: click.Context, option: click.Parameter, value: object) -> None:
    """Store `value` in `context.meta`, so that `option` works before or after a
    subcommand's name.
    """
    if value:
        context.meta[str(option.name)] = value


def _reserve_stdout_for_json(context: click.Context, _: click.Parameter, is_enabled: bool) -> None:
    """Redirect all other output, such as a student learner's or an environment's, to stderr."""
    if is_enabled and "json_stream" not in context.meta:
        context.meta["json_stream"] = sys.stdout
        context.find_root().with_resource(redirect_stdout(sys.stderr))


class NameArgumentCommand(click.Command):
    """A command that parses `-x` as an argument, because `-h` is the only short option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, [*args])
        except click.NoSuchOption as error:
            if error.option_name.startswith("--"):
                raise
        ctx.ignore_unknown_options = True
        return super().parse_args(ctx, args)


_saves_option = click.option(
    "--saves",
    metavar="DIR",
    expose_value=False,
    callback=_store_option,
    help="The directory of saved agents.",
)
_import_option = click.option(
    "--import",
    "modules",
    metavar="MODULE",
    multiple=True,
    envvar="TUIRL_IMPORT",
    expose_value=False,
    callback=_store_option,
    help="A module that registers Gymnasium environments. A save never imports one.",
)
json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=_reserve_stdout_for_json,
    help="Print one JSON object.",
)


def add_save_options[F: Callable[..., Any]](command: F) -> F:
    """Add the `--saves` and `--import` options to `command`."""
    return _saves_option(_import_option(command))


def add_headless_options[F: Callable[..., Any]](command: F) -> F:
    """Add `--json`, `--saves` and `--import`, the options of every non-interactive command."""
    return json_option(add_save_options(command))


def prepare_save_directory() -> Path:
    """Return the save directory, after migrating old maze files and importing `--import` modules.

    Call this after all options are parsed, so that a module's output does not mix with the JSON.
    """
    meta = click.get_current_context().meta
    if "save_directory" not in meta:
        meta["save_directory"] = get_saves_directory(meta.get("saves"))
        try:
            migrate_mazes(meta["save_directory"])
        except TuirlError as error:
            print_diagnostic(str(error))
        for module in meta.get("modules", ()):
            registry.import_object("environments.gymnasium.names:import_registration_module")(
                module
            )
    return Path(meta["save_directory"])


def open_repository() -> AgentRepository:
    return AgentRepository(prepare_save_directory(), print_diagnostic)


def open_player() -> PlayerProfile:
    """Return the `Player`, whose store is closed when the command ends."""
    player = PlayerProfile(open_repository())
    click.get_current_context().call_on_close(player.store.close)
    return player


def load_environment(name: str) -> Environment:
    """Return the environment `name`, and print its parse summary, if any, to stderr."""
    environment = open_with_status(open_repository(), name)
    if environment.parse_summary:
        print_diagnostic(environment.parse_summary)
    return environment


def open_with_status(repository: AgentRepository, name: str) -> Environment:
    """Return the environment `name`. On a terminal, show a spinner while a game file loads."""
    if not is_game_file_name(name):
        return repository.game_files.open_environment(name)
    with Console(stderr=True).status(GAME_LOADING_MESSAGE):
        return repository.game_files.open_environment(name)


def create_parser_callback(parse: Callable[[str], object]) -> Callable[..., object]:
    """Return a click callback that applies `parse`, and adds the option's name to any
    UsageError.
    """

    def parse_option(_: click.Context, option: click.Parameter, text: str | None) -> object:
        try:
            return None if text is None else parse(text)
        except UsageError as error:
            raise UsageError(f"{option.opts[0]}: {error}") from None

    return parse_option


def add_setting_options[F: Callable[..., Any]](command: F) -> F:
    """Add an option to `command` for each declared setting."""
    for setting in reversed(SETTINGS.values()):
        variants = [entry.settings.get(setting.name, setting) for entry in registry.LEARNER_ENTRIES]
        choices = dict.fromkeys(choice for variant in variants for choice in variant.choices)
        metavar = "|".join(choices) or ("N" if setting.value_type is int else "X")
        command = click.option(f"--{setting.label}", metavar=metavar, help=setting.help)(command)
    return command


def get_setting_overrides(options: Mapping[str, Any]) -> Settings:
    return {name: options[name] for name in SETTINGS if options.get(name) is not None}
