import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from tuirl import Agent, UsageError, registry
from tuirl.errors import TuirlError
from tuirl.learners.base import NO_LIMIT

OBSERVATION_SPACES = {
    "discrete": (spaces.Discrete(3, start=-1), lambda cue: cue - 1),
    "tuple": (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]), lambda cue: (1, cue)),
    "multi": (spaces.MultiDiscrete([[2, 3]], start=[[0, 5]]), lambda cue: np.array([[1, 5 + cue]])),
    "dict": (
        spaces.Dict(a=spaces.MultiBinary(2), b=spaces.Tuple([spaces.Discrete(3)])),
        lambda cue: {"b": (cue,), "a": np.array([1, 0])},
    ),
    "unbounded": (spaces.Box(-np.inf, np.inf, (1,)), lambda cue: np.array([5000.0 + 40 * cue])),
    "mixed": (
        spaces.Dict(cue=spaces.Discrete(3), noise=spaces.Box(0, 1, (7,))),
        lambda cue: {"cue": cue, "noise": np.full(7, 0.5)},
    ),
}


class CueMatchingEnv(gymnasium.Env):
    """Presents one of three cues, and rewards the action with the same index."""

    action_space = spaces.Discrete(3, start=10)

    def __init__(self, space_name="discrete"):
        self.observation_space, self.encode_cue = OBSERVATION_SPACES[space_name]
        self.step_count, self.step_override = 0, None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(3))
        return self.encode_cue(self.cue), {}

    def step(self, action):
        self.step_count += 1
        if self.step_override:
            return self.step_override()
        return self.encode_cue(self.cue), float(action == 10 + self.cue), True, False, {}


class NonTerminatingEnv(gymnasium.Env):
    """Never terminates, and always masks action 0."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": np.array([0, 1])}

    def step(self, action):
        assert action == 1
        return 0, 1.0, False, False, {"action_mask": np.array([0, 1])}


def get_array_values(agent):
    return {name: array.tolist() for name, array in agent.learner.arrays.items()}


def measure_mean_return(agent, identifier, episode_count):
    env, total_reward = gymnasium.make(identifier), 0.0
    for seed in range(episode_count):
        observation, is_done = env.reset(seed=seed)[0], False
        while not is_done:
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            total_reward, is_done = total_reward + reward, terminated or truncated
    return total_reward / episode_count


@pytest.mark.parametrize("space_name", OBSERVATION_SPACES)
def test_agent_learns_in_any_observation_space_and_acts_after_loading(space_name, tmp_path):
    env = CueMatchingEnv(space_name)
    agent = Agent.create(env, seed=1, epsilon=0.5)
    agent.learner.run(200, NO_LIMIT, compiled=False)
    assert env.step_count == 200
    agent.save(tmp_path / "echo.npz")
    loaded = Agent.load(tmp_path / "echo.npz")
    assert [loaded.act(env.encode_cue(cue)) for cue in range(3)] == [10, 11, 12]
    with pytest.raises(UsageError, match="not in the observation space"):
        loaded.act("nonsense")


@pytest.mark.parametrize("learner", registry.list_learner_names("sampled"))
def test_model_free_learners_train_in_sampled_environment(learner):
    agent = Agent.create(CueMatchingEnv(), learner, seed=1)
    agent.learner.run(150, NO_LIMIT, compiled=False)
    assert [agent.act(cue) for cue in (-1, 0, 1)] == [10, 11, 12]
    assert agent.learner.run_explained_step().step.terminated
    assert sum(agent.learner.export_table()["visits"]) == 151


@pytest.mark.parametrize(
    ("identifier", "min_return"), [("MountainCar-v0", -125), ("CartPole-v1", 400)]
)
def test_default_tile_coding_solves_classic_control(identifier, min_return):
    agent = Agent.create(f"gym:{identifier}", seed=0)
    assert measure_mean_return(agent, identifier, 1) < min_return - 50
    agent.learner.run(60_000, NO_LIMIT)
    assert measure_mean_return(agent, identifier, 5) > min_return


def test_update_matches_textbook_formula_for_bins_and_tiles():
    observation, next_observation = np.array([-0.5, 0.0]), np.array([0.4, 0.06])
    for settings in ({"bins": 10}, {}):
        agent = Agent.create(
            "gym:MountainCar-v0", "q-learning", initial_value=8, alpha=0.5, **settings
        )
        agent.observe(observation, 2, -1, next_observation, False)
        assert agent.learner.compute_action_values(observation) == pytest.approx(
            [8, 8, 8 + 0.5 * (-1 + 0.99 * 8 - 8)]
        )
        assert agent.learner.compute_action_values(next_observation) == pytest.approx([8, 8, 8])
    assert 7.46 < agent.learner.compute_action_values(observation + np.array([0.1, 0]))[2] < 8


def test_learner_bootstraps_on_truncation_and_skips_masked_actions():
    env = gymnasium.wrappers.TimeLimit(NonTerminatingEnv(), 5)
    agent = Agent.create(env, seed=1, gamma=0.9, alpha=1, initial_value=50)
    agent.learner.run(200, NO_LIMIT, compiled=False)
    assert (agent.episodes, agent.act(0), agent.q[0, 1]) == (40, 1, pytest.approx(10))


@pytest.mark.parametrize("name", ["gym:CartPole-v1", "gym:Blackjack-v1"])
def test_compiled_interpreted_and_resumed_runs_match(name, tmp_path):
    compiled_agent = Agent.create(name, seed=3)
    interpreted_agent, resumed_agent = compiled_agent.copy(), compiled_agent.copy()
    compiled_agent.learner.run(450, NO_LIMIT)
    interpreted_agent.learner.run(450, NO_LIMIT, compiled=False)
    for step_count in (1, 260, 189):
        resumed_agent.learner.run(step_count, NO_LIMIT)
        resumed_agent.save(tmp_path / "halted.npz")
        resumed_agent = Agent.load(tmp_path / "halted.npz")
    assert (
        get_array_values(compiled_agent)
        == get_array_values(interpreted_agent)
        == get_array_values(resumed_agent)
    )


def test_training_is_unaffected_by_external_reset_between_runs():
    env = gymnasium.make("CartPole-v1")
    object_agent, named_agent = Agent.create(env, seed=3), Agent.create("gym:CartPole-v1", seed=3)
    assert object_agent.world == named_agent.world
    for _ in range(3):
        object_agent.train(steps=70)
        env.reset(seed=9)
    named_agent.train(steps=210)
    assert (
        get_array_values(object_agent)
        == get_array_values(named_agent)
        == get_array_values(pickle.loads(pickle.dumps(named_agent)))
    )


def test_loaded_agent_requires_environment_object_to_resume(tmp_path):
    agent = Agent.create(CueMatchingEnv(), seed=1)
    agent.train(steps=30)
    agent.save(tmp_path / "echo.npz")
    with pytest.raises(UsageError, match=r"copy\(world=env\)"):
        Agent.load(tmp_path / "echo.npz").train(steps=1)
    resumed = Agent.load(tmp_path / "echo.npz").copy(world=CueMatchingEnv())
    resumed.train(steps=30)
    agent.train(steps=30)
    assert get_array_values(resumed) == get_array_values(agent)


@pytest.mark.parametrize(
    ("step_override", "expected_message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: (7, 0.0, False, False, {}), "outside observation_space"),
        (lambda: (0, np.nan, True, False, {}), "not finite"),
    ],
)
def test_environment_error_is_wrapped_and_training_resumes(step_override, expected_message):
    env = CueMatchingEnv()
    agent = Agent.create(env, seed=1)
    agent.learner.run(10, NO_LIMIT)
    env.step_override = step_override
    with pytest.raises(TuirlError, match=expected_message):
        agent.learner.run(10, NO_LIMIT)
    env.step_override = None
    agent.learner.run(100, NO_LIMIT)
    agent.learner.validate_arrays()
    assert (agent.steps, agent.act(1)) == (110, 12)


def test_evaluation_reports_confidence_interval_without_side_effects(monkeypatch):
    monkeypatch.setattr("tuirl.evaluation.sampled.FULL_EVALUATION_STEPS", 900)
    agent = Agent.create(CueMatchingEnv(), seed=1)
    initial_arrays, metrics = copy.deepcopy(get_array_values(agent)), agent.evaluate().facts
    low, high = metrics["interval"]
    assert low < 1 / 3 < high
    assert metrics["deviation"] == pytest.approx(np.sqrt(2) / 3, abs=0.02)
    assert high - low == pytest.approx(2 * 1.96 * metrics["deviation"] / 30, rel=0.01)
    assert (get_array_values(agent), agent.solved, agent.evaluate().facts) == (
        initial_arrays,
        False,
        metrics,
    )
    with pytest.raises(UsageError, match="no exact solution"):
        agent.train(until_solved=True)


@pytest.mark.parametrize(
    ("space", "expected_message"),
    [
        (spaces.Box(0, 255, (64, 64, 3), np.uint8), "12,288 dimensions"),
        (spaces.Sequence(spaces.Discrete(2)), "a Sequence"),
    ],
)
def test_create_rejects_unsupported_observation_space(space, expected_message):
    env = CueMatchingEnv()
    env.observation_space = space
    with pytest.raises(UsageError, match=expected_message):
        Agent.create(env)


def test_create_rejects_start_anywhere_in_sampled_environment():
    with pytest.raises(UsageError, match="own starts"):
        Agent.create(CueMatchingEnv(), start="anywhere")


def test_create_rejects_excessive_bins_before_allocation():
    with pytest.raises(UsageError, match="entries"):
        Agent.create("gym:CartPole-v1", bins=1000)


def test_update_uses_per_tile_step_size():
    """With one shared step size, a decaying alpha combined with traces eventually diverges."""
    agent = Agent.create("gym:MountainCar-v0", "q-learning", alpha=0.8, alpha_half_life=1)
    observation = np.array([-0.5, 0.0])
    rows = agent.learner.tile_coder.compute_rows(observation)
    agent.learner.visits[rows[0], 2] = 3
    agent.observe(observation, 2, -1, observation, True)
    assert agent.q[rows, 2] * 8 == pytest.approx([-0.2] + [-0.8] * 7)
