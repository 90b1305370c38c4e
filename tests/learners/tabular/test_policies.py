import numpy as np
import pytest

from tuirl.learners.tabular.policies import create_behaviour_policy
from tuirl.learners.tabular.values import QTable


@pytest.mark.parametrize(
    ("row", "epsilon", "expected_probabilities"),
    [
        ([1, 0, 1, 0], 0, [1 / 2, 0, 1 / 2, 0]),
        ([0, 0, 0, 0], 0, [1 / 4] * 4),
        ([0, 2, 2, 2], 0, [0, 1 / 3, 1 / 3, 1 / 3]),
        ([1, 1, 2, 0], 0, [0, 0, 1, 0]),
        ([1, 1, 2, 0], 0.4, [0.1, 0.1, 0.7, 0.1]),
    ],
)
def test_epsilon_greedy_samples_ties_and_random_actions_uniformly(
    row, epsilon, expected_probabilities
):
    q, policy = (
        QTable(np.array([row], float), np.zeros((1, 4), int), None),
        create_behaviour_policy({}),
    )
    rng = np.random.default_rng(1)
    counts = np.bincount(
        [policy.sample_action(q, 0, epsilon, rng).action for _ in range(6000)], minlength=4
    )
    assert counts / 6000 == pytest.approx(expected_probabilities, abs=0.025)
    assert (counts > 0).tolist() == [probability > 0 for probability in expected_probabilities]


def create_q_table(row, visits=(1, 1, 1)):
    return QTable(np.array([row], float), np.array([visits]), None)


def measure_action_frequencies(policy, q, exploration):
    rng = np.random.default_rng(1)
    actions = [policy.sample_action(q, 0, exploration, rng).action for _ in range(2000)]
    return np.bincount(actions, minlength=3) / 2000


@pytest.mark.parametrize(
    ("strategy", "q", "exploration", "expected_probabilities"),
    [
        ("epsilon-greedy", create_q_table([2, 0, 2]), 0.3, [0.45, 0.1, 0.45]),
        ("softmax", create_q_table(2 * np.log([1, 2, 5])), 2, [1 / 8, 2 / 8, 5 / 8]),
        ("softmax", create_q_table([1e6, 0, 1e6]), 1e-3, [0.5, 0, 0.5]),
        ("softmax", create_q_table([1, 0, 1]), 0, [0.5, 0, 0.5]),
        ("ucb", create_q_table([9, 0, 0], (5, 0, 0)), 2, [0, 0.5, 0.5]),
        ("ucb", create_q_table([9, 0, 0], (5, 0, 0)), 0, [1, 0, 0]),
        # At t = 21 the bonuses are 2 √(ln 21 / 16) = 0.872 and 2 √(ln 21 / 2) = 2.468.
        ("ucb", create_q_table([1.59, 0, -1], (16, 2, 2)), 2, [0, 1, 0]),
        ("ucb", create_q_table([1.60, 0, -1], (16, 2, 2)), 2, [1, 0, 0]),
    ],
)
def test_policy_sample_frequencies_match_probabilities(
    strategy, q, exploration, expected_probabilities
):
    policy = create_behaviour_policy({"exploration": strategy})
    assert [
        policy.compute_probability(q, 0, action, exploration) for action in range(3)
    ] == pytest.approx(expected_probabilities)
    assert policy.compute_expected_value(q, 0, exploration) == pytest.approx(
        q.table[0] @ expected_probabilities
    )
    assert measure_action_frequencies(policy, q, exploration) == pytest.approx(
        expected_probabilities, abs=0.035
    )
