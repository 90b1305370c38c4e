import csv
import json
import statistics
import sys

import pytest

from tuirl import Agent

SHORT_RUN_ARGUMENTS = "--seeds 3 --steps 20k --points 8"
OVERSIZED_SWEEP_ARGUMENTS = " ".join(
    f"--vary {name}={','.join(str(k / 60) for k in range(60))}"
    for name in ("alpha", "epsilon", "gamma", "trace-decay")
)


def test_compare_prints_chart_and_table_without_saving_agents(run_cli, saves_directory):
    code, out, _ = run_cli(
        f"compare maze:dyna --learners q-learning,value-iteration {SHORT_RUN_ARGUMENTS}"
    )
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert code == 0
    assert rows[0].startswith("maze:dyna: greedy return; 3 seeds of 20")
    assert rows[-2].startswith("A q-learning 0.5133 ± 0 ")
    assert rows[-1].startswith("B value-iteration (planned) 0.5133 ± 0 ")
    assert " 0.5133 3/3 " in rows[-2]
    assert any("⠀" < glyph <= "⣿" for glyph in out)
    assert not list(saves_directory.glob("*"))


def test_compare_writes_seeds_to_csv_and_statistics_to_json(run_cli, tmp_path):
    arguments = f"compare maze {SHORT_RUN_ARGUMENTS} --seed 5 --json --out {tmp_path}"
    printed = run_cli(f"{arguments}/a.json").json
    assert json.loads((tmp_path / "a.json").read_text()) == printed
    assert printed["at"] == [*range(0, 20_001, 2500)]

    run_cli(f"{arguments}/a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    final = {row["seed"]: float(row["score"]) for row in rows if row["steps"] == "20000"}
    (result,) = printed["learners"]
    assert len(rows) == 27
    assert final == dict(zip("567", result["final"], strict=True))
    assert result["mean"][-1] == pytest.approx(statistics.mean(final.values()))
    assert result["sd"][-1] == pytest.approx(statistics.stdev(final.values()))


def test_compare_overwrites_only_with_force(run_cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("mine")
    code, _, err = run_cli(f"compare maze {SHORT_RUN_ARGUMENTS} --out {path}")
    assert (code, path.read_text()) == (2, "mine")
    assert "--force" in err
    assert run_cli(f"compare maze {SHORT_RUN_ARGUMENTS} --out {path} --force").exit_code == 0
    assert path.read_text().startswith("learner,seed,steps,score")


def test_compare_applies_setting_to_learners_that_declare_it(run_cli):
    arguments = "--learners sarsa:epsilon=0.4,dyna-q --vary planning-steps=0,5 --epsilon 0.2"
    learners = run_cli(f"compare maze:4x3 {arguments} {SHORT_RUN_ARGUMENTS} --json").json[
        "learners"
    ]
    assert [
        (
            learner["label"],
            learner["settings"]["epsilon"],
            learner["settings"].get("planning_steps"),
        )
        for learner in learners
    ] == [
        ("sarsa epsilon=0.4", 0.4, None),
        ("dyna-q planning-steps=0", 0.2, 0),
        ("dyna-q planning-steps=5", 0.2, 5),
    ]


def test_then_option_applies_to_learners_that_declare_setting(run_cli):
    arguments = "--learners q-learning,value-iteration --then alpha=0"
    frozen, _ = run_cli(f"compare maze {arguments} {SHORT_RUN_ARGUMENTS} --json").json["learners"]
    assert frozen["mean"][3] != frozen["mean"][4] == frozen["mean"][8]


@pytest.mark.parametrize("learners", ["q-learning,sarsa", "sarsa,q-learning"])
def test_compare_shares_default_settings_regardless_of_learner_order(run_cli, learners):
    arguments = f"compare maze:cliff --learners {learners} --measure earned --seeds 2"
    first_settings, second_settings = (
        learner["settings"] for learner in run_cli(f"{arguments} --json").json["learners"]
    )
    for name in ("epsilon", "epsilon_half_life", "start", "step_limit"):
        assert (
            first_settings[name]
            == second_settings[name]
            == Agent.create("maze:cliff").settings[name]
        )
    out = run_cli(arguments).stdout
    assert "All with epsilon=0.5 " in out
    assert "differs in" not in out


def test_compare_table_lists_differing_settings(run_cli):
    out = run_cli(
        f"compare maze:4x3 --learners q-learning,sarsa:epsilon=0.25 {SHORT_RUN_ARGUMENTS}"
    ).stdout
    assert "epsilon" not in out.splitlines()[1]
    header, first_row, second_row = out.splitlines()[-3:]
    assert first_row[header.index("differs in") :] == "epsilon=0.5"
    assert second_row.startswith("B  sarsa epsilon=0.25")


def test_compare_writes_image_or_fails_early_without_matplotlib(run_cli, tmp_path, monkeypatch):
    arguments = f"compare maze:4x3 {SHORT_RUN_ARGUMENTS} --out {tmp_path}"
    assert run_cli(f"{arguments}/a.svg").exit_code == 0
    assert "<!-- greedy return -->" in (tmp_path / "a.svg").read_text("utf-8")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    code, out, err = run_cli(f"{arguments}/b.pdf")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert "tuirl[plot]" in err


def test_compare_json_excludes_learner_output(run_cli, tmp_path):
    (path := tmp_path / "loud.py").write_text(
        "import tuirl\nprint('hi')\nclass Loud(tuirl.Student):\n"
        "    def learn(self, *step): print(step)\n"
    )
    result = run_cli(f"compare maze:4x3 --learners {path} --seeds 2 --steps 3 --json")
    assert result.json["seeds"] == 2
    assert result.stderr.count("\n") == 7


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGHUP")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_signal_interrupts_infinite_loop_in_learner(run_cli, tmp_path, signal_name):
    (path := tmp_path / "stuck.py").write_text(
        "import os, signal, tuirl\nclass Stuck(tuirl.Student):\n    def learn(self, *step):\n"
        f"        os.kill(os.getpid(), signal.{signal_name})\n        while True: pass\n"
    )
    code, _, err = run_cli(f"compare maze:4x3 --learners {path}")
    assert (code, err) == (1, "tuirl: interrupted before any seed was finished\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("maze --learners sarsaa", "sarsa"),
        ("maze --learners td", "does not support maze"),
        ("maze --learners sarsa,sarsa", "listed twice"),
        ("maze --learners nowhere.py", "no learner file"),
        ("maze --learners sarsa:alpha=2", "alpha must be"),
        ("maze --learners sarsa:alpha=0.1 --vary alpha=0.2,0.3", "alpha is given twice"),
        ("maze --bonus 1", "none of these learners has the setting bonus"),
        ("maze --then bonus=1", "none of these learners has the setting bonus"),
        ("maze --vary alpha", "NAME=VALUE"),
        ("maze --vary gamma=0,.1,.2,.3,.4 --vary alpha=0,.1,.2", "from 1 to 12, not 15"),
        (f"maze {OVERSIZED_SWEEP_ARGUMENTS}", "not 12,960,000"),
        ("maze --vary kappa=1,2", "unknown setting 'kappa'"),
        ("maze --across alpha=0.5,0.1", "increasing order"),
        ("maze --across start=start,both", "across takes numbers"),
        ("maze --across alpha=0,1 --vary alpha=0,1", "alpha is given twice"),
        ("maze --then world=maze:cliff", "same size"),
        ("maze --at 5", "`then` is not given"),
        ("maze --steps 10 --then alpha=0 --at 10", "at must be from 0 to 9"),
        ("maze --seeds 100k --points 1000", "the limit is 50,000,000"),
        ("maze --measure rewards", "unknown measure"),
        ("maze --measure residual", "q-learning is not a planner"),
        ("maze --measure error --learners evolution", "keeps no values"),
        ("nim --measure optimal", "exact solution of an MDP"),
        ("nim --policy", "can be drawn"),
        ("maze --then gamma=0.5", "fixed at creation"),
        ("maze --seeds 0", "seeds must be"),
        ("maze --threads 0", "threads must be"),
        ("maze --steps 5 --episodes 5", "not both"),
        ("maze --measure length --steps 5", "give episodes"),
        ("maze --measure earned --learners value-iteration", "plays no episodes"),
        ("maze --out a.txt", ".csv"),
        ("maze --out nowhere/a.csv", "no directory"),
    ],
)
def test_compare_reports_usage_error_on_one_line(run_cli, arguments, message):
    code, out, err = run_cli(f"compare {arguments}")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
