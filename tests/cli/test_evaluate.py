import numpy as np
import pytest


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("maze --gamma 0.9", -0.414038),
        ("maze", -1.089700),
        ("maze:walls --gamma 0.9", -0.355519),
        ("maze:walls --gamma 0.99", -0.429266),
        ("maze:dyna --gamma 0", 0),
        ("tictactoe", 0.5),
        ("nim", 1),
    ],
)
def test_solve_matches_reference_value(run_cli, arguments, expected):
    assert run_cli(f"solve {arguments} --json").json["start_value"] == pytest.approx(
        expected, abs=1e-6
    )


def test_solve_prints_policy_and_warns_if_it_never_terminates(run_cli):
    default_result, low_gamma_result = run_cli("solve maze"), run_cli("solve maze --gamma 0.9")
    assert default_result.stdout.endswith("→ G\n")
    assert (default_result.stderr, "loiters" in low_gamma_result.stderr) == ("", True)


def test_eval_distinguishes_trained_agent_and_leaves_saves_unchanged(
    run_cli, save_agent, saves_directory
):
    save_agent("Blank", "maze")
    run_cli("train maze --agent Adept --seed 1")
    before = {path: path.read_bytes() for path in saves_directory.rglob("*.npz")}
    untrained, trained = (run_cli(f"eval {name} --json").json for name in ("Blank", "Adept"))
    assert (untrained["solved"], trained["solved"]) == (False, True)
    assert trained["start_value"] == pytest.approx(-1.0897, abs=0.0011)
    assert run_cli("eval Adept").stdout.endswith("→ G\n")
    assert {path: path.read_bytes() for path in saves_directory.rglob("*.npz")} == before


def test_solve_explains_unbounded_value(run_cli, tmp_path):
    path = tmp_path / "unbounded.txt"
    path.write_text("step: 1\nslip: 0\ndiscount: 1\nS.G\n")
    output, fields = run_cli("solve", path).stdout, run_cli("solve", path, "--json").json
    assert ("unbounded" in output, "earning for ever" in output, ",000" in output) == (
        True,
        True,
        False,
    )
    assert (fields["start_value"], fields["unbounded"]) == (None, True)


def test_solve_does_not_round_small_value_to_zero(run_cli, tmp_path):
    path = tmp_path / "far.txt"
    path.write_text(f"step: 0\nslip: 0\ndiscount: 0.1\nS{'.' * 20}G\n")
    assert "worth 1e-20\n" in run_cli("solve", path).stdout


def test_out_option_writes_values_and_overwrites_only_with_force(run_cli, save_agent, tmp_path):
    agent, path = save_agent("Ada", "maze:4x3", steps=200), tmp_path / "v.npz"
    assert run_cli("solve", "forest", "--gamma", "0.9", "--out", path).exit_code == 0
    assert "exists already" in run_cli("eval", "Ada", "--out", path).stderr
    assert np.load(path)["V"] == pytest.approx([26.244, 29.484, 33.484])
    assert run_cli("eval", "Ada", "--out", path, "--force").exit_code == 0
    assert np.array_equal(np.load(path)["Q"], agent.q)
    assert run_cli("solve", "nim", "--out", tmp_path / "n.csv").exit_code == 2
