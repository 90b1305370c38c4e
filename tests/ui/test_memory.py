"""A closed game frees its agent by reference counting, without the cyclic garbage collector."""

import asyncio
import gc
import weakref

import pytest

from tuirl.ui.screens.game.screen import GameScreen
from tuirl.ui.screens.home.screen import HomeScreen

ENVIRONMENT_MODE_PAIRS = [
    *[("four-in-a-row", mode) for mode in ("duel", "watch")],
    *[("tictactoe", mode) for mode in ("duel", "watch", "review")],
    *[("maze", mode) for mode in ("race", "puzzle", "teach", "watch", "sabotage", "manual")],
    *[("maze:any", mode) for mode in ("race", "teach", "watch")],
    *[("two-doors", mode) for mode in ("race", "together", "watch")],
    *[("dungeon:coop", mode) for mode in ("coop", "watch")],
    *[("blackjack", mode) for mode in ("race", "watch")],
    ("gym:CartPole-v1", "watch"),
]


@pytest.fixture(autouse=True)
def disable_garbage_collector():
    gc.disable()
    yield
    gc.enable()


def create_weak_references(controller):
    agents = (controller.agent, controller.session.agent)
    return [
        weakref.ref(referent)
        for referent in (controller, *agents, *(agent.learner for agent in agents))
    ]


def is_every_referent_freed(references):
    return all(reference() is None for reference in references)


@pytest.mark.parametrize(("environment_name", "mode"), ENVIRONMENT_MODE_PAIRS)
async def test_leaving_a_game_frees_its_agent(run_app, wait_until, environment_name, mode):
    async with run_app(environment_name, mode) as pilot:
        assert pilot.app.screen.controller.name == mode
        references = create_weak_references(pilot.app.screen.controller)
        if (
            environment_name == "four-in-a-row"
        ):  # Its compilation thread holds the agent until it ends.
            await asyncio.to_thread(pilot.app.screen.controller.opponent.warm_up_task.wait)
        await pilot.press("enter", "right", "full_stop")
        while not isinstance(pilot.app.screen, HomeScreen):
            await pilot.press("escape")
        await wait_until(lambda: is_every_referent_freed(references))


@pytest.mark.parametrize("key", ["m", "b", "p", "o", "question_mark"])
async def test_a_closed_dialog_does_not_retain_the_agent(run_app, wait_until, key):
    async with run_app("tictactoe") as pilot:
        references = create_weak_references(pilot.app.screen.controller)
        await pilot.press(key)
        await wait_until(lambda: not isinstance(pilot.app.screen, GameScreen))
        await pilot.press("escape", "escape")
        await wait_until(lambda: is_every_referent_freed(references))


async def test_leaving_during_training_frees_the_agent(run_app, wait_until):
    async with run_app("maze", "watch") as pilot:
        references = create_weak_references(pilot.app.screen.controller)
        await pilot.press(*["plus"] * 7)
        await wait_until(lambda: pilot.app.screen.controller.agent.steps > 10_000)
        await pilot.press("escape")
        await wait_until(lambda: is_every_referent_freed(references))


async def test_switching_games_frees_the_previous_agent(run_app, wait_until):
    async with run_app("tictactoe") as pilot:
        references = create_weak_references(pilot.app.screen.controller)
        await pilot.press("tab")
        await wait_until(lambda: is_every_referent_freed(references))
        assert pilot.app.screen.controller.is_watch_mode
