"""Fixtures for game controllers and screens. All random generators are seeded."""

import asyncio
import time
from contextlib import asynccontextmanager
from functools import partial

import numpy as np
import pytest
from textual._wait import SLEEP_GRANULARITY, SLEEP_IDLE

from tuirl.gameplay.agent_selection import create_controller
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.gameplay.profile.store import GameLog, Role
from tuirl.gameplay.watch import MAX_FRAME_RATE, WatchController
from tuirl.repository.repository import AgentRepository
from tuirl.ui.app import TuirlApp
from tuirl.ui.screens.game.screen import GameScreen

IDLE_TIMEOUT_SECONDS = 1.0


@pytest.fixture
def player(repository):
    player = PlayerProfile(repository)
    yield player
    player.store.close()


@pytest.fixture
def open_controller(player):
    """Return a function that opens a headless controller, closed by the next call or at
    teardown.
    """
    controllers = []

    def close_controllers():
        for controller in controllers:
            controller.close()
            controller.session.close()
        controllers.clear()

    def replace_controller(world=None, mode="play", *, seed=1, **options):
        close_controllers()
        controllers.append(
            create_controller(
                player, OpenRequest(world, mode, **options), np.random.default_rng(seed)
            )
        )
        return controllers[0]

    replace_controller.close = close_controllers
    yield replace_controller
    close_controllers()


@pytest.fixture
def press_key():
    """Return a function that runs a controller's command for `key` and returns its request."""

    def run_key_command(controller, key):
        return next(
            command for command in controller.get_commands() if key in command.keys.split(",")
        ).run()

    return run_key_command


def is_watching_at_full_frame_rate(app):
    return any(
        isinstance(screen, GameScreen)
        and not screen.is_switching
        and isinstance(screen.controller, WatchController)
        and screen.controller.get_tick_interval() == 1 / MAX_FRAME_RATE
        for screen in app.screen_stack
    )


async def wait_for_key_handling(pilot, _min_sleep_seconds):
    """Wait until the process is idle, as Textual does twice after each key of `pilot.press`.

    A fast watch mode is never idle, so there it waits for the message queues instead of a timeout.
    """
    deadline = time.monotonic() + IDLE_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        start_seconds = time.process_time()
        await asyncio.sleep(SLEEP_GRANULARITY)
        if time.process_time() - start_seconds < SLEEP_IDLE:
            return
        if is_watching_at_full_frame_rate(pilot.app):
            await pilot.pause(SLEEP_GRANULARITY)
            return


@pytest.fixture
def run_app(saves_directory, monkeypatch):
    """Return a context manager that runs the app as `tuirl play WORLD`, or at the home screen."""

    @asynccontextmanager
    async def start_app(world=None, mode="play", *, size=(80, 24), seed=1, **options):
        rng = np.random.default_rng(seed)
        initial_controller = world and create_controller(
            PlayerProfile(AgentRepository(saves_directory)),
            OpenRequest(world, mode, **options),
            rng,
        )
        async with TuirlApp(saves_directory, initial_controller, rng).run_test(
            size=size, notifications=True
        ) as pilot:
            del initial_controller  # Only the screen may reference the controller.
            monkeypatch.setattr("textual.app.wait_for_idle", partial(wait_for_key_handling, pilot))
            await pilot.pause()
            yield pilot

    return start_app


@pytest.fixture
def get_screen_text():
    """Return a function that returns the text on the current screen."""

    def render_screen_text(pilot):
        strips = pilot.app.screen._compositor.render_strips()
        return "\n".join(strip.text for strip in strips)

    return render_screen_text


@pytest.fixture
def wait_until():
    """Return a coroutine function that polls until `condition` is true, with a 60-second
    timeout.
    """

    async def poll_condition(condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.02)

    return poll_condition


@pytest.fixture
def save_rival(player, save_agent):
    """Return a function that saves a rival's agent, and logs a game with it as the latest one."""

    def save_and_log_game(save_name, world, **options):
        agent = save_agent(save_name, world, **options)
        player.store.set_role(agent.id, Role(save_name.partition(" (")[0]))
        log = GameLog(None, agent.world.name, "play", agent.id, save_name, 0, {}, finished=True)
        player.store.save_game(log)
        return agent

    return save_and_log_game
