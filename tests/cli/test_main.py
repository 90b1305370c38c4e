import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train mase", "unknown world 'mase'; choose from: "),
        ("train maze --learner ql", "unknown learner 'ql'; choose from: q-learning, "),
        ("train maze --learner td", "'td' does not support maze; choose from: q-learning"),
        ("train maze --alpha 2", "alpha must be a number from 0 to 1, not '2'"),
        ("train tictactoe --gamma 0.9", "unknown rival setting 'gamma'; choose from: alpha"),
        ("train maze --for 8", "--for: '8' is not a duration"),
        ("train maze --steps 1e30", "steps must be a whole number from 0 to 10^18"),
        ("train maze --checkpoint-every 0", "must be above 0"),
        ("train maze --threads 0", "threads must be from 1"),
        ("train maze --agent ../up", "a name cannot contain '/'"),
        ("train gomoku --until-solved", "gomoku has no exact solution"),
        ("train", "name a WORLD, or give only --for TIME"),
        ("train --for 1h", "you have played no rival yet"),
        ("train --for 1h --alpha 0.1", "settings need a WORLD"),
        ("resume", "has been trained yet"),
        ("eval Pop", "unknown agent 'Pop'; choose from: Pip"),
        ("solve gomoku", "too large to solve"),
        ("solve maze --gamma 1.5", "gamma must be"),
        ("agents export Pip pip.xls", "unknown export format '.xls'"),
        ("play maze --agent Pip", "give --agent NEW"),
        ("play", "needs a terminal"),
        ("train maze --learning-rate 0.1", "--alpha"),
        ("train maze --learner ql", "Did you mean q-learning?"),
        ("train FrozenLake-v1", "gym:FrozenLake-v1"),
        ("train connect4", "four-in-a-row"),
        ("agents --saves ~nobody-at-all/x", "no such home directory"),
        (f"resume {'n' * 300}", "nnn…'; choose from: Pip"),
        ("trian", "unknown command 'trian'; choose from: play"),
    ],
)
def test_usage_error_prints_one_line_and_exits_with_2(
    run_cli, save_agent, repository, arguments, message
):
    save_agent("Pip")
    result = run_cli(arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert repository.list_names() == ["Pip"]


@pytest.mark.parametrize(
    ("arguments", "excluded_modules"),
    [
        ("--help", ["numpy", "textual"]),
        ("agents", ["numba", "textual"]),
        ("solve maze", ["textual"]),
    ],
)
def test_command_skips_unneeded_imports(arguments, excluded_modules):
    command = [sys.executable, "-X", "importtime", "-m", "tuirl", *arguments.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "click" in imports
    assert not set(excluded_modules) & set(imports)


def test_worlds_command_lists_compatible_learners(run_cli):
    learners_by_environment = {
        entry["name"]: entry["learners"] for entry in run_cli("worlds --json").json["worlds"]
    }
    assert learners_by_environment["tictactoe"][:1] == ["rival"]
    assert "td" in learners_by_environment["tictactoe"]
    assert "td" not in learners_by_environment["maze"]
    assert "q-learning (default)" in run_cli("worlds").stdout


def test_misspelled_name_gets_suggestion(run_cli):
    assert "Did you mean gomoku" in run_cli("train gomuku").stderr
    assert "Did you mean" not in run_cli("train chess").stderr


@pytest.mark.parametrize(
    "arguments", ["agents --saves {}", "agents export Pip {}.csv", "agents import {}"]
)
def test_overlong_path_prints_one_line_error(run_cli, save_agent, tmp_path, arguments):
    save_agent("Pip")
    result = run_cli(arguments.format(tmp_path / ("n" * 300)))
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)


def test_redirected_output_is_utf8_under_legacy_code_page():
    command = [sys.executable, "-m", "tuirl", "solve", "maze"]
    environment_variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert (
        "→"
        in subprocess.run(command, capture_output=True, env=environment_variables).stdout.decode()
    )
