import json

import pytest

from tuirl import Agent, Student
from tuirl.agents.student import create_student_entry
from tuirl.classroom.check import check_learner
from tuirl.classroom.updates import UPDATE_METHODS


def create_one_step_student(
    bootstrap,
    update=lambda self, old, target: old + self.alpha * (target - old),
    handles_terminal=True,
):
    class OneStepStudent(Student):
        def learn(self, state, action, reward, successor, ended):
            target = (
                reward
                if ended and handles_terminal
                else reward + bootstrap(self, self.q[successor])
            )
            self.q[state, action] = update(self, self.q[state, action], target)

    return OneStepStudent


def compute_max_bootstrap(self, row):
    return self.gamma * row.max()


def compute_expected_bootstrap(self, row):
    return self.gamma * ((1 - self.epsilon) * row.max() + self.epsilon * row.mean())


class KeepsActionAfterTruncation(Student):
    next_action = None

    def choose(self, state):
        return super().choose(state) if self.next_action is None else self.next_action

    def learn(self, state, action, reward, successor, ended):
        self.next_action = None if ended else super().choose(successor)
        target = reward if ended else reward + self.gamma * self.q[successor, self.next_action]
        self.q[state, action] += self.alpha * (target - self.q[state, action])


class SarsaStudent(KeepsActionAfterTruncation):
    def end_episode(self):
        self.next_action = None


class KeepsNextAction(KeepsActionAfterTruncation):
    def learn(self, state, action, reward, successor, ended):
        super().learn(state, action, reward, successor, ended)
        if ended:
            self.next_action = Student.choose(self, successor)


class KeepsLastAction(KeepsActionAfterTruncation):
    def learn(self, state, action, reward, successor, ended):
        super().learn(state, action, reward, successor, ended)
        if ended:
            self.next_action = action


class GreedyNextAction(SarsaStudent):
    def learn(self, *transition):
        self.epsilon = 0
        super().learn(*transition)


class FlippedEpsilon(create_one_step_student(compute_max_bootstrap)):
    def choose(self, state):
        self.epsilon = 1 - self.epsilon
        return super().choose(state)


class DrawsFromMask(create_one_step_student(compute_max_bootstrap)):
    def choose(self, state):
        return int(self.rng.choice(self.legal[state]))


def create_n_step_student(step_count, uses_sample_average=False):
    class NStepStudent(Student):
        def begin(self):
            self.queue, self.counts = [], self.q * 0

        def update_oldest_entry(self, target):
            for _, _, reward in reversed(self.queue[:step_count]):
                target = reward + self.gamma * target
            entry = self.queue.pop(0)[:2]
            self.counts[entry] += 1
            self.q[entry] += (1 / self.counts[entry] if uses_sample_average else self.alpha) * (
                target - self.q[entry]
            )

        def learn(self, state, action, reward, successor, ended):
            if len(self.queue) == step_count:
                self.update_oldest_entry(self.q[state, action])
            self.queue.append((state, action, reward))

        def end_episode(self):
            while self.queue:
                self.update_oldest_entry(0)

    return NStepStudent


def create_double_q_student(uses_other_table):
    class DoubleQStudent(Student):
        def begin(self):
            self.tables = [self.q.copy(), self.q.copy()]

        def learn(self, state, action, reward, successor, ended):
            updated_table, other_table = (
                self.tables if self.rng.random() < 0.5 else self.tables[::-1]
            )
            bootstrap_value = (
                0
                if ended
                else (other_table if uses_other_table else updated_table)[
                    successor, updated_table[successor].argmax()
                ]
            )
            updated_table[state, action] += self.alpha * (
                reward + self.gamma * bootstrap_value - updated_table[state, action]
            )
            self.q = updated_table + other_table

    return DoubleQStudent


class BreaksTiesByIndex(create_one_step_student(compute_max_bootstrap)):
    def choose(self, state):
        is_exploratory = self.rng.random() < self.epsilon
        return self.rng.integers(4) if is_exploratory else self.q[state].argmax()


class NeverExplores(create_one_step_student(compute_max_bootstrap)):
    def choose(self, state):
        self.epsilon = 0
        return super().choose(state)


class ModifiesTerminalValues(create_one_step_student(compute_max_bootstrap)):
    def learn(self, state, action, reward, successor, ended):
        super().learn(state, action, reward, successor, ended)
        self.q[successor] *= not ended


CORRECT_STUDENTS = [
    ("q-learning", create_one_step_student(compute_max_bootstrap)),
    ("expected-sarsa", create_one_step_student(compute_expected_bootstrap)),
    ("sarsa", SarsaStudent),
    ("sarsa", create_n_step_student(1)),
    ("n-step-sarsa", create_n_step_student(3)),
    ("monte-carlo", create_n_step_student(50)),
    ("monte-carlo", create_n_step_student(50, uses_sample_average=True)),
    ("double-q", create_double_q_student(uses_other_table=True)),
]


@pytest.mark.parametrize(("algorithm", "student"), CORRECT_STUDENTS)
def test_check_matches_correct_student_only_to_its_algorithm(algorithm, student):
    # With n at least the episode length, the two algorithms are equivalent.
    if algorithm == "monte-carlo":
        assert not check_learner(create_n_step_student(50), "n-step-sarsa")
    matched = {name for name in UPDATE_METHODS if check_learner(student, name) is None}
    assert matched - ({"n-step-sarsa"} if algorithm == "monte-carlo" else set()) == {algorithm}


@pytest.mark.parametrize(
    ("algorithm", "student", "hint"),
    [
        (
            "q-learning",
            create_one_step_student(compute_max_bootstrap, handles_terminal=False),
            "ignores `ended`",
        ),
        (
            "q-learning",
            create_one_step_student(lambda self, row: row.max()),
            "leaves out the discount",
        ),
        ("q-learning", SarsaStudent, "uses the value of the action that it takes next"),
        ("sarsa", create_one_step_student(compute_max_bootstrap), "uses the best action's value"),
        (
            "expected-sarsa",
            create_one_step_student(lambda self, row: self.gamma * row.mean()),
            "plain mean",
        ),
        (
            "q-learning",
            create_one_step_student(lambda self, row: self.gamma * max(0, *row)),
            "reward alone",
        ),
        (
            "q-learning",
            create_one_step_student(compute_max_bootstrap, lambda self, old, target: target),
            "alpha is missing",
        ),
        (
            "q-learning",
            create_one_step_student(
                compute_max_bootstrap, lambda self, old, t: old + self.alpha * t
            ),
            "not subtract",
        ),
        (
            "q-learning",
            create_one_step_student(compute_max_bootstrap, lambda self, old, target: 1 // 0),
            "ZeroDivisionError",
        ),
        ("q-learning", BreaksTiesByIndex, "ties are unfair"),
        ("q-learning", NeverExplores, "With the chance epsilon"),
        ("sarsa", KeepsNextAction, "opens with the action chosen in the previous one"),
        ("sarsa", KeepsLastAction, "opens with the action chosen in the previous one"),
        ("sarsa", KeepsActionAfterTruncation, "when a step limit cuts an episode short"),
        ("sarsa", GreedyNextAction, "With the chance epsilon"),
        ("q-learning", DrawsFromMask, "Boolean mask"),
        ("q-learning", ModifiesTerminalValues, "did not take"),
        ("double-q", create_double_q_student(uses_other_table=False), "both picks and values"),
    ],
)
def test_check_gives_hint_for_common_mistake(algorithm, student, hint):
    assert hint in check_learner(student, algorithm).hint


@pytest.mark.parametrize(
    ("algorithm", "student", "expected_frequencies"),
    [
        ("q-learning", FlippedEpsilon, [0.25] * 4),
        ("q-learning", DrawsFromMask, [0, 1, 0, 0]),
        ("sarsa", KeepsNextAction, [0, 0.5, 0, 0.5]),
    ],
)
def test_check_reports_student_action_frequencies(algorithm, student, expected_frequencies):
    frequencies = json.loads(check_learner(student, algorithm).lines[-1].partition("shares of ")[2])
    assert frequencies == pytest.approx(expected_frequencies, abs=0.08)


@pytest.mark.parametrize(("algorithm", "student"), CORRECT_STUDENTS[:2])
def test_correct_student_matches_builtin_learner(algorithm, student):
    builtin_agent = Agent.create("maze:4x3", algorithm, seed=1, epsilon=0.2, start="both")
    student_agent = Agent.create(
        "maze:4x3", create_student_entry(student), seed=1, epsilon=0.2, start="both"
    )
    for agent in (builtin_agent, student_agent):
        agent.learner.run(500, 500, compiled=False)
    assert student_agent.q == pytest.approx(builtin_agent.q)
