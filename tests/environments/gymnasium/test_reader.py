import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from tuirl import Agent, UsageError
from tuirl.environments.base import deserialize_environment, resolve_environment
from tuirl.solvers.mdp.dp import solve_mdp

TOY_TEXT_IDS = ("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1", "Taxi-v4")
COIN_MODULE_SOURCE = """
import pathlib

import gymnasium

pathlib.Path("imported").touch()


class Core(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 1, float(action), True, False, {}


class Tabled(gymnasium.Wrapper):
    P = {state: {action: [(1.0, 1, float(action), True)] for action in (0, 1)} for state in (0, 1)}


gymnasium.register("Coin-v0", lambda: Tabled(Core()))
gymnasium.register("CoinNoTable-v0", Core)
"""


class OneStepEnv(gymnasium.Env):
    """A one-step episode with two rewards for the same next state, and an outcome of
    probability 0.
    """

    def __init__(self, table=((0.5, 1, 2, True), (0, 0, 99, False), (0.5, 1, 4, True)), starts=1):
        self.observation_space = gymnasium.spaces.Discrete(2)
        self.action_space = gymnasium.spaces.Discrete(1)
        self.starts = starts
        if table:
            self.P = {0: {0: table}, 1: {0: table}}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return int(self.np_random.integers(self.starts)), {}

    def step(self, action):
        return 1, int(self.np_random.choice([2, 4])), True, False, {}


@pytest.fixture
def register_env(monkeypatch):
    def register_entry_point(entry_point=OneStepEnv, **kwargs):
        spec = EnvSpec("Trial-v0", entry_point, kwargs=kwargs)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return f"gym:{spec.id}"

    return register_entry_point


@pytest.mark.parametrize("identifier", TOY_TEXT_IDS)
def test_default_training_solves_table_and_matches_gymnasium_return(identifier):
    agent = Agent.create(f"gym:{identifier}", seed=0)
    assert not agent.solved
    agent.train(steps=50_000_000, until_solved=True)
    assert agent.solved

    metrics, policy = agent.evaluate().facts, agent.q.argmax(axis=1).tolist()
    env, returns = gymnasium.make(identifier), np.zeros(300)
    assert agent.world.step_limit == env.spec.max_episode_steps
    env.reset(seed=0)
    for episode in range(len(returns)):
        state = env.reset()[0]
        for _ in range(metrics["step_limit"]):
            state, reward, terminated, truncated, _ = env.step(policy[state])
            returns[episode] += reward
            if terminated or truncated:
                break
    standard_error = returns.std() / np.sqrt(len(returns))
    assert returns.mean() == pytest.approx(
        metrics["return_within_limit"], abs=3.5 * standard_error + 1e-9
    )


def test_terminated_flag_ends_episode_in_non_absorbing_state():
    assert solve_mdp(
        resolve_environment("gym:CliffWalking-v1").mdp, 1
    ).start_value == pytest.approx(-13)
    taxi = resolve_environment("gym:Taxi-v4").mdp
    assert np.count_nonzero(taxi.start) == 300
    assert solve_mdp(taxi, 1).start_value == pytest.approx(7.93)


def test_reader_keeps_distinct_rewards_and_skips_zero_probability_outcomes(register_env):
    mdp = resolve_environment(register_env()).mdp
    assert solve_mdp(mdp, 0.9).start_value == 3
    assert [
        mdp.dynamics.sample_transition(0, 0, uniform_sample).reward
        for uniform_sample in (0, 0.49, 0.5, 0.99)
    ] == [2, 2, 4, 4]


@pytest.fixture
def unload_coin_module(tmp_path, monkeypatch):
    """Write a module to the working directory, and return a function that undoes its import."""

    def unload_module():
        sys.modules.pop("coins", None)
        (tmp_path / "imported").unlink(missing_ok=True)
        for identifier in ("Coin-v0", "CoinNoTable-v0"):
            gymnasium.registry.pop(identifier, None)

    (tmp_path / "coins.py").write_text(COIN_MODULE_SOURCE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield unload_module
    unload_module()


def test_name_arguments_are_parsed_and_custom_map_is_rendered():
    environment = resolve_environment("gym:FrozenLake:is_slippery=false:desc=['SH','FG']")
    assert environment.name == "gym:FrozenLake-v1:desc=['SH', 'FG']:is_slippery=False"
    assert environment.format_policy(solve_mdp(environment.mdp, 0.9).optimal_mask) == ["↓ H", "→ G"]
    env = gymnasium.make("FrozenLake-v1", is_slippery=False, desc=["SH", "FG"])
    assert resolve_environment(env) == resolve_environment(environment.name) == environment


def test_taxi_has_grid_per_passenger_and_destination():
    environment = resolve_environment("gym:Taxi-v4")
    grid_states = np.concatenate([grid.states.ravel() for grid in environment.grids])
    assert (
        sorted(grid_states[grid_states >= 0])
        == np.flatnonzero(environment.mdp.decision_state_mask).tolist()
    )
    grid = next(
        candidate for candidate in environment.grids if candidate.title == "Fetch from Y, take to R"
    )
    assert grid.states[3, 2] == gymnasium.make("Taxi-v4").unwrapped.encode(3, 1, 2, 0)


def test_solve_imports_local_module_and_reads_wrapper_table(run_cli, unload_coin_module):
    assert run_cli("solve gym:coins:Coin-v0 --json").json["start_value"] == 1


def test_loading_save_does_not_import_named_module(
    run_cli, unload_coin_module, saves_directory, tmp_path
):
    assert run_cli("train gym:coins:CoinNoTable-v0 --agent Toss --steps 50")[0] == 0
    unload_coin_module()
    assert Agent.load(saves_directory / "Toss.npz").act(0) == 1
    for command in ("eval Toss", "resume Toss --steps 5"):
        exit_code, _, stderr = run_cli(command)
        assert exit_code != 0
        assert "--import coins" in stderr
    assert not (tmp_path / "imported").exists()
    assert run_cli("eval Toss --import coins --json").json["mean_return"] == 1


def test_edited_identifier_does_not_import_module(unload_coin_module, tmp_path):
    environment = resolve_environment("gym:coins:CoinNoTable-v0")
    unload_coin_module()
    import tuirl.gym  # noqa: F401

    for name in ("gym:coins:CoinNoTable-v0", "gym:tuirl/Maze-v0:world='gym:coins:Coin-v0'"):
        with pytest.raises(UsageError):
            deserialize_environment(environment.to_definition() | {"name": name}).create_env()
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("CartPole-v1", "no exact solution"),
        ("Pendulum-v1", "actions are continuous"),
        ("Nowhere-v0", "doesn't exist"),
        ("FrozenLake-v0", "deprecated"),
        ("nowhere:Thing-v0", "No module named 'nowhere'"),
        ("FrozenLake-v1:slippy=1", "slippy"),
        ("FrozenLake-v1:slippy", "write gym:ID"),
    ],
)
def test_solve_rejects_unsolvable_environment_with_reason(run_cli, name, expected_message):
    exit_code, _, stderr = run_cli(f"solve gym:{name}")
    assert (exit_code, stderr.count("\n")) == (2, 1)
    assert expected_message in stderr


@pytest.mark.parametrize(
    ("env_arguments", "expected_message"),
    [
        ({"table": [(1, 1, 2, True)]}, "had an outcome that is not in P"),
        ({"table": [(0.7, 1, 2, True)]}, "P[0][0] do not add up to 1"),
        ({"table": [(1, 2, 2, True)]}, "a state that does not exist"),
        ({"table": ["nonsense"]}, "not a list of outcomes"),
        ({"starts": 2}, "returns several states"),
        ({"entry_point": "gymnasium.envs.toy_text:TaxiEnv", "fickle_passenger": True}, "fickle"),
    ],
)
def test_reader_falls_back_to_sampling_for_invalid_table(
    register_env, env_arguments, expected_message
):
    environment = resolve_environment(register_env(**env_arguments))
    assert environment.family == "sampled"
    assert expected_message in environment.parse_summary


def test_missing_gymnasium_loads_saves_and_reports_required_extra(run_cli, save_agent, monkeypatch):
    save_agent("Skater", "gym:FrozenLake-v1", steps=50)
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    exit_code, _, stderr = run_cli("solve gym:FrozenLake8x8-v1")
    assert (exit_code, stderr.count("\n")) == (1, 1)
    assert "extra `gym`" in stderr
    assert run_cli("eval Skater --json").json["step_limit"] == 100
