import random
from collections import Counter, defaultdict, deque, namedtuple

import numpy as np
import pytest

from tuirl import Agent, Student, TuirlError, UsageError

Seen = namedtuple("Seen", "reward successor")


class Model:
    def __init__(self):
        self.last = {}


class Dyna(Student):
    """A student that stores its state in every commonly used container type."""

    settings = {"replays": 2, "fade": 0.99}  # noqa: RUF012

    def begin(self):
        self.stacked_tables = np.zeros((2, *self.q.shape))
        self.table_view = self.stacked_tables[0]
        self.q_alias = self.q
        self.counts = defaultdict(lambda: defaultdict(int))
        self.rows = defaultdict(lambda: np.zeros(self.q.shape[1]))
        self.model, self.recent, self.visited_states = Model(), deque(maxlen=5), set()
        self.action_counts, self.python_rng, self.scale = (
            Counter(),
            random.Random(1),
            lambda x: x / 2,
        )

    def learn(self, state, action, reward, successor, ended):
        self.counts[state][action] += 1
        self.rows[state][action] += 1
        self.table_view[state, action] += reward
        self.model.last[state, action] = Seen(np.float32(reward), None if ended else successor)
        self.recent.append((state, action))
        self.visited_states.add(state)
        self.action_counts[action] += 2**70
        self.fade *= 0.99
        for _ in range(self.replays):
            state_action = self.python_rng.choice(self.recent)
            outcome = self.model.last[state_action]
            next_value = 0 if outcome.successor is None else self.q[outcome.successor].max()
            noise = (
                self.scale(
                    self.stacked_tables[0][state_action]
                    + len(self.visited_states)
                    + self.rows[state_action[0]].sum()
                )
                * 1e-6
            )
            td_error = (
                outcome.reward + self.gamma * next_value + noise * self.fade - self.q[state_action]
            )
            self.q_alias[state_action] += td_error / self.counts[state_action[0]][state_action[1]]


@pytest.mark.parametrize("world", ["maze:4x3", "gambler", "tictactoe"])
def test_resumed_student_matches_uninterrupted_run(world, tmp_path):
    uninterrupted, resumed = (Agent.create(world, Dyna, seed=1, replays=3) for _ in range(2))
    uninterrupted.train(steps=300)
    resumed.train(steps=103)
    resumed.save(tmp_path / "a.npz")
    Agent.load(tmp_path / "a.npz").save(tmp_path / "b.npz")
    resumed = Agent.load(tmp_path / "b.npz", learner=Dyna)
    resumed.train(steps=197)
    assert resumed.q.tolist() == uninterrupted.q.tolist()
    assert resumed.learner.student.action_counts == uninterrupted.learner.student.action_counts


def test_student_save_is_evaluated_and_exported_without_running_code(
    run_cli, write_learner_file, tmp_path
):
    marker_path = tmp_path / "ran"
    path = write_learner_file(
        f"import tuirl\nopen({str(marker_path)!r}, 'w').close()\nclass Mine(tuirl.Student):\n"
        "    settings = {'kappa': 1.0}\n"
        "    def learn(self, state, action, *_): self.q[state, action] = self.kappa\n"
    )
    assert run_cli(f"train maze:4x3 --learner {path}:kappa=7 --agent a --steps 20").exit_code == 0
    marker_path.unlink()
    assert run_cli("eval a --json").json["learner"] == "mine.py"
    assert run_cli(f"agents export a {tmp_path}/a.npy").exit_code == 0
    assert np.load(tmp_path / "a.npy").max() == 7
    exit_code, _, stderr = run_cli("train maze:4x3 --agent a --steps 5")
    assert exit_code != 0
    assert "--learner mine.py" in stderr
    assert not marker_path.exists()
    assert run_cli(f"train maze:4x3 --agent a --learner {path} --steps 5").exit_code == 0
    assert run_cli("eval a --json").json["steps"] == 25


def test_save_error_names_unserializable_attribute(tmp_path):
    agent = Agent.create("maze:4x3", Dyna)
    agent.learner.student.odd = [object()]
    with pytest.raises(TuirlError, match=r"Dyna: self\.odd cannot be saved"):
        agent.save(tmp_path / "a.npz")


def test_restore_rejects_class_outside_student_module():
    learner = Agent.create("maze:4x3", Dyna).learner
    tampered_data = learner.serialize_attributes().replace(b"Model", b"Agent")
    with pytest.raises(TuirlError, match="do not fit Dyna"):
        learner.restore_attributes(tampered_data)


def test_compare_varies_and_changes_custom_settings():
    import tuirl

    comparison = tuirl.compare(
        "maze:4x3", [Dyna, "sarsa"], vary={"replays": [0, 4]}, then={"fade": 1}, steps=20, seeds=2
    )
    assert [*comparison.agents] == ["Dyna replays=0", "Dyna replays=4", "sarsa"]
    without_replay, with_replay = (comparison[index].agents[1] for index in (0, 1))
    assert (
        without_replay.q.tolist()
        == Agent.create("maze:4x3", seed=1).q.tolist()
        != with_replay.q.tolist()
    )
    assert with_replay.learner.student.fade == pytest.approx(0.99**10)
    with pytest.raises(UsageError, match="replays must be a whole number"):
        Agent.create("maze:4x3", Dyna, replays=0.5)
