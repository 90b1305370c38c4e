"""Tests that all data saved by a released version loads without loss.

`fixtures/format-N.tar.xz` was written by the release with that save format. `played/` is a save
directory produced by key presses on its screens. `agents/` has a briefly trained agent for every
learner and environment type; format 1's are in `fixtures/saves`. Expected values are read from the
files with only NumPy and sqlite3.

`fixtures/release-0.4.tar.xz` has only `played/`, in format 3 with version 2 of `player.sqlite`. It
has a finished and an unfinished game of co-op, of a fog race and on a board.
"""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from tuirl import Agent

FIXTURES = Path(__file__).parent / "fixtures"
RELEASED_LEARNERS = """companion double-q dyna-q evolution expected-sarsa explorer monte-carlo
n-step-sarsa n-tuple policy-iteration prioritized-sweeping q-learning rival sarsa td
value-iteration"""
RELEASED_ENVIRONMENT_TYPES = """arrays bandit blackjack board dungeon dungeons forest gambler
gridworld gym max-bias maze nim random-walk sampled"""


@pytest.fixture(scope="module")
def release_directories(tmp_path_factory):
    """Return the directories of the extracted archives, by format number or by release."""
    names = {1: "format-1", 2: "format-2", 3: "format-3", "0.4": "release-0.4"}
    directories = {key: tmp_path_factory.mktemp("release") for key in names}
    for key, directory in directories.items():
        with tarfile.open(FIXTURES / f"{names[key]}.tar.xz") as archive:
            archive.extractall(directory)
    return directories


def read_members(path):
    """Return a save's members, with JSON decoded and sparse arrays expanded."""
    with np.load(path) as save:
        members = dict(save)
    for name in ("header", "world", "history"):
        members[name] = json.loads(members[name].item())
    for name in [key.removesuffix(".mask") for key in members if key.endswith(".mask")]:
        shape, mask, values = (members.pop(f"{name}.{key}") for key in ("shape", "mask", "values"))
        members[name] = np.zeros(shape, values.dtype)
        members[name].flat[np.flatnonzero(np.unpackbits(mask))] = values
    return members


def read_table(directory, table):
    with closing(sqlite3.connect(directory / "player.sqlite")) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(f"select * from {table}")]


def assert_contains(actual, expected, location):
    """Assert equality, except that dictionaries in `actual` may have further keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value, f"{location} {key}")
    elif isinstance(expected, np.ndarray):
        assert np.array_equal(actual, expected), location
    elif location.endswith("strength score"):  # Saving measures it again, as a sum in any order.
        assert actual == pytest.approx(expected, rel=1e-14), location
    elif location.endswith(".npz history") and expected:
        assert actual == [*expected[:-1], pytest.approx(expected[-1], rel=1e-14)], location
    else:
        assert actual == expected, location


def assert_round_trips(path, format_number, tmp_path):
    """Assert that loading and saving `path` loses nothing, and return its header."""
    expected = read_members(path)
    assert expected.pop("format") == format_number
    del expected["header"]["saved"]
    Agent.load(path).save(tmp_path / "saved.npz")
    assert_contains(read_members(tmp_path / "saved.npz"), expected, path.name)
    return expected["header"]


def assert_games_are_listed(rows, run_cli):
    games = {game["number"]: game for game in run_cli("games --json").json["games"]}
    assert len(games) == len(rows)
    for ordinal, row in enumerate(sorted(rows, key=lambda row: row["number"]), 1):
        expected = row | {name: json.loads(row[name]) for name in ("setup", "moves")}
        del expected["agent_id"]
        assert_contains(games[ordinal], expected | {"number": ordinal}, f"game {ordinal}")


@pytest.mark.parametrize("format_number", [2, 3])
def test_released_agent_round_trips_without_loss(format_number, release_directories, tmp_path):
    learners, environment_types = set(), set()
    for path in sorted(release_directories[format_number].rglob("*.npz")):
        header = assert_round_trips(path, format_number, tmp_path)
        learners.add(header["learner"])
        environment_types.add(header["kind"])
    assert learners == set(RELEASED_LEARNERS.split())
    assert environment_types == set(RELEASED_ENVIRONMENT_TYPES.split())


@pytest.mark.parametrize("format_number", [1, 2, 3])
def test_released_save_directory_lists_agents_and_preserves_maze(
    format_number, release_directories, saves_directory, run_cli
):
    shutil.copytree(release_directories[format_number] / "played", saves_directory)
    expected = {
        path.stem: read_members(path)["header"]["steps"] for path in saves_directory.glob("*.npz")
    }
    outcome = run_cli("agents --json")
    assert outcome.stderr == ""
    assert {agent["agent"]: agent["steps"] for agent in outcome.json["agents"]} == expected
    assert {
        name: Agent.load(saves_directory / f"{name}.npz").steps for name in expected
    } == expected
    maze = Agent.create(saves_directory / "mazes" / "garden.txt").world
    assert maze in [Agent.load(path).world for path in saves_directory.glob("*.npz")]


def test_format_1_results_migrate_to_player_database(release_directories, saves_directory, player):
    shutil.copytree(release_directories[1] / "played", saves_directory)
    headers = [read_members(path)["header"] for path in saves_directory.glob("*.npz")]
    records = {
        header["world"]: header["record"]
        for header in headers
        if header["record"] and header["record"]["recent"]
    }
    assert "tictactoe" in records
    player.list_agents()
    for environment_name, record in records.items():
        tally = player.store.get_tally(world=environment_name)
        assert tally[:3] == (record["won"], record["drawn"], record["lost"])
        assert player.store.get_best_scores(environment_name).items() >= record["bests"].items()


@pytest.mark.parametrize("format_number", [2, 3])
def test_released_games_give_puzzles(format_number, release_directories, saves_directory, run_cli):
    shutil.copytree(release_directories[format_number] / "played", saves_directory)
    games = run_cli("games --json").json["games"]
    puzzles = run_cli("puzzles --json").json["puzzles"]
    assert puzzles
    assert {puzzle["world"] for puzzle in puzzles} <= {game["world"] for game in games}
    assert run_cli("games --json").json["games"] == games


@pytest.mark.parametrize("format_number", [2, 3])
def test_released_player_database_loads_without_loss(
    format_number, release_directories, saves_directory, run_cli, player
):
    original = release_directories[format_number] / "played"
    shutil.copytree(original, saves_directory)
    rows = read_table(original, "games")
    assert {row["mode"] for row in rows} >= {"duel", "race", "teach", "puzzle"}
    assert_games_are_listed(rows, run_cli)
    for row in read_table(original, "bests"):
        assert player.store.get_best_scores(row["world"])[row["name"]] == row["score"]
    notes = read_table(original, "notes")
    assert "rating" in {row["name"] for row in notes}
    for row in notes:
        if row["name"] == "unstudied":  # Migrated to the table `backlog`.
            backlog = player.store.get_backlog(row["subject"])
            assert [[entry.moves, entry.seat] for entry in backlog] == json.loads(row["value"])
        else:
            assert player.store.get_value(row["subject"], row["name"]) == json.loads(row["value"])
    roles = read_table(original, "roles")
    assert {row["purpose"] for row in roles} >= {"", "trained", "pupil"}
    agents = {agent.header.id: agent for agent in player.list_agents()}
    assert set(agents) == {row["agent_id"] for row in roles}
    for row in roles:
        if not row["purpose"]:  # A rival's tables are shown under the rival's name.
            assert agents[row["agent_id"]].name == row["rival"]


@pytest.mark.parametrize("format_number", [2, 3])
@pytest.mark.parametrize("environment_name", ["tictactoe", "four-in-a-row"])
async def test_released_unfinished_game_resumes(
    format_number, environment_name, release_directories, saves_directory, run_app, get_screen_text
):
    shutil.copytree(release_directories[format_number] / "played", saves_directory)
    [row] = [
        candidate
        for candidate in read_table(saves_directory, "games")
        if candidate["world"] == environment_name and not candidate["finished"]
    ]
    async with run_app(environment_name) as pilot:
        log = pilot.app.screen.controller.log
        assert (log.number, log.agent_id) == (row["number"], row["agent_id"])
        assert log.moves == json.loads(row["moves"])
        assert "Pip" in get_screen_text(pilot)


async def test_released_together_expedition_resumes_and_restarts_as_race(
    release_directories, saves_directory, run_app, get_screen_text, wait_until
):
    shutil.copytree(release_directories[3] / "played", saves_directory)
    moves = [["you", 1], ["you", 0]]
    with closing(sqlite3.connect(saves_directory / "player.sqlite")) as connection, connection:
        connection.execute(
            "update games set mode = 'together', moves = ?, finished = 0, result = null,"
            " score = null, updated = (select max(updated) + 1 from games)"
            " where world = 'dungeon:7:small'",
            [json.dumps(moves)],
        )
    async with run_app() as pilot:
        await wait_until(lambda: "left off with Moss" in get_screen_text(pilot))
        await pilot.press("c")
        await wait_until(lambda: "together with Moss" in get_screen_text(pilot))
        assert pilot.app.screen.controller.log.moves == moves
        await pilot.press("n", "down", "enter")
        await wait_until(lambda: "Same lives" in get_screen_text(pilot))
        log = pilot.app.screen.controller.log
        assert (log.world, log.mode) == ("dungeon:7:small", "race")


def test_coop_run_preserves_released_race_companion(
    release_directories, saves_directory, open_controller
):
    shutil.copytree(release_directories[3] / "played", saves_directory)
    expected = (saves_directory / "Moss.npz").read_bytes()
    controller = open_controller("dungeon:coop")
    controller.open_door(0)
    assert controller.agent_name == "Moss"
    open_controller.close()
    assert (saves_directory / "Moss.npz").read_bytes() == expected
    assert open_controller("dungeon:any", "race").session.save_name == "Moss"


def test_release_0_4_directory_loads_without_loss(
    release_directories, saves_directory, run_cli, player, tmp_path
):
    original = release_directories["0.4"] / "played"
    shutil.copytree(original, saves_directory)
    with closing(sqlite3.connect(original / "player.sqlite")) as connection:
        assert connection.execute("pragma user_version").fetchone() == (2,)
    headers = [assert_round_trips(path, 3, tmp_path) for path in original.glob("*.npz")]
    worlds = {header["world"] for header in headers}
    assert worlds == {"tictactoe", "four-in-a-row", "dungeon:coop", "maze:any"}
    assert_games_are_listed(read_table(original, "games"), run_cli)
    for row in read_table(original, "bests"):
        assert player.store.get_best_scores(row["world"])[row["name"]] == row["score"]
    for row in read_table(original, "notes"):
        assert player.store.get_value(row["subject"], row["name"]) == json.loads(row["value"])
    expected_names = {row["agent_id"]: row["rival"] for row in read_table(original, "roles")}
    assert {info.header.id: info.name for info in player.list_rivals()} == expected_names


@pytest.mark.parametrize("world", ["tictactoe", "four-in-a-row", "dungeon:coop", "maze:fog:2"])
def test_release_0_4_unfinished_game_resumes(
    world, release_directories, saves_directory, open_controller
):
    shutil.copytree(release_directories["0.4"] / "played", saves_directory)
    rows = read_table(saves_directory, "games")
    [row] = [row for row in rows if row["world"] == world and not row["finished"]]
    controller = open_controller(world)
    assert controller.error_message == ""
    assert (controller.log.number, controller.agent.id) == (row["number"], row["agent_id"])
    assert controller.log.moves == json.loads(row["moves"])
