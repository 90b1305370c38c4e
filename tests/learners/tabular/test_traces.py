import pytest

from tuirl import Agent
from tuirl.learners.base import NO_LIMIT


@pytest.mark.parametrize("name", ["q-learning", "sarsa"])
def test_traces_propagate_reward_to_earlier_steps(create_zeroed_learner, observe_step, name):
    learner = create_zeroed_learner(name, trace_decay=0.5)
    observe_step(learner, 0, 1, 0, 1)
    observe_step(learner, 1, 1, 0, 2)
    observe_step(learner, 2, 1, 8, 3, terminated=True)
    assert learner.q[:3, 1] == pytest.approx([0.81, 1.8, 4])


@pytest.mark.parametrize(("name", "expected_change"), [("q-learning", 0), ("sarsa", 1.8)])
def test_traces_are_cut_at_non_greedy_action_only_in_q_learning(
    create_zeroed_learner, observe_step, name, expected_change
):
    learner = create_zeroed_learner(name, trace_decay=0.5)
    learner.q[1, 0] = 1
    old_value = observe_step(learner, 0, 1, 0, 1).new_value
    observe_step(learner, 1, 1, 8, 2, terminated=True)
    assert learner.q[0, 1] - old_value == pytest.approx(expected_change)


def test_expected_sarsa_scales_traces_by_action_probability(create_zeroed_learner, observe_step):
    learner = create_zeroed_learner("expected-sarsa", trace_decay=0.5, epsilon=0.4)
    learner.q[1, 0] = 1
    old_value = observe_step(learner, 0, 1, 0, 1).new_value
    observe_step(learner, 1, 1, 8, 2, terminated=True)
    assert learner.q[0, 1] - old_value == pytest.approx(1.8 * 0.1)


def test_revisited_pair_replaces_its_trace(create_zeroed_learner, observe_step):
    learner = create_zeroed_learner("sarsa", trace_decay=0.5)
    observe_step(learner, 0, 0, 0, 0)
    observe_step(learner, 0, 0, 0, 0)
    observe_step(learner, 0, 1, 8, 1, terminated=True)
    assert learner.q[0, 0] == pytest.approx(1.8)


def test_end_episode_clears_traces(create_zeroed_learner, observe_step):
    learner = create_zeroed_learner("sarsa", trace_decay=0.5)
    observe_step(learner, 0, 1, 0, 1)
    learner.end_episode()
    observe_step(learner, 1, 1, 8, 2, terminated=True)
    assert learner.q[:2, 1].tolist() == [0, 4]


def test_traces_reduce_training_step_count():
    def count_training_steps(trace_decay, seed):
        settings = {"alpha": 0.1, "epsilon": 0.1, "initial_value": 0, "step_limit": 9999}
        agent = Agent.create(
            "maze:dyna", "sarsa", seed, start="start", trace_decay=trace_decay, **settings
        )
        agent.learner.run(NO_LIMIT, 20)
        return agent.steps

    assert (
        sum(count_training_steps(0.9, seed) for seed in range(20))
        < sum(count_training_steps(0, seed) for seed in range(20)) / 2
    )


def test_expected_sarsa_traces_do_not_diverge():
    """Unscaled traces drive values above 1e24 here.

    The bound is the return of staying in mud forever.
    """
    agent = Agent.create("maze:100x100:1", "expected-sarsa", seed=1, trace_decay=0.95)
    agent.learner.run(3_000_000, NO_LIMIT)
    assert 1 < abs(agent.q).max() < 0.75 / (1 - agent.settings["gamma"])
