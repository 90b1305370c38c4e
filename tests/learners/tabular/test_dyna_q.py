import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.maze.maze import Maze
from tuirl.learners.base import NO_LIMIT

TEXTBOOK_SETTINGS = {
    "epsilon": 0.1,
    "gamma": 0.95,
    "initial_value": 0,
    "start": "start",
    "step_limit": 9999,
}


def test_dyna_q_applies_one_update_per_planning_step(create_zeroed_learner, observe_step):
    learner = create_zeroed_learner("dyna-q", planning_steps=2)
    observe_step(learner, 0, 1, 8, 1, terminated=True)
    assert learner.q[0].tolist() == [0, 7, 0, 0]
    assert learner.visits.sum() == 1


def test_model_samples_outcomes_in_proportion_to_counts():
    learner = Agent.create("maze", "dyna-q", seed=1).learner
    learner.arrays["times"][0, 1] = [3, 0, 1]
    sampled_outcomes = [
        learner.get_model().sample_transition(0, 1, uniform_sample).outcome
        for uniform_sample in (0, 0.3, 0.74, 0.76)
    ]
    assert sampled_outcomes == [0, 0, 0, 2]


@pytest.mark.parametrize(("planning_steps", "low", "high"), [(0, 22, 30), (5, 4, 6), (50, 3, 3)])
def test_dyna_q_episodes_to_converge_match_textbook(planning_steps, low, high):
    """Sutton and Barto, figure 8.2: about 25, 5 and 3 episodes to approach the 14-step optimum."""
    cumulative_steps = np.zeros((100, 36))
    for seed, steps in enumerate(cumulative_steps):
        settings = TEXTBOOK_SETTINGS | {"alpha": 0.1, "planning_steps": planning_steps}
        learner = Agent.create("maze:dyna", "dyna-q", seed, **settings).learner
        for episode in range(1, len(steps)):
            learner.run(NO_LIMIT, 1)
            steps[episode] = learner.steps
    near_optimal_mask = np.diff(cumulative_steps).mean(axis=0) < 25
    assert low <= 1 + np.flatnonzero(near_optimal_mask)[0] <= high


@pytest.mark.parametrize(("bonus", "low", "high"), [(0, 0, 2), (0.001, 9, 10)])
def test_dyna_q_finds_new_shortcut_only_with_bonus(bonus, low, high):
    """Sutton and Barto, example 8.3."""
    original_maze, shortcut_maze = (
        Maze("shortcut", ("........G", *["." * 9] * 2, wall, "." * 9, "...S....."), 0.0, step=0.0)
        for wall in (".WWWWWWWW", ".WWWWWWW.")
    )
    success_count = 0
    for seed in range(10):
        settings = TEXTBOOK_SETTINGS | {"alpha": 1, "planning_steps": 50, "bonus": bonus}
        agent = Agent.create(original_maze, "dyna-q", seed, **settings)
        agent.learner.run(3000, NO_LIMIT)
        agent = agent.copy(shortcut_maze)
        agent.learner.run(6000, NO_LIMIT)
        success_count += agent.learner.visits[3 * 9 + 8].sum() > 50
    assert low <= success_count <= high


def test_model_averages_noisy_rewards(observe_step):
    learner = Agent.create("bandit:1", "dyna-q", seed=1).learner
    for reward in (1, 2, 6):
        observe_step(learner, 0, 4, reward, 0, terminated=True)
    assert learner.get_model().sample_transition(0, 4, 0.5).reward == 3
