"""Scratch agents accumulate training, and no screen replaces or deletes a listed agent."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tuirl.environments.maze.maze import Maze
from tuirl.errors import UsageError
from tuirl.gameplay import scratch
from tuirl.gameplay.agent_selection import create_controller
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.profile.store import GameLog, Role
from tuirl.gameplay.scratch import get_scratch_repository, save_scratch_as
from tuirl.repository import operations

RING_MAZE = Maze("ring", ("S...G", ".WWW.", "....."), slip=0)


def read_agent_files(library):
    """Return the bytes of every save outside the scratch directory, by relative path."""
    paths = [*library.directory.glob("*.npz"), *library.directory.glob("[pt]*/*.npz")]
    return {str(path.relative_to(library.directory)): path.read_bytes() for path in paths}


def mark_played(player, agent, mode="race"):
    player.store.save_game(
        GameLog(None, agent.world.name, mode, agent.id, "", 1, {}, finished=True)
    )


def run_watch(opened, step_count, environment_name="blackjack", **request):
    controller = opened(environment_name, "watch", **request)
    for _ in range(step_count):
        controller.tick()
    opened.close()
    return controller.agent.steps


async def press_and_switch(pilot, until, *keys):
    screen, previous_controller = pilot.app.screen, pilot.app.screen.controller
    await pilot.press(*keys)
    await until(lambda: screen.controller is not previous_controller and not screen.is_switching)
    await pilot.pause()


@pytest.fixture(params=["kept", "released"])
def create_user_agent(request, run_app, save_agent, player, repository, run_cli):
    """Return a factory that creates and trains the agent Thesis.

    The agent is either saved with the `e` key or is a renamed automatic copy from version 0.3.
    """

    async def create_agent(environment_name, mode, legacy_purpose):
        if request.param == "kept":
            async with run_app(environment_name, mode) as pilot:
                await pilot.press("e", *"Thesis", "enter")
        else:
            player.store.set_role(
                save_agent("Old", environment_name).id, Role("Pip", legacy_purpose)
            )
            operations.rename_agent(repository, "Old", "Thesis")
        assert run_cli("resume Thesis --steps 200").exit_code == 0

    return create_agent


async def test_tab_does_not_replace_user_agent(
    create_user_agent, run_app, save_agent, player, repository, wait_until
):
    await create_user_agent("tictactoe", "watch", "trained")
    mark_played(player, save_agent("Strong", steps=2000))
    expected = read_agent_files(repository)
    async with run_app("tictactoe", agent_name="Strong") as pilot:
        await press_and_switch(pilot, wait_until, "tab")
        await pilot.press(*"..........")
        assert pilot.app.screen.controller.agent.steps >= 2000
    assert read_agent_files(repository) == expected


async def test_sabotage_does_not_replace_user_agent(
    create_user_agent, run_app, repository, wait_until
):
    await create_user_agent("maze:4x3", "sabotage", "sabotaged")
    expected = read_agent_files(repository)
    async with run_app("maze:4x3", "sabotage") as pilot:
        await pilot.press("right_square_bracket")
        await wait_until(lambda: pilot.app.screen.controller.path)
    assert read_agent_files(repository) == expected


async def test_pupil_reset_does_not_delete_user_agent(
    create_user_agent, run_app, repository, wait_until
):
    await create_user_agent("maze:4x3", "teach", "pupil")
    expected = read_agent_files(repository)
    async with run_app("maze:4x3", "teach", agent_name="Thesis") as pilot:
        await pilot.press("up")
        await press_and_switch(pilot, wait_until, "f")
        assert pilot.app.screen.controller.agent.steps == 0
        await pilot.press("up")
    assert read_agent_files(repository) == expected


@pytest.mark.parametrize(
    ("world", "mode"),
    [("tictactoe", "watch"), ("two-doors", "watch"), ("maze", "teach"), ("maze", "sabotage")],
)
async def test_keep_key_is_shown_and_rejects_a_name_in_use(
    run_app, get_screen_text, save_agent, repository, world, mode
):
    save_agent("Owl", "blackjack")
    expected_id = repository.read_entry("Owl").header.id
    async with run_app(world, mode) as pilot:
        assert "e keep" in get_screen_text(pilot)
        await pilot.press("e", *"owl", "enter")
        assert "already an agent named 'Owl'" in get_screen_text(pilot)
        await pilot.press("2", "enter")
    assert repository.list_names() == ["Owl", "owl2"]
    assert repository.read_entry("Owl").header.id == expected_id


async def test_scratch_agent_can_be_saved_during_turbo(run_app, wait_until, repository):
    async with run_app("blackjack", "watch") as pilot:
        controller = pilot.app.screen.controller
        await pilot.press(*["plus"] * 7)
        await wait_until(lambda: controller.agent.steps > 100_000)
        await pilot.press("e", *"Owl", "enter")
        saved_step_count = repository.load("Owl").steps
        await wait_until(lambda: controller.agent.steps > saved_step_count)
    assert repository.load("Owl").steps == saved_step_count > 100_000


async def test_title_of_a_multiword_name_has_no_possessive(run_app, save_agent, get_screen_text):
    save_agent("Wren trained", "maze")
    async with run_app("maze", "watch", size=(140, 40)) as pilot:
        assert "The mind of Wren trained" in get_screen_text(pilot)


REQUESTS = st.sampled_from(
    [
        *(OpenRequest(mode=mode) for mode in ("watch", "teach", "manual", "sabotage")),
        OpenRequest(should_create_agent=True),
        OpenRequest(should_create_agent=True, learner="sarsa"),
        OpenRequest(settings={"gamma": 0.5}),
        OpenRequest(agent_name="Rival"),
        OpenRequest(RING_MAZE),
    ]
)


@settings(max_examples=15)
@given(requests=st.lists(REQUESTS, max_size=6))
def test_no_request_sequence_changes_a_listed_agent(
    player, repository, save_agent, press_key, requests
):
    if not repository.list_names():
        mark_played(player, save_agent("Rival", RING_MAZE, steps=50))
        for purpose in ("trained", "copy", "pupil", "sabotaged"):
            player.store.set_role(
                save_agent(f"My {purpose}", RING_MAZE, steps=5).id, Role("Wren", purpose)
            )
    for directory in ("scratch", "mazes"):
        shutil.rmtree(repository.directory / directory, ignore_errors=True)
    expected, rng, controller = read_agent_files(repository), np.random.default_rng(1), None
    for request in [OpenRequest(RING_MAZE, "watch"), *requests]:
        if request.agent_name:
            request = OpenRequest(RING_MAZE, agent_name=request.agent_name)
        controller = create_controller(player, request, rng, controller)
        if controller.name == "sabotage":
            press_key(controller, "right_square_bracket")
        elif controller.is_watch_mode:
            controller.tick()
        else:
            controller.handle_direction("right")
        controller.wait()
        controller.close()
    controller.session.close()
    assert read_agent_files(repository) == expected


def test_unowned_scratch_accumulates_steps_and_transfers_to_first_rival(
    open_controller, player, repository
):
    assert [run_watch(open_controller, 50) for _ in range(2)] == [50, 100]
    assert repository.list_names() == []
    open_controller("blackjack").move_human(0)
    assert run_watch(open_controller, 50) == 150
    operations.rename_agent(repository, "Bolt", "Ada")
    assert run_watch(open_controller, 50) == 200
    assert len(get_scratch_repository(player).list_names()) == 1


def test_saved_scratch_copy_has_same_q_and_is_unchanged_by_watch(open_controller, repository):
    run_watch(open_controller, 50)
    controller = open_controller("blackjack", "watch")
    save_scratch_as(controller.session, "Owl")
    assert np.array_equal(repository.load("Owl").q, controller.agent.q)
    assert controller.agent.q.any()
    expected = read_agent_files(repository)
    assert run_watch(open_controller, 50) == 100
    assert read_agent_files(repository) == expected


def test_reset_pupil_is_resumed_although_its_owner_has_more_steps(
    open_controller, save_agent, player
):
    mark_played(player, save_agent("Wren", RING_MAZE, steps=500))
    controller = open_controller(RING_MAZE, "teach")
    controller.close()
    controller = create_controller(
        player, OpenRequest(should_create_agent=True), controller.rng, controller
    )
    controller.handle_direction("right")
    controller.close()
    controller.session.close()
    assert open_controller(RING_MAZE, "teach").agent.steps == 1


def test_scratch_agents_of_deleted_owner_are_removed(
    open_controller, save_agent, player, repository
):
    mark_played(player, save_agent("Owl", "blackjack"))
    for _ in range(2):
        run_watch(open_controller, 5)
    assert len([*(repository.directory / "scratch").rglob("*.npz")]) == 2
    operations.delete_agent(repository, "Owl")
    open_controller("gambler", "watch")
    assert [*(repository.directory / "scratch").rglob("*.npz")] == []


def test_unowned_scratch_agents_are_limited_per_environment_type(
    open_controller, player, monkeypatch
):
    monkeypatch.setattr(scratch, "MAX_UNOWNED_COUNT", 2)
    for environment_name in ("blackjack", *(f"maze:5x5:{seed}" for seed in range(4))):
        run_watch(open_controller, 1, environment_name)
    open_controller("blackjack", "watch")
    environment_names = {
        entry.header.world for entry in get_scratch_repository(player).list_agents().entries
    }
    assert environment_names == {"blackjack", "maze:5x5:2", "maze:5x5:3"}


def test_second_controller_gets_unsaved_scratch_agent(open_controller, player):
    first = open_controller("blackjack", "watch")
    second = create_controller(player, OpenRequest("blackjack", "watch"), first.rng)
    second.close()
    second.session.close()
    assert second.session.notice.startswith("Nothing will be saved: this copy is open in a game")


def test_scratch_session_is_reopened_after_failed_request(open_controller, save_agent, player):
    save_agent("Owl", "gambler")
    controller = open_controller("blackjack", "watch")
    controller.tick()
    controller.close()
    with pytest.raises(UsageError):
        create_controller(
            player, OpenRequest("blackjack", agent_name="Owl"), controller.rng, controller
        )
    controller = create_controller(player, OpenRequest(mode="watch"), controller.rng, controller)
    controller.tick()
    controller.close()
    controller.session.close()
    assert run_watch(open_controller, 0) == 2


def test_legacy_pupil_becomes_rival_only_after_race(save_agent, player):
    rival, pupil = save_agent("Wren", RING_MAZE), save_agent("Wren pupil", RING_MAZE)
    player.store.set_role(pupil.id, Role("Wren", "pupil"))
    mark_played(player, rival)
    mark_played(player, pupil, "teach")
    assert player.list_rivals()[0].name == "Wren"
    mark_played(player, pupil)
    assert player.list_rivals()[0].name == "Wren pupil"
