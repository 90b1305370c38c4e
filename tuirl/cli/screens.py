"""The commands that open the terminal UI."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import click
lazy from numpy.random import default_rng

from tuirl.cli.options import (
    NameArgumentCommand,
    add_save_options,
    open_repository,
    open_with_status,
    prepare_save_directory,
)
from tuirl.errors import UsageError
from tuirl.fileio.filesystem import list_directory
lazy from tuirl.environments.base import resolve_environment
lazy from tuirl.gameplay import shared_games
lazy from tuirl.gameplay.agent_names import find_save_name, is_rival_name, resolve_world_argument
lazy from tuirl.gameplay.agent_selection import create_controller, select_agent
lazy from tuirl.gameplay.commands import OpenRequest
lazy from tuirl.gameplay.controller import GameController
lazy from tuirl.gameplay.profile.player import PlayerProfile
lazy from tuirl.gameplay.profile.store import TWO_PLAYER_MODE
lazy from tuirl.ui.app import TuirlApp
lazy from tuirl.ui.launch import launch_app


@contextmanager
def _defer_garbage_collection() -> Iterator[None]:
    """Disable the collector until `launch_app` enables it, as start-up creates little garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _define_game_command(name: str, summary: str) -> Callable[[Callable[..., None]], click.Command]:
    """Return a decorator that creates the command `name`, with the options that select an agent."""

    def create_command(callback: Callable[..., None]) -> click.Command:
        help_text = f"{summary}\n\nWORLD is one of `tuirl worlds`, or an agent's name."
        decorators = [
            click.argument("world", required=False),
            click.option("--agent", metavar="NAME", help="A saved agent, or a name for a new one."),
            click.option("--learner", metavar="NAME|FILE.py", help="The learning algorithm."),
            add_save_options,
        ]
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return click.command(name, cls=NameArgumentCommand, help=help_text)(callback)

    return create_command


@_define_game_command("play", "Play with or against an agent.")
@click.option("--two-players", is_flag=True, help="Two people play a board game on one keyboard.")
@click.option(
    "--moves",
    metavar="TEXT",
    help="Play on from these moves, or review them if the game is over. They are names, as in "
    '"b2 a1", indices from 0, or a copied line.',
)
@_defer_garbage_collection()
def play_command(
    world: str | None, agent: str | None, learner: str | None, two_players: bool, moves: str | None
) -> None:
    player, messages = _open_player()
    line_world = shared_games.split_shared_line(moves).world if moves else ""
    if line_world and world is None and agent is None:
        world = shared_games.resolve_shared_world(line_world, None).name
    request = _create_request(player, "play", world, agent, learner)
    if two_players or moves is not None:
        request = _apply_board_options(player, request, two_players, moves)
    _run_app(create_controller(player, request, default_rng()), messages)


@_define_game_command("watch", "Watch an agent play and learn.")
@_defer_garbage_collection()
def watch_command(world: str | None, agent: str | None, learner: str | None) -> None:
    player, messages = _open_player()
    request = _create_request(player, "watch", world, agent, learner)
    _run_app(create_controller(player, request, default_rng()), messages)


def _open_player() -> tuple[PlayerProfile, list[str]]:
    """Return the profile, and the list that collects its messages until the app has started."""
    repository, messages = open_repository(), list[str]()
    repository.notify = messages.append
    return PlayerProfile(repository), messages


def _create_request(
    player: PlayerProfile, mode: str, world: str | None, agent: str | None, learner: str | None
) -> OpenRequest:
    world, agent = resolve_world_argument(player, world, agent)
    environment = None if world is None else open_with_status(player.repository, world)
    request = OpenRequest(environment, mode, agent, learner)
    if agent and (save_name := find_save_name(player, agent, environment)):
        return replace(request, agent_name=save_name)
    if agent and environment and is_rival_name(player, agent, environment):
        return replace(request, agent_name=None, should_create_agent=True)
    return request


def _apply_board_options(
    player: PlayerProfile, request: OpenRequest, is_two_player: bool, moves_text: str | None
) -> OpenRequest:
    """Return `request` with the mode and setup for `--two-players` and `--moves`."""
    if request.environment is None:
        with closing(select_agent(player, request, None, request.mode, default_rng())) as session:
            environment = session.environment
    else:
        environment = resolve_environment(request.environment)
    shared_games.require_two_player_game(environment)
    if moves_text is None:
        return replace(request, mode=TWO_PLAYER_MODE)
    shared = shared_games.read_shared_game(moves_text, environment, is_two_player=is_two_player)
    if shared.environment is not None:
        other_name = resolve_environment(shared.environment).name
        raise UsageError(f"--moves has a game of {other_name}, not of {environment.name}")
    return replace(request, mode=shared.mode, setup=shared.setup, notice=shared.notice)


@_defer_garbage_collection()
def open_screen(screen_reference: str = "") -> None:
    """Open the home screen, and above it the screen `screen_reference`, if any."""
    list_directory(
        prepare_save_directory()
    )  # Fail before the first frame if the directory is unreadable.
    _run_app(None, [], screen_reference)


def _run_app(
    controller: GameController | None, messages: list[str], screen_reference: str = ""
) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        if controller:
            controller.close()
            controller.session.close()
        raise UsageError("the game needs a terminal; see tuirl --help for commands that do not")
    # Textual renders on a timer; at the default 60 FPS it adds up to 17 ms of input latency.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    app = TuirlApp(prepare_save_directory(), controller)
    del controller  # This frame lasts until exit, and must not keep the match alive.
    for message in messages:
        app.call_later(app.show_message_once, message)
    if screen_reference:
        app.call_later(app.open_screen, screen_reference)
    launch_app(app)
