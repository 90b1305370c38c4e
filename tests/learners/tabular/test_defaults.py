import pytest

from tuirl import Agent


@pytest.mark.parametrize(
    "environment_name",
    [
        *("two-doors", "maze", "maze:walls", "maze:cliff", "maze:dyna", "maze:30x15:1"),
        *("bandit", "max-bias", "random-walk:19", "forest:10"),
    ],
)
def test_default_settings_solve_environment(environment_name):
    agent = Agent.create(environment_name, seed=0)
    assert not agent.solved
    agent.train(steps=30_000_000, until_solved=True)
    assert agent.solved


def test_default_schedule_scales_with_maze_depth():
    small_settings, large_settings = (
        Agent.create(environment_name).settings for environment_name in ("maze", "maze:100x100:1")
    )
    assert large_settings["alpha_half_life"] > 10 * small_settings["alpha_half_life"]
    assert large_settings["step_limit"] > 5 * 198, "room for several crossings"


@pytest.mark.parametrize("environment_name", ["gambler", "gambler:0.25"])
def test_default_settings_solve_gambler_despite_maximization_bias(environment_name):
    """With an alpha of 1, the agent scores 0.02 of the optimal 0.399 in `gambler`."""
    agent = Agent.create(environment_name, seed=0)
    assert not agent.solved
    agent.train(steps=30_000_000, until_solved=True)
    assert agent.solved
    assert agent.steps < 30_000_000


@pytest.mark.parametrize(
    ("environment_name", "learner_name", "expected"),
    [
        ("maze", "q-learning", "independent"),
        ("maze:200x200:1", "q-learning", "stratified"),
        ("gambler", "sarsa", "independent"),
    ],
)
def test_default_sampling_depends_on_problem_size(environment_name, learner_name, expected):
    assert Agent.create(environment_name, learner_name).settings["sampling"] == expected


def test_learner_with_independent_samples_has_smaller_step_size_in_gambler():
    stratified, independent = (Agent.create("gambler", name) for name in ("q-learning", "dyna-q"))
    assert independent.settings["alpha"] < stratified.settings["alpha"] / 5
