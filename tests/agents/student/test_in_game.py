import numpy as np
import pytest

from tuirl import Agent, Student, TuirlError, UsageError
from tuirl.interchange.export import export_agent


class QLearning(Student):
    def learn(self, state, action, reward, successor, ended):
        target = reward if ended else reward + self.gamma * self.q[successor].max()
        self.q[state, action] += self.alpha * (target - self.q[state, action])


class RecordingStudent(Student):
    def begin(self):
        self.calls = []

    def learn(self, state, action, reward, successor, ended):
        self.calls.append((self.boards[state].tolist().count(0), action, reward, ended))

    def end_episode(self):
        self.calls.append("end")


def test_q_learning_student_learns_optimal_nim_move():
    agent = Agent.create("nim", QLearning, seed=1, opponent="perfect", initial_value=1)
    assert len(agent.best_moves([])) == 12
    agent.train(episodes=3000)
    (move,) = agent.best_moves([])
    assert agent.world.apply_action(agent.world.initial_state, move, 0).tolist() == [1, 4, 5], (
        "3^4^5 is 2"
    )


@pytest.mark.parametrize(
    ("moves", "player_index", "expected_calls"),
    [
        ([0, 3, 1, 4, 2], 0, [(9, 0, 0, False), (7, 1, 0, False), (5, 2, 1, True)]),
        ([0, 3, 1, 4, 2], 1, [(8, 3, 0, False), (6, 4, 0, True)]),
        ([0, 4, 8, 1, 7, 6, 2, 5, 3], 1, [(4, 6, 0, False), (2, 5, 0.5, True)]),
    ],
)
def test_learn_from_passes_student_its_transitions(moves, player_index, expected_calls):
    agent = Agent.create("tictactoe", RecordingStudent)
    agent.learn_from(moves, player_index)
    assert agent.learner.student.calls[-len(expected_calls) - 1 :] == [*expected_calls, "end"]


def test_training_alternates_sides_and_reports_terminal_transitions():
    agent = Agent.create("tictactoe", RecordingStudent, seed=1)
    agent.train(episodes=40)
    calls = agent.learner.student.calls
    end_indices = [index for index, call in enumerate(calls) if call == "end"]
    assert [calls[index + 1][0] for index in [-1, *end_indices[:-1]]] == [9, 8] * 20
    assert [index + 1 for index, call in enumerate(calls) if call[3:] == (True,)] == end_indices
    assert sum(calls[index - 1][2] for index in end_indices) == agent.learner.total_reward[0]


def test_training_rejects_illegal_student_move():
    class FixedMoveStudent(QLearning):
        def choose(self, state):
            return 4

    with pytest.raises(TuirlError, match="choose returned 4, which is illegal"):
        Agent.create("tictactoe", FixedMoveStudent).train(steps=9)


def test_create_rejects_student_on_large_board():
    with pytest.raises(UsageError, match="tictactoe or nim"):
        Agent.create("four-in-a-row", QLearning)


def test_q_table_of_game_student_is_exported_as_npy(tmp_path):
    agent = Agent.create("nim", QLearning, seed=1)
    agent.train(episodes=20)
    export_agent(agent, tmp_path / "q.npy")
    assert np.array_equal(np.load(tmp_path / "q.npy"), agent.q)
