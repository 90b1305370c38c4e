import pytest

from tuirl import Agent
from tuirl.learners.base import NO_LIMIT


@pytest.mark.parametrize(
    ("returns", "expected_value"), [("first-visit", 7), ("every-visit", (7 + 4) / 2)]
)
def test_monte_carlo_averages_returns_at_termination(
    create_zeroed_learner, observe_step, returns, expected_value
):
    learner = create_zeroed_learner(
        "monte-carlo", returns=returns, gamma=1, alpha=1, alpha_half_life=1
    )
    assert observe_step(learner, 0, 1, 1, 1) is None
    observe_step(learner, 1, 3, 2, 0)
    assert not learner.q.any()
    update = observe_step(learner, 0, 1, 4, 1, terminated=True)
    assert (learner.q[0, 1], learner.q[1, 3], update.new_value) == (
        expected_value,
        6,
        expected_value,
    )


def test_monte_carlo_discounts_returns_without_bootstrapping(create_zeroed_learner, observe_step):
    learner = create_zeroed_learner("monte-carlo", alpha=1)
    learner.q[1] = 100
    observe_step(learner, 0, 1, 1, 1)
    observe_step(learner, 1, 1, 10, 2, terminated=True)
    assert learner.q[0, 1] == 10


def test_monte_carlo_splits_episode_longer_than_buffer(self_loop_environment):
    settings = {"gamma": 0.9, "alpha": 1, "step_limit": 10**6}
    learner = Agent.create(self_loop_environment, "monte-carlo", seed=1, **settings).learner
    learner.run(learner.buffer_capacity + 10, NO_LIMIT, compiled=False)
    learner.validate_arrays()
    assert (learner.episodes, learner.q[0, 0]) == (0, pytest.approx(10))


def test_monte_carlo_defaults_solve_cliff_walking():
    agent = Agent.create("maze:cliff", "monte-carlo", seed=0)
    assert not agent.solved
    agent.train(steps=10_000_000, until_solved=True)
    assert agent.solved
