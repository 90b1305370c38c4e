import numpy as np
import pytest

from tuirl import Agent
from tuirl.learners.base import NO_LIMIT


def test_double_q_selects_and_evaluates_with_different_tables(create_zeroed_learner, observe_step):
    learner, observed_values = create_zeroed_learner("double-q"), set()
    first_q, second_q = learner.arrays["first"], learner.arrays["second"]
    first_q[1], second_q[1] = [9, 0, 4, 0], [2, 0, 30, 0]
    for _ in range(20):
        first_q[0, 1] = second_q[0, 1] = 0
        update = observe_step(learner, 0, 1, 1, 1)
        observed_values.add((round(first_q[0, 1], 9), round(second_q[0, 1], 9)))
        assert update.new_value == first_q[0, 1] + second_q[0, 1]
        assert learner.q[0, 1] == pytest.approx(update.new_value / 2)
    assert observed_values == {(0.5 * (1 + 0.9 * 2), 0), (0, 0.5 * (1 + 0.9 * 4))}


def test_double_q_avoids_maximization_bias():
    """Sutton and Barto, figure 6.5: in the first 100 episodes Q-learning mostly selects left."""

    def measure_left_fraction(name):
        settings = {"alpha": 0.1, "epsilon": 0.1, "initial_value": 0, "start": "start"}
        agents = [Agent.create("max-bias", name, seed, **settings) for seed in range(30)]
        for agent in agents:
            agent.learner.run(NO_LIMIT, 100, compiled=False)
        return np.mean([agent.steps - 100 for agent in agents]) / 100

    assert measure_left_fraction("q-learning") > 0.6
    assert measure_left_fraction("double-q") < 0.35
