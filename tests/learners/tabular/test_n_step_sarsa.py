import pytest

from tuirl import Agent
from tuirl.learners.base import NO_LIMIT


def test_n_step_sarsa_updates_after_n_steps_and_flushes_at_termination(
    create_zeroed_learner, observe_step
):
    learner = create_zeroed_learner("n-step-sarsa", n_steps=2, alpha=1)
    learner.q[2] = 100
    assert observe_step(learner, 0, 1, 1, 1) is None
    update = observe_step(learner, 1, 1, 10, 2)
    assert (update.entry_label, update.is_exploratory) == ("Q((0,0), right)", None)
    assert update.new_value == pytest.approx(1 + 0.9 * 10 + 0.81 * 100)
    observe_step(learner, 2, 1, 20, 3, terminated=True)
    assert learner.q[1:3, 1] == pytest.approx([10 + 0.9 * 20, 20])


def test_n_step_sarsa_with_one_step_equals_sarsa():
    one_step_agent = Agent.create("maze:4x3", "n-step-sarsa", seed=1, n_steps=1)
    sarsa_agent = Agent.create("maze:4x3", "sarsa", seed=1)
    for agent in (one_step_agent, sarsa_agent):
        agent.learner.run(5000, NO_LIMIT)
    assert one_step_agent.q.tolist() == sarsa_agent.q.tolist()
