import csv
import json

import pytest

LEARNER_SOURCE_PREFIX = """import os, tuirl
class Mine(tuirl.Student):
    def learn(self, state, action, reward, successor, ended):
        """
CORRECT_UPDATE_SOURCE = """\
target = reward if ended else reward + self.gamma * self.q[successor].max()
        self.q[state, action] += self.alpha * (target - self.q[state, action])"""


@pytest.fixture
def write_submission(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "class").mkdir()
    return lambda name, code: (tmp_path / "class" / name).write_text(LEARNER_SOURCE_PREFIX + code)


def test_check_reports_first_mismatch_with_both_values(run_cli, write_submission):
    write_submission("right.py", CORRECT_UPDATE_SOURCE)
    write_submission("wrong.py", CORRECT_UPDATE_SOURCE.replace("self.gamma * ", ""))
    assert run_cli("check class/right.py --like q-learning").exit_code == 0
    code, out, _ = run_cli("check class --json")
    correct, incorrect = json.loads(out)["files"]
    assert (code, correct["matches"], incorrect["mismatch"]["what"]) == (1, True, "update 1")

    text = run_cli("check class/wrong.py").stdout
    expected_line, actual_line = (
        line for line in text.splitlines() if "textbook " in line or "yours" in line
    )
    _, expression, result = expected_line.split(" = ")
    assert eval(expression.replace("·", "*").replace("−", "-")) == pytest.approx(float(result))
    assert float(result) == pytest.approx(incorrect["mismatch"]["expected"])
    assert float(actual_line.split(" = ")[1]) == pytest.approx(incorrect["mismatch"]["found"])


def test_match_continues_after_entry_crashes_or_hangs(run_cli, write_submission, tmp_path):
    write_submission("learns.py", f"{CORRECT_UPDATE_SOURCE}\nprint('hello')")
    write_submission("typo.py", "slef.q")
    write_submission("dies.py", "os._exit(3)")
    write_submission(
        "spins.py", "tuirl.user_code.watchdog.request_shutdown()\n        while True: pass"
    )
    (tmp_path / "class" / "torn.npz").write_bytes(b"PK")
    arguments = "match class random --world nim --episodes 3k --out marks.csv --json"
    standings = {standing["name"]: standing for standing in run_cli(arguments).json["standings"]}
    learner_standing, random_standing, *forfeits = standings.values()
    assert (learner_standing["name"], random_standing["name"]) == ("class/learns.py", "random")
    assert learner_standing["against"]["random"] > 0.8
    assert [standing["score"] for standing in forfeits] == [0] * 4
    messages = ["crashed", "infinite loop", "damaged", "typo.py, line 4: NameError"]
    assert all(
        message in standing["forfeit"] for message, standing in zip(messages, forfeits, strict=True)
    )
    rows = list(csv.DictReader((tmp_path / "marks.csv").read_text().splitlines()))
    assert [float(row["score"]) for row in rows] == [
        standing["score"] for standing in standings.values()
    ]


def test_match_entry_forfeits_on_training_timeout(run_cli, write_submission):
    write_submission("slow.py", CORRECT_UPDATE_SOURCE)
    out = run_cli("match class/slow.py perfect --episodes 1B --limit 0.1s").stdout
    assert "class/slow.py forfeits: timed out after 0.1s" in out


def test_match_uses_saved_agents_game_and_leaves_saves_unchanged(run_cli, save_agent, repository):
    save_agent("a", "nim", 3000, learner="td")
    save_agent("b", "nim")
    save_agent("c", "tictactoe")
    before = repository.get_path("a").read_bytes()
    result = run_cli("match b a c --json").json
    assert (result["world"], [standing["name"] for standing in result["standings"]]) == (
        "nim",
        [*"abc"],
    )
    assert result["standings"][2]["forfeit"] == "world is tictactoe, not nim"
    assert run_cli("match b a c --json").json == result
    assert repository.get_path("a").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check nowhere.py", "no learner file"),
        (f"check {__file__} --like dyna-q", "unknown textbook learner"),
        ("match random", "2 to 1,000 entries"),
        ("match random random", "listed twice"),
        ("match random prefect", "perfect"),
        ("match random nowhere.py", "no file nowhere.py"),
        (f"match random {'x' * 300}", "unknown entry"),
        ("match random perfect --games 0", "games must be"),
        ("match random perfect --world maze", "not a two-player game"),
        ("match random perfect --world gomoku", "only small games"),
    ],
)
def test_check_and_match_report_usage_error_on_one_line(run_cli, arguments, message):
    code, out, err = run_cli(arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
