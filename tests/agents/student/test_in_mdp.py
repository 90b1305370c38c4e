import re
from pathlib import Path

import pytest

from tuirl import Agent
from tuirl.agents.student import create_student_entry

MANUAL_PATH = Path(__file__).parents[3] / "docs" / "learn" / "classroom.md"
CLASS_HEADER = "from tuirl.agents.student import Student\nclass Mine(Student):\n"
LEARN_SIGNATURE = "    def learn(self, state, action, reward, successor, ended):\n        "
Q_LEARNING_BODY = """future = 0 if ended else self.q[successor].max()
        self.q[state, action] += self.alpha * (reward + self.gamma * future - self.q[state, action])
"""


def test_manual_student_example_learns_in_compare(run_cli, write_learner_file):
    blocks = re.findall(r"```python\n(.*?)```", MANUAL_PATH.read_text(encoding="utf-8"), re.DOTALL)
    (example,) = (block for block in blocks if "(Student)" in block)
    command = (
        f"compare maze:dyna --learner {write_learner_file(example)} "
        "--seeds 2 --steps 15k --points 2"
    )
    (result,) = run_cli(f"{command} --json").json["learners"]
    assert result["mean"][0] < 0.01
    assert result["mean"][-1] > 0.85 * result["optimum"]


def test_q_learning_student_matches_builtin_learner(write_learner_file):
    entry = create_student_entry(
        write_learner_file(CLASS_HEADER + LEARN_SIGNATURE + Q_LEARNING_BODY)
    )
    student_agent, builtin_agent = (
        Agent.create("maze", learner, seed=1) for learner in (entry, "q-learning")
    )
    for agent in (student_agent, builtin_agent):
        agent.train(steps=2000)
    assert student_agent.q.tolist() == builtin_agent.q.tolist()


def test_training_calls_every_student_hook(write_learner_file):
    hooks = """self.seen.append(action)
    def begin(self): self.seen = []
    def choose(self, state): return 3
    def end_episode(self): self.seen.append("end")
"""
    entry = create_student_entry(write_learner_file(CLASS_HEADER + LEARN_SIGNATURE + hooks))
    agent = Agent.create("maze:dyna", entry, start="start", step_limit=2)
    agent.train(steps=5)
    assert agent.learner.student.seen == [3, 3, "end", 3, 3, "end", 3]


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        ("x = 1", "must define one subclass"),
        ("x = 1\ndef (", "mine.py, line 2: SyntaxError"),
        (CLASS_HEADER + "    pass", "write a method `learn`"),
        (CLASS_HEADER + LEARN_SIGNATURE + "1 / 0", "mine.py, line 4: ZeroDivisionError"),
        (CLASS_HEADER + LEARN_SIGNATURE + "raise SystemExit", "mine.py, line 4: SystemExit"),
        (CLASS_HEADER + LEARN_SIGNATURE + "self.q[0, 0] = float('nan')", "an infinity or a NaN"),
        (CLASS_HEADER + "    def choose(self, state): return 4", "from 0 to 3, not 4"),
    ],
)
def test_student_error_is_reported_in_one_line(
    run_cli, write_learner_file, source, expected_message
):
    status, _, stderr = run_cli(
        f"compare maze --learner {write_learner_file(source)} --seeds 2 --steps 10"
    )
    assert status != 0
    assert expected_message in stderr
    assert stderr.count("\n") == 1


def test_copy_duplicates_student_attributes_independently(write_learner_file):
    hooks = """self.seen.append(state); self.q[state, action] += 1
    def begin(self): self.seen = []"""
    agent = Agent.create(
        "maze",
        create_student_entry(write_learner_file(CLASS_HEADER + LEARN_SIGNATURE + hooks)),
        initial_value=0,
    )
    agent.train(steps=5)
    copied = agent.copy(gamma=0.5)
    copied.train(steps=2)
    assert [len(instance.learner.student.seen) for instance in (agent, copied)] == [5, 7]
    assert (agent.q.sum(), copied.q.sum(), copied.learner.student.gamma) == (5, 7, 0.5)


def test_infinite_loop_is_reported_with_line_number(run_cli, write_learner_file, monkeypatch):
    monkeypatch.setattr("tuirl.user_code.watchdog.CALL_TIMEOUT_SECONDS", 0.1)
    path = write_learner_file(CLASS_HEADER + LEARN_SIGNATURE + "while True: state += 1")
    status, _, stderr = run_cli(f"train maze --learner {path} --steps 10")
    assert status == 1
    assert "mine.py, line 4: the call timed out; check for an infinite loop" in stderr


def test_unmasked_max_ignores_illegal_actions(write_learner_file):
    entry = create_student_entry(
        write_learner_file(CLASS_HEADER + LEARN_SIGNATURE + Q_LEARNING_BODY)
    )
    student_agent, builtin_agent = (
        Agent.create("max-bias", learner, seed=1) for learner in (entry, "q-learning")
    )
    for agent in (student_agent, builtin_agent):
        agent.learner.run(3000, 3000, compiled=False)
    legal = builtin_agent.world.mdp.legal
    assert student_agent.q[legal].tolist() == builtin_agent.q[legal].tolist()


def test_gymnasium_student_matches_builtin_learner_after_resume(write_learner_file, tmp_path):
    path = write_learner_file(CLASS_HEADER + LEARN_SIGNATURE + Q_LEARNING_BODY)
    student_agent, builtin_agent = (
        Agent.create("gym:Blackjack-v1", learner, seed=1) for learner in (path, "q-learning")
    )
    builtin_agent.learner.run(300, 300, compiled=False)
    student_agent.learner.run(101, 300)
    student_agent.save(tmp_path / "a.npz")
    student_agent = Agent.load(tmp_path / "a.npz", learner=path)
    student_agent.learner.run(199, 300)
    assert student_agent.q.tolist() == builtin_agent.q.tolist()
    assert len({*student_agent.q.ravel().tolist()}) > 10
