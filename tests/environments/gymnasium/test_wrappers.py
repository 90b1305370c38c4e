"""Test that evaluations agree with sampled episodes under any wrapper."""

import gc

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.registration import EnvSpec
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.utils import EzPickle
from hypothesis import given, settings
from hypothesis import strategies as st

from tuirl import Agent, UsageError
from tuirl.environments.base import resolve_environment
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.gymnasium.rollout import GreedyRollout
from tuirl.solvers.mdp.dp import solve_mdp


class NoSlipWrapper(gymnasium.Wrapper):
    """Produces only transitions listed in `P`, but with different probabilities."""

    def step(self, action):
        lake = self.unwrapped
        outcomes = lake.P[lake.s][action]
        _, lake.s, reward, terminated = outcomes[len(outcomes) // 2]
        return lake.s, reward, terminated, False, {}


class FixedStartWrapper(gymnasium.Wrapper):
    def reset(self, **arguments):
        _, info = self.env.reset(**arguments)
        self.unwrapped.s = 1
        return 1, info


class TableForwardingWrapper(gymnasium.RewardWrapper):
    @property
    def P(self):  # noqa: N802
        return self.unwrapped.P

    def reward(self, reward):
        return 100 * reward


class TableDefiningWrapper(gymnasium.RewardWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.P = {
            state: {
                action: [
                    (probability, next_state, 100 * reward, terminated)
                    for probability, next_state, reward, terminated in outcomes
                ]
                for action, outcomes in row.items()
            }
            for state, row in env.unwrapped.P.items()
        }

    def reward(self, reward):
        return 100 * reward


class ScaledLake(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 100 * reward, *rest


def create_frozen_lake():
    return gymnasium.make("FrozenLake-v1", map_name="8x8")


def scale_reward(env, factor):
    return wrappers.TransformReward(env, lambda reward: factor * reward)


def run_episodes(agent, env, episode_count):
    returns = np.zeros(episode_count)
    env.reset(seed=1)
    for episode in range(episode_count):
        observation, is_done = env.reset()[0], False
        while not is_done:
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            returns[episode] += reward
            is_done = terminated or truncated
    return returns


@pytest.fixture(autouse=True, scope="module")
def shorten_evaluations():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tuirl.evaluation.sampled.FULL_EVALUATION_STEPS", 1000)
        yield


@pytest.fixture
def register_env(monkeypatch):
    def register_entry_point(entry_point, **fields):
        spec = EnvSpec("Trial-v0", entry_point, **fields)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return f"gym:{spec.id}"

    return register_entry_point


@pytest.mark.parametrize(
    ("entry_point", "expected_message"),
    [
        (lambda: scale_reward(create_frozen_lake(), 100), "wrapper TransformReward"),
        (lambda: scale_reward(create_frozen_lake(), -1), "wrapper TransformReward"),
        (
            lambda: scale_reward(TableDefiningWrapper(create_frozen_lake()), 2),
            "wrapper TransformReward",
        ),
        (lambda: NoSlipWrapper(create_frozen_lake()), "wrapper NoSlip"),
        (lambda: FixedStartWrapper(create_frozen_lake()), "wrapper FixedStart"),
        (lambda: TableForwardingWrapper(create_frozen_lake()), "wrapper TableForwardingWrapper"),
        (lambda: ScaledLake(map_name="8x8"), "step() in ScaledLake"),
    ],
)
def test_solve_rejects_table_that_wrapper_may_invalidate(
    run_cli, register_env, entry_point, expected_message
):
    exit_code, _, stderr = run_cli(f"solve {register_env(entry_point)}")
    assert exit_code == 2
    assert expected_message in stderr


def test_reader_uses_table_under_transparent_or_table_defining_wrappers():
    env = wrappers.RecordEpisodeStatistics(gymnasium.Wrapper(create_frozen_lake()))
    assert solve_mdp(resolve_environment(env).mdp, 0.99).start_value == pytest.approx(
        0.414640, abs=1e-6
    )
    env = wrappers.TimeLimit(TableDefiningWrapper(create_frozen_lake()), 500)
    assert solve_mdp(resolve_environment(env).mdp, 0.99).start_value == pytest.approx(41.464036)
    assert resolve_environment(env).step_limit == 100


WRAPPER_STRATEGY = st.one_of(
    st.integers(1, 12).map(lambda limit: lambda env: wrappers.TimeLimit(env, limit)),
    st.sampled_from([-1, 100]).map(lambda factor: lambda env: scale_reward(env, factor)),
    st.sampled_from(
        [
            gymnasium.Wrapper,
            wrappers.Autoreset,
            FixedStartWrapper,
            TableForwardingWrapper,
            lambda env: wrappers.ClipReward(env, 0, 0.5),
            lambda env: wrappers.NormalizeReward(env),
            lambda env: wrappers.StickyAction(env, 0.5),
            lambda env: wrappers.TransformAction(env, lambda action: 3 - action, env.action_space),
            lambda env: wrappers.TransformObservation(
                env, lambda state: 5 - state, env.observation_space
            ),
            lambda env: wrappers.TransformReward(env, lambda reward: reward - env.unwrapped.s),
        ]
    ),
)


@settings(max_examples=15, derandomize=True)
@given(
    st.sampled_from([gymnasium.Wrapper, NoSlipWrapper, TableDefiningWrapper]),
    st.lists(WRAPPER_STRATEGY, max_size=3),
)
def test_evaluation_matches_sampled_episodes(inner_wrapper, outer_wrappers):
    env = wrappers.TimeLimit(inner_wrapper(FrozenLakeEnv(desc=["SFF", "HFG"])), 8)
    for wrap in outer_wrappers:
        env = wrap(env)
    agent = Agent.create(env, seed=0)
    agent.learner.run(500, NO_LIMIT, compiled=False)
    metrics = agent.evaluate().facts
    returns = run_episodes(agent, env, 300)
    variance = returns.var() / len(returns)
    if "mean_return" in metrics:
        reported = metrics["mean_return"]
        variance += metrics["deviation"] ** 2 / metrics["sampled_episodes"]
    else:
        reported = metrics["return_within_limit"]
    assert reported == pytest.approx(returns.mean(), abs=4 * np.sqrt(variance) + 0.02)


def test_evaluation_uses_training_normalization_statistics(register_env, tmp_path):
    name = register_env(lambda: wrappers.NormalizeObservation(gymnasium.make("CartPole-v1")))
    agent = Agent.create(name, seed=0)
    agent.learner.run(500, NO_LIMIT, compiled=False)
    agent.save(tmp_path / "pole.npz")
    loaded = Agent.load(tmp_path / "pole.npz")
    loaded.learner.synchronize_environment()
    trained, restored = (
        source_agent.learner.driver.env.get_wrapper_attr("obs_rms")
        for source_agent in (agent, loaded)
    )
    assert restored.count == trained.count > 500
    assert restored.var == pytest.approx(trained.var)
    rollout = GreedyRollout(loaded.learner)
    rollout.restart(seed=0)
    expected, _ = agent.learner.driver.env.reset(seed=0)
    assert rollout.driver.buffers.observation == pytest.approx(expected, rel=1e-4)


def test_save_without_wrapper_state_loads(tmp_path):
    agent = Agent.create("gym:Blackjack-v1", seed=0)
    agent.learner.run(50, NO_LIMIT, compiled=False)
    del agent.learner.arrays["wrapper_state"]
    agent.learner.validate_arrays = lambda: None
    agent.save(tmp_path / "old.npz")
    assert (Agent.load(tmp_path / "old.npz").q == agent.q).all()


@pytest.mark.parametrize("change_after_creation", [False, True])
def test_modified_environment_is_not_recreated_from_registry(change_after_creation, tmp_path):
    env, path = gymnasium.make("CartPole-v1"), tmp_path / "pole.npz"
    agent = Agent.create(env, seed=0)
    agent.learner.run(50, NO_LIMIT, compiled=False)
    agent.save(path)
    assert Agent.load(path).evaluate().facts["mean_return"] > 5
    env.unwrapped.x_threshold = 0.0
    agent = agent if change_after_creation else Agent.create(env, seed=0)
    assert agent.evaluate().facts["mean_return"] == 1
    agent.save(path)
    with pytest.raises(UsageError, match=r"copy\(world=env\)"):
        Agent.load(path).evaluate()
    assert Agent.load(path).copy(world=env).evaluate().facts["mean_return"] == 1


def test_copy_preserves_modified_attribute_of_ezpickle_environment():
    class PickledPole(CartPoleEnv, EzPickle):
        def __init__(self):
            CartPoleEnv.__init__(self)
            EzPickle.__init__(self)

    env = PickledPole()
    env.x_threshold = 0.0
    assert Agent.create(env).evaluate().facts["mean_return"] == 1


def test_save_stores_smallest_time_limit(tmp_path):
    env = wrappers.TimeLimit(gymnasium.make("MountainCar-v0", max_episode_steps=7), 200)
    Agent.create(env, seed=0).save(tmp_path / "car.npz")
    metrics = Agent.load(tmp_path / "car.npz").evaluate().facts
    assert (metrics["step_limit"], metrics["mean_return"]) == (7, -7)


@pytest.mark.parametrize("source", ["object", "entry point", "spec"])
def test_agent_disables_human_rendering_and_closes_created_environments(source, register_env):
    frames, open_ids = [], set()

    class WindowedEnv(gymnasium.Env):
        metadata = {"render_modes": ["human"]}  # noqa: RUF012
        observation_space = action_space = gymnasium.spaces.Discrete(2)

        def __init__(self, render_mode=None):
            self.render_mode = render_mode

        def reset(self, *, seed=None, options=None):
            open_ids.add(id(self))
            return 0, {}

        def step(self, action):
            if self.render_mode == "human":
                frames.append(action)
            return 1, 1.0, True, False, {}

        def close(self):
            open_ids.discard(id(self))

    env = WindowedEnv("human")
    if source == "entry point":
        agent = Agent.create(register_env(lambda: WindowedEnv("human")))
    else:
        name = register_env(WindowedEnv, kwargs={"render_mode": "human"})
        agent = Agent.create(env if source == "object" else name)
    assert agent.evaluate().facts["mean_return"] == 1
    assert not open_ids
    agent.learner.run(20, NO_LIMIT, compiled=False)
    del agent
    gc.collect()
    assert open_ids == ({id(env)} if source == "object" else set())
    assert (frames, env.render_mode) == ([], "human")
