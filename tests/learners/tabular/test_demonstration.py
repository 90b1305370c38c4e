import pytest

from tuirl.environments.finite.mdp import Transition
from tuirl.learners.tabular.demonstration import learn_demonstrated_step, replay_demonstration


def test_replay_demonstration_returns_update_matching_table(create_zeroed_learner):
    learner, step = create_zeroed_learner("q-learning"), Transition(0, 1, 0, 1.0, 1, True)
    assert learn_demonstrated_step(learner, step, 0.1).new_value == 0.5
    update = replay_demonstration(learner, [step], 0.1)
    assert (update.old_value, update.new_value, learner.q[0, 1]) == (0.5, 0.75, 0.75)
    assert update.substituted_formula == "0.5·0.5 + 0.5·(1 + 0.9·0)"


@pytest.mark.parametrize("name", ["q-learning", "double-q", "n-step-sarsa", "monte-carlo"])
def test_demonstrated_actions_become_greedy_despite_negative_rewards(create_zeroed_learner, name):
    learner = create_zeroed_learner(name)
    demonstration = [Transition(state, 1, 0, -1.0, state + 1, state == 2) for state in range(3)]
    for step in demonstration:
        learn_demonstrated_step(learner, step, 1.0)
    replay_demonstration(learner, demonstration, 1.0)
    learner.end_episode()
    assert [learner.get_greedy_actions(state) for state in range(3)] == [[1]] * 3
