"""Tests that saves of a user's game hold no code, and of how commands find the game's file."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tuirl import Agent, TuirlError, UsageError
from tuirl.environments.base import resolve_environment
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.night.control import create_rivals_request
from tuirl.ui.screens.home.overview import load_home_model

MARKER_EDIT = "import tuirl", "import tuirl; open('executed', 'w').close()"
RULES_EDIT = "[10]", "[9]"


def test_save_loads_only_with_equivalent_rules(write_matches):
    agent = Agent.create(write_matches(), seed=1)
    agent.learner.run(10**6, 20, compiled=False)
    agent.save("mine.npz")
    with np.load("mine.npz") as members:
        assert b".py" not in b"".join(members[name].tobytes() for name in members)
    with pytest.raises(TuirlError, match="a save holds no code"):
        Agent.load("mine.npz")
    with pytest.raises(UsageError, match="whose rules are different"):
        Agent.load("mine.npz", world=write_matches(*RULES_EDIT))
    loaded = Agent.load("mine.npz", world=write_matches(*MARKER_EDIT))
    assert np.array_equal(loaded.learner.arrays["value"], agent.learner.arrays["value"])


def test_stored_world_name_never_runs_a_file(write_matches):
    with pytest.raises(UsageError, match="is Python code"):
        resolve_environment(write_matches(*MARKER_EDIT))
    assert not Path("executed").exists()


def test_agent_name_finds_recorded_file_but_listing_does_not_run_it(
    write_matches, run_cli, repository
):
    name = run_cli(f"train {write_matches()} --episodes 5 --json").json["agent"]
    write_matches(*MARKER_EDIT)
    assert name in run_cli("agents").stdout
    assert load_home_model(PlayerProfile(repository), {}).morning
    assert not Path("executed").exists()
    assert run_cli(f"resume {name} --episodes 5 --json").exit_code == 0
    assert Path("executed").exists()
    assert run_cli("eval matches.py --json").json["episodes"] == 10


def test_received_saves_run_no_file_until_it_is_named(write_matches, run_cli, saves_directory):
    name = run_cli(f"train {write_matches()} --episodes 5 --json").json["agent"]
    shutil.copytree(saves_directory, "received")
    write_matches(*MARKER_EDIT)
    import_command = f"agents import received/{name}.npz --saves other"
    for command in (f"eval {name} --saves received", import_command):
        outcome = run_cli(command)
        assert (outcome.exit_code, "a save holds no code" in outcome.stderr) == (1, True)
    assert not Path("executed").exists()
    assert run_cli(f"{import_command} --world matches.py").exit_code == 0


def test_edited_rules_get_a_new_agent_and_keep_the_old_one(write_matches, run_cli):
    first = run_cli(f"train {write_matches()} --episodes 5 --json").json
    write_matches(*RULES_EDIT)
    assert "are not those of matches@" in run_cli(f"eval {first['agent']}").stderr
    outcome = run_cli("train matches.py --episodes 7 --json")
    assert "have changed" in outcome.stderr
    assert outcome.json["agent"] != first["agent"]
    assert run_cli("train matches.py --episodes 1 --json").json["agent"] == outcome.json["agent"]
    restored = run_cli(f"eval {write_matches()} --json").json
    assert (restored["agent"], restored["episodes"]) == (first["agent"], 5)


async def test_night_includes_played_rival_until_its_rules_change(
    write_matches, repository, run_app, run_cli
):
    async with run_app(repository.game_files.open_environment(write_matches())) as pilot:
        await pilot.press("1")
    write_matches()
    player = PlayerProfile(repository)
    (run,) = create_rivals_request(player).runs
    assert repository.load(run.save_name).world.title == "Matches"
    repository.game_files.open_environment(write_matches(*RULES_EDIT))
    with pytest.raises(UsageError, match="no rival"):
        create_rivals_request(player)
    assert "is left out" in repository.messages[-1]


async def test_home_lists_recorded_file_and_runs_it_only_when_opened(
    write_matches, repository, run_app, get_screen_text, wait_until
):
    repository.game_files.open_environment(write_matches())
    write_matches("[10]", "[9 + len(open('executed', 'w').name) // 100]")
    async with run_app() as pilot:
        await wait_until(lambda: "Your games" in get_screen_text(pilot))
        await pilot.press(*["up"] * 5)
        await wait_until(lambda: "0 saved agents" in get_screen_text(pilot))
        assert not Path("executed").exists()
        await pilot.press("enter")
        await wait_until(lambda: "Matches · you" in get_screen_text(pilot))
        assert pilot.app.screen.controller.game.state[0] == 9
