import shlex
import shutil
from pathlib import Path

import pytest

from tuirl import Agent
from tuirl.agents.serialization.savefile import create_snapshot
from tuirl.learners.tabular.learner import TableLearner
from tuirl.training.report import format_run_report
from tuirl.training.trainer import Trainer


def test_train_creates_then_resumes_agent(run_cli, saves_directory):
    first = run_cli("train maze --steps 1000 --alpha 0.2 --json").json
    second = run_cli("train maze --steps 500 --json").json
    assert (first["agent"], first["steps"], second["steps"]) == ("maze-q-learning", 1000, 1500)
    assert Path(second["save"]) == saves_directory / "maze-q-learning.npz"
    assert Agent.load(second["save"]).settings["alpha"] == 0.2
    assert not second["solved"]


def test_train_without_budget_runs_until_solved(run_cli):
    report = run_cli("train", "maze", "--seed", 1, "--agent", "Zoë [b]").stdout
    assert "After    scores -1.09; best -1.09\nSolved   after" in report
    assert "Learning curve" in report
    assert report.endswith("tuirl play --agent 'Zoë [b]'\n")


def test_cli_and_python_api_learn_identical_tables(run_cli):
    agent = Agent.create("maze", seed=5, gamma=0.9)
    agent.train(steps=3000)
    run_cli("train maze --seed 5 --gamma 0.9 --steps 1k")
    assert (
        Agent.load(run_cli("resume --steps 2,000 --json").json["save"]).q.tolist()
        == agent.q.tolist()
    )


def test_preset_applies_settings_and_budget(run_cli):
    result = run_cli("train maze --preset article --json")
    expected_settings = {
        "alpha": 0.3,
        "alpha_half_life": 0,
        "epsilon": 0.5,
        "gamma": 0.9,
        "step_limit": 100,
    }
    assert expected_settings.items() <= result.json["settings"].items()
    assert result.json["steps"] == 50_000
    assert "loiters" in result.stderr


def test_for_option_accepts_unquoted_duration(run_cli):
    assert "for 1h30m or" in run_cli("train --for 90 min maze --steps 10").stdout


def test_resume_prints_changed_setting(run_cli):
    run_cli("train maze --steps 10 --epsilon 0.5")
    assert "epsilon 0.5 → 0.25" in run_cli("resume --steps 10 --epsilon 0.25").stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "maze:walls",
        "maze --learner sarsa",
        "maze --gamma 0.5",
        "maze --seed 2",
        "maze --preset article",
    ],
)
def test_train_rejects_change_to_immutable_setting(run_cli, save_agent, repository, arguments):
    save_agent("Pip", "maze")
    before = repository.get_path("Pip").read_bytes()
    result = run_cli(f"train {arguments} --agent Pip --steps 10")
    assert result.exit_code == 2
    assert result.stderr.endswith("add --agent NEW\n")
    assert repository.get_path("Pip").read_bytes() == before


def test_resume_defaults_to_last_trained_agent(run_cli, save_agent):
    for name in ("Ann", "Cy", "Bo"):
        run_cli(f"train maze --steps 10 --agent {name}")
    save_agent("Zed")
    assert run_cli("resume --steps 10 --json").json["agent"] == "Bo"


def test_train_fails_early_on_unwritable_directory(run_cli, tmp_path):
    (tmp_path / "file").touch()
    result = run_cli("--saves", tmp_path / "file" / "saves", "train", "maze", "--for", "8h")
    assert result.exit_code == 1
    assert result.stderr.startswith("tuirl: cannot write to")


@pytest.fixture
def run_interrupted(run_cli, monkeypatch):
    """Return a function that runs a command and stops its training immediately."""

    def run_command(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(Trainer, "_train_batches", lambda trainer, _: trainer.stop())
            return run_cli(*arguments)

    return run_command


def test_resume_prefers_interrupted_run_to_later_finished_run(run_cli, run_interrupted):
    run_interrupted("train maze --steps 70 --agent Ann")
    run_cli("train maze --steps 10 --agent Bo")
    resumed = run_cli("resume --json").json
    assert (resumed["agent"], resumed["steps"]) == ("Ann", 70)


def test_resume_accepts_name_with_leading_hyphen(run_cli, run_interrupted, monkeypatch):
    monkeypatch.setattr(shutil, "which", str)
    report = run_interrupted("train maze --steps 70 --agent -x").stdout
    resume_line = next(line for line in report.splitlines() if line.startswith("Finish it"))
    assert run_cli(*shlex.split(resume_line)[3:]).exit_code == 0
    assert run_cli("resume -x --steps 5 --json").json["steps"] == 75
    assert run_cli("agents rename -x y").exit_code == 0


def test_run_report_excludes_later_training(run_cli, repository):
    after = run_cli("train maze --seed 1 --steps 100 --agent Pip --json").json["after"]["summary"]
    with repository.acquire_lock("Pip", "watched") as lock:
        (agent := lock.load()).train()
        lock.save(create_snapshot(agent))
    run = run_cli("status --json").json["runs"][0]
    assert (run["strength"], run["solved"], agent.solved) == (after, False, True)
    report = format_run_report(
        repository.read_entry("Pip").header, repository.read_history("Pip"), 80, 20
    )
    assert report[6:8] == [f"After    {after}", "Solved   not yet"]


def test_stalled_run_is_reported_without_resume_hint(run_cli):
    report = run_cli("train maze --alpha 0").stdout
    assert "With alpha 0 the agent learns nothing." in " ".join(report.split())
    assert "Finish it" not in report
    assert "stalled" in run_cli("status").stdout


def test_json_output_excludes_learner_output(run_cli, monkeypatch):
    monkeypatch.setattr(TableLearner, "validate_arrays", lambda _: print("hello"))
    for arguments in ("train maze --steps 9 --agent Pip", "eval Pip", "agents show Pip"):
        result = run_cli(f"{arguments} --json")
        assert (result.json["steps"], result.stderr.count("hello") > 0) == (9, True)


def test_train_prints_parse_summary(run_cli, tmp_path):
    (maze_path := tmp_path / "mine.txt").write_text("S.#\n..G\n")
    assert "mine.txt as 3x2" in run_cli("train", maze_path, "--steps", 5).stderr.splitlines()[0]


STUDENT_SOURCE = """
from tuirl import Student

class Mine(Student):
    settings = {"kappa": 1.0}

    def begin(self):
        self.seen = {}

    def learn(self, state, action, reward, successor, ended):
        self.seen[state] = self.seen.get(state, 0) + 1
        self.q[state, action] += self.kappa * reward / self.seen[state]
"""


def test_student_agent_resumes_only_with_source_file(run_cli, repository, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(STUDENT_SOURCE)
    assert (
        run_cli("train maze --learner mine.py --seed 1 --steps 200 --json").json["agent"]
        == "maze-mine"
    )
    assert b"self.seen" not in repository.get_path("maze-mine").read_bytes()
    assert run_cli("agents copy maze-mine Copy").exit_code == run_cli("eval Copy").exit_code == 0
    assert run_cli("agents export Copy q.npy").exit_code == 0
    result = run_cli("resume Copy --steps 100")
    assert (result.exit_code, "--learner mine.py" in result.stderr) == (2, True)
    assert run_cli("resume Copy --learner mine.py --steps 100").exit_code == 0
    uninterrupted_agent = Agent.create("maze", "mine.py", seed=1)
    uninterrupted_agent.train(steps=300)
    assert repository.load("Copy").q.tolist() == uninterrupted_agent.q.tolist()
    assert "kappa 1.0 → 0.5" in run_cli("resume Copy --learner mine.py:kappa=0.5 --steps 1").stderr


def test_student_code_error_does_not_mark_save_corrupt(run_cli, repository, tmp_path):
    (path := tmp_path / "mine.py").write_text(STUDENT_SOURCE)
    run_cli(f"train maze --learner {path} --agent Pip --steps 10")
    path.write_text(STUDENT_SOURCE.replace("self.seen = {}", "int('x')"))
    assert "mine.py, line 8: ValueError" in run_cli(f"resume --learner {path} --steps 10").stderr
    assert repository.load("Pip").steps == 10


def test_report_lists_refuted_human_wins(run_cli, repository):
    agent = Agent.create("tictactoe", seed=1)
    agent.learn_from([0, 3, 1, 4, 2], seat=1)
    with repository.acquire_lock("Pip", "played") as lock:
        lock.save(create_snapshot(agent))
    assert "Your win no longer works.\n  Game 1: on move" in run_cli("resume Pip").stdout
    (win,) = run_cli("resume Pip --steps 1 --json").json["old_wins"]
    assert win["answer"]["now"] != win["answer"]["was"]


def test_train_resumes_agent_in_its_sampled_bandit(run_cli):
    assert [run_cli("train bandit --steps 5 --json").json["steps"] for _ in range(2)] == [5, 10]
