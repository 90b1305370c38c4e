"""A rival's name on the screen, resolved through each command."""

import pytest

from tuirl import Agent
from tuirl.cli import screens

NIM_SAVE, MAIN_DUNGEON_SAVE = "Pip (Nim)", "Moss (Any dungeon)"


@pytest.fixture(autouse=True)
def rivals(save_rival):
    save_rival("Pip", "tictactoe")
    save_rival(NIM_SAVE, "nim")
    save_rival(MAIN_DUNGEON_SAVE, "dungeon:any")
    save_rival("Moss", "two-doors")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("eval pip", NIM_SAVE),
        ("agents show Pip", NIM_SAVE),
        ("resume Pip --steps 1", NIM_SAVE),
        ("train --agent Pip --steps 1", NIM_SAVE),
        ("train tictactoe --agent Pip --steps 1", "Pip"),
        ("train nim --agent Pip --steps 1", NIM_SAVE),
        ("train Pip --steps 1", NIM_SAVE),
        ("eval tictactoe", "Pip"),
        ("resume nim --steps 1", NIM_SAVE),
        ("agents show Moss", MAIN_DUNGEON_SAVE),
    ],
)
def test_rival_name_selects_a_save_and_reports_it(run_cli, command, expected):
    result = run_cli(f"{command} --json")
    assert result.json["agent"] == expected
    assert f"saved as {expected!r}" in result.stderr


@pytest.mark.parametrize(
    ("name", "expected"),
    [(NIM_SAVE, NIM_SAVE), ("Pip (tictactoe)", "Pip"), ("Pip (Tic-tac-toe)", "Pip")],
)
def test_full_name_selects_its_save(run_cli, name, expected):
    assert run_cli("agents", "show", name, "--json").json["agent"] == expected


def test_suggested_command_names_the_trained_save(run_cli):
    assert "play --agent 'Pip (tictactoe)'" in run_cli("train tictactoe --steps 1").stdout


def test_copy_export_and_match_resolve_a_rival_name(run_cli, repository, tmp_path):
    run_cli("agents copy Pip Ada")
    run_cli("agents", "export", "Pip", tmp_path / "pip.npz")
    assert repository.load("Ada").world.name == Agent.load(tmp_path / "pip.npz").world.name == "nim"
    assert run_cli("match Pip random --games 2 --json").json["world"] == "nim"
    result = run_cli("match Pip random --games 2 --world tictactoe")
    assert (result.exit_code, "forfeits" in result.stdout) == (0, False)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("play --agent Pip", NIM_SAVE),
        ("play Pip", NIM_SAVE),
        ("watch --agent Pip", NIM_SAVE),
        ("play tictactoe --agent pip", "Pip"),
        ("play dungeon:7 --agent Moss", MAIN_DUNGEON_SAVE),
        ("play tictactoe:4x3:3 --agent Pip", "Pip (3 in a row on 4x3)"),
    ],
)
def test_game_commands_resolve_a_rival_name(run_cli, monkeypatch, command, expected):
    controllers = []
    monkeypatch.setattr(screens, "_run_app", lambda controller, _: controllers.append(controller))
    run_cli(command)
    (controller,) = controllers
    controller.close()
    controller.session.close()
    assert controller.session.save_name == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("nim", NIM_SAVE),
        ("dungeon:7", MAIN_DUNGEON_SAVE),
        ("nim --seed 1", "nim-rival"),
        ("nim --alpha 0.5", "nim-rival"),
        ("nim --learner rival", "nim-rival"),
        ("tictactoe:4x3:3", "tictactoe-4x3-3-n-tuple"),
    ],
)
def test_train_selects_the_played_rival_unless_customized(run_cli, arguments, expected):
    assert run_cli(f"train {arguments} --steps 1 --json").json["agent"] == expected


def test_rival_trained_in_a_new_world_is_the_one_played_there(run_cli, open_controller):
    save_name = run_cli("train tictactoe:4x3:3 --agent Pip --steps 10 --json").json["agent"]
    controller = open_controller("tictactoe:4x3:3")
    assert (controller.session.save_name, controller.agent_name) == (save_name, "Pip")
    assert controller.agent.steps == 10


@pytest.mark.parametrize("command", ["delete Pip", "rename Pip Ada"])
def test_delete_and_rename_take_only_a_full_name(run_cli, repository, command):
    assert run_cli(f"agents {command}").exit_code == 0
    assert (repository.find_name("Pip"), repository.find_name(NIM_SAVE)) == (None, NIM_SAVE)
    result = run_cli(f"agents {command}")
    assert (result.exit_code, repository.find_name(NIM_SAVE)) == (2, NIM_SAVE)
    assert f"full name: {NIM_SAVE!r}" in result.stderr


@pytest.mark.parametrize(
    ("command", "expected"),
    [("eval gomoku", "unknown agent 'gomoku'"), ("train Pop --steps 1", "unknown world 'Pop'")],
)
def test_name_without_a_rival_is_rejected(run_cli, command, expected):
    result = run_cli(command)
    assert (result.exit_code, expected in result.stderr) == (2, True)
