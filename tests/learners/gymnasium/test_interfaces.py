"""Test action masks, dtypes, array rewards and text observations in a corridor with optimal return
7.
"""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from tuirl import Agent, UsageError, registry
from tuirl.environments.base import resolve_environment
from tuirl.learners.base import NO_LIMIT
from tuirl.solvers.mdp.dp import solve_mdp


class CorridorEnv(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(2)

    def get_observation(self):
        return self.cell

    def get_info(self):
        return {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return self.get_observation(), self.get_info()

    def step(self, action):
        self.cell = max(0, self.cell + (1 if np.all(action) else -1))
        terminated = self.cell == 4
        reward = 10.0 if terminated else -1.0
        return self.get_observation(), reward, terminated, False, self.get_info()


class MaskedCorridorEnv(CorridorEnv):
    def __init__(self, source, continuous):
        self.source, self.continuous = source, continuous
        self.observation_space = spaces.Box(0, 4, (1,)) if continuous else spaces.Discrete(5)
        if source == "observation":
            self.observation_space = spaces.Dict(
                cell=self.observation_space, action_mask=spaces.MultiBinary(2)
            )

    def get_mask(self):
        return np.array([self.cell > 0, True], np.int8)

    def get_observation(self):
        cell = np.array([self.cell], np.float32) if self.continuous else self.cell
        is_dict = self.source == "observation"
        return {"cell": cell, "action_mask": self.get_mask()} if is_dict else cell

    def get_info(self):
        return {"action_mask": self.get_mask()} if self.source == "info" else {}

    def step(self, action):
        assert self.get_mask()[action]
        return super().step(action)


class MaskMethodEnv(MaskedCorridorEnv):
    def action_masks(self):
        return self.get_mask().astype(bool)


@pytest.fixture(autouse=True)
def shorten_evaluations(monkeypatch):
    monkeypatch.setattr("tuirl.evaluation.sampled.FULL_EVALUATION_STEPS", 100)


def train_and_evaluate(env):
    agent = Agent.create(env, seed=1)
    agent.learner.run(1000, NO_LIMIT, compiled=False)
    return agent.evaluate().facts["mean_return"]


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("source", ["info", "observation", "method"])
def test_learner_never_selects_masked_action(source, continuous):
    env = (MaskMethodEnv if source == "method" else MaskedCorridorEnv)(source, continuous)
    assert train_and_evaluate(add_time_limit(env)) == 7


def test_masked_tile_coding_matches_between_compiled_and_interpreted_runs():
    agents = [Agent.create(MaskedCorridorEnv("info", continuous=True), seed=1) for _ in range(2)]
    for agent, compiled in zip(agents, (False, True), strict=True):
        agent.learner.run(100, NO_LIMIT, compiled=compiled)
    assert (agents[0].q == agents[1].q).all()


def add_time_limit(env):
    return gymnasium.wrappers.TimeLimit(env, 50)


@pytest.mark.parametrize("learner", registry.list_learner_names("sampled"))
def test_learner_handles_varying_masks_for_same_observation(learner):
    class AlternatingMaskEnv(CorridorEnv):
        def get_observation(self):
            return 0

        def get_info(self):
            return {"action_mask": np.arange(2) == self.cell % 2}

        def step(self, action):
            assert action == self.cell % 2
            return super().step(1)

    agent = Agent.create(AlternatingMaskEnv(), learner, seed=1)
    agent.learner.run(100, NO_LIMIT, compiled=False)
    assert np.isfinite(agent.q).all()
    assert agent.evaluate().facts["mean_return"] == 7


def test_act_applies_mask_from_argument_or_observation():
    agent = Agent.create(MaskedCorridorEnv("observation", continuous=True))
    observation = {"cell": np.array([1.0]), "action_mask": np.array([1, 0])}
    assert {agent.act(observation) for _ in range(20)} == {0}
    assert {agent.act(observation, action_mask=[0, 1]) for _ in range(20)} == {1}
    with pytest.raises(UsageError, match="must have 2 entries"):
        agent.act(observation, action_mask=[1])
    assert Agent.create("gym:FrozenLake-v1").act(0, action_mask=[0, 0, 1, 0]) == 2


def test_vector_action_supports_per_component_masks():
    class FactoredActionEnv(CorridorEnv):
        action_space = spaces.MultiDiscrete([2, 2])

        def action_masks(self):
            return [True, True, False, True]

        def step(self, action):
            assert action[1] == 1
            return super().step(action)

    assert train_and_evaluate(FactoredActionEnv()) == 7


def test_reader_removes_masked_actions_from_table():
    env = MaskMethodEnv("method", continuous=False)
    env.P = {
        cell: {
            0: [(1, cell - 1, -1, False)] if cell else [(1, 4, 99, True)],
            1: [(1, min(4, cell + 1), 10 if cell == 3 else -1, cell >= 3)],
        }
        for cell in range(5)
    }
    assert solve_mdp(resolve_environment(env).mdp, 1).start_value == pytest.approx(7)


def test_learner_accepts_one_element_array_reward():
    env = gymnasium.wrappers.TransformReward(CorridorEnv(), lambda reward: np.array([reward]))
    assert train_and_evaluate(env) == 7


@pytest.mark.parametrize(
    "space",
    [spaces.Discrete(2, dtype=np.int32), spaces.MultiBinary(1), spaces.Box(0, 1, (1,), np.uint8)],
)
def test_actions_have_action_space_dtype(space):
    class DtypeCheckingEnv(CorridorEnv):
        action_space = space

        def step(self, action):
            assert action.dtype == space.dtype
            return super().step(action)

    assert train_and_evaluate(DtypeCheckingEnv()) == 7
    assert Agent.create(DtypeCheckingEnv()).act(0).dtype == space.dtype


class MissionSpace(spaces.Space):
    def __init__(self):
        super().__init__(dtype=str)


@pytest.mark.parametrize(
    ("text_space", "image_space"),
    [
        (MissionSpace(), spaces.Box(0, 255, (7, 7, 3), np.uint8)),
        (spaces.Text(20), spaces.Box(0, 1, (1,))),
    ],
)
def test_agent_learns_from_text_observations(text_space, image_space, tmp_path):
    missions = ("go left", "go right")

    def build_observation(mission):
        return {"image": np.zeros(image_space.shape, image_space.dtype), "mission": mission}

    class MissionEnv(CorridorEnv):
        observation_space = spaces.Dict(image=image_space, mission=text_space)

        def get_observation(self):
            self.goal = int(self.np_random.integers(2))
            return build_observation(missions[self.goal])

        def step(self, action):
            return build_observation(""), float(action == self.goal), True, False, {}

    agent = Agent.create(MissionEnv(), seed=1, epsilon=0.5)
    agent.learner.run(200, NO_LIMIT, compiled=False)
    agent.save(tmp_path / "mission.npz")
    loaded = Agent.load(tmp_path / "mission.npz")
    assert [loaded.act(build_observation(mission)) for mission in missions * 5] == [0, 1] * 5


class ResetWithoutSeed(CorridorEnv):
    def reset(self):
        return super().reset()[0]


class ResetWithoutInfo(CorridorEnv):
    def reset(self, **arguments):
        return super().reset(**arguments)[0]


class StepWithoutTruncated(CorridorEnv):
    def step(self, action):
        observation, reward, terminated, _, info = super().step(action)
        return observation, reward, terminated, info


@pytest.mark.parametrize("env_class", [ResetWithoutSeed, ResetWithoutInfo, StepWithoutTruncated])
def test_old_gym_api_error_describes_migration(env_class):
    with pytest.raises(UsageError, match=r"old Gym API.*terminated, truncated, info\)$"):
        Agent.create(add_time_limit(env_class()))
