import pytest

from tuirl import Agent
from tuirl.learners.base import NO_LIMIT
from tuirl.solvers.mdp.chain import MarkovRewardProcess

TEXTBOOK_SETTINGS = {
    "alpha": 0.5,
    "epsilon": 0.1,
    "initial_value": 0,
    "start": "start",
    "step_limit": 9999,
}
CLIFF_EDGE_STATES = slice(25, 35)
"""The states in the row above the cliff."""


def test_sarsa_target_uses_next_selected_action(create_zeroed_learner, observe_step):
    learner, values_by_action = create_zeroed_learner("sarsa", epsilon=1), {}
    learner.q[1] = [10, 20, 30, 40]
    for _ in range(40):
        learner.q[0, 1] = 2
        new_value = observe_step(learner, 0, 1, -1, 1).new_value
        assert (
            values_by_action.setdefault(
                learner.choose_action(1, should_explore=True).action, new_value
            )
            == new_value
        )
    assert values_by_action == {0: 5, 1: 9.5, 2: 14, 3: 18.5}


def test_expected_sarsa_target_uses_policy_expectation(create_zeroed_learner, observe_step):
    learner = create_zeroed_learner("expected-sarsa", epsilon=0.2)
    learner.q[0, 1], learner.q[1] = 2, [10, 20, 30, 40]
    assert observe_step(learner, 0, 1, -1, 1).new_value == pytest.approx(1 + 0.5 * (-1 + 0.9 * 37))


def train_cliff_walking(name):
    """Train learner `name` on 20 seeds.

    Return its mean training return and its greedy policies' processes.
    """
    total_reward, processes = 0, []
    for seed in range(20):
        learner = Agent.create("maze:cliff", name, seed, **TEXTBOOK_SETTINGS).learner
        learner.run(NO_LIMIT, 300)
        total_reward -= learner.total_reward[0]
        learner.run(NO_LIMIT, 200)
        total_reward += learner.total_reward[0]
        processes.append(MarkovRewardProcess(learner.environment.mdp, learner.get_policy()))
    return total_reward / (20 * 200), processes


def test_q_learning_finds_optimal_cliff_path_with_low_training_return():
    mean_return, processes = train_cliff_walking("q-learning")
    assert [process.evaluate_episode(100).expected_return for process in processes] == [-13] * 20
    assert -58 < mean_return < -42


@pytest.mark.parametrize("name", ["sarsa", "expected-sarsa"])
def test_on_policy_learner_finds_safe_cliff_path_with_higher_training_return(name):
    mean_return, processes = train_cliff_walking(name)
    terminating_processes = [
        process
        for process in processes
        if process.evaluate_episode(25).termination_probability > 0.99
    ]
    assert len(terminating_processes) >= 14
    assert all(
        process.compute_expected_visits(process.mdp.start, 25)[CLIFF_EDGE_STATES].sum() <= 3
        for process in terminating_processes
    )
    assert mean_return > -32
