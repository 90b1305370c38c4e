import json

import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import tuirl
from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.maze.maze import Maze
from tuirl.evaluation import mdp as evaluator

SMALL_OPTIMUM = Maze("small", ("S" + "." * 12 + "G", "X" * 14), step=0, pit=0, discount=0.5)
UNBOUNDED = Maze("unbounded", ("S.G",), step=1, slip=0, discount=1)


def set_optimal_q(agent):
    agent.q[:] = np.nan_to_num(agent.evaluator.solution.q)
    return agent


def generate_lake_map(seed):
    return generate_random_map(25, seed=seed)


@pytest.mark.parametrize(
    ("world", "gamma"),
    [
        (lambda: SMALL_OPTIMUM, 0.5),
        (lambda: "gym:FrozenLake8x8-v1", 0.8),
        (lambda: "gym:FrozenLake8x8-v1", 0.05),
        *((lambda seed=seed: generate_lake_map(seed), 0.99) for seed in range(3)),
        (lambda: generate_lake_map(0), 0.5),
        (lambda: "maze:30x30:1", 0.3),
        (lambda: "gambler:0.01", 1),
        (lambda: "random-walk", 1),
        (lambda: tuirl.mdp(np.tile(np.eye(9), (2, 1, 1)), 1 + 1e-6 * np.eye(9, 2)[[0] * 9]), 0.9),
    ],
)
def test_untrained_agent_is_unsolved_with_tiny_optimal_return(world, gamma):
    world = resolve_environment(world())
    assert not any(Agent.create(world, seed=seed, gamma=gamma).solved for seed in range(3))


@pytest.mark.parametrize(
    "world", [SMALL_OPTIMUM, "gym:FrozenLake8x8-v1", "maze:30x30:1", "blackjack", "random-walk:19"]
)
def test_optimal_q_table_is_solved(world):
    assert set_optimal_q(Agent.create(world)).solved


def test_policy_that_enters_distant_pit_is_unsolved():
    """The pit and the goal are both so distant that their discounted returns are
    indistinguishable.
    """
    corridor = Maze("far", (f"X{'.' * 60}S{'.' * 60}G",), slip=0, pit=-0.08, discount=0.5)
    agent = set_optimal_q(Agent.create(corridor))
    agent.q[61:, 1] = 1
    assert agent.solved
    agent.q[:62, 3] = 2
    assert agent.evaluate().facts["ends_within_limit"] == 1
    assert not agent.solved


def test_evaluation_reports_unbounded_optimum_as_unsolved():
    agent = Agent.create(UNBOUNDED, initial_value=0)
    agent.q[:, 3] = 1
    evaluation = agent.evaluate()
    assert (evaluation.strength.solved, evaluation.strength.best) == (False, None)
    assert evaluation.strength.summary == "may never end; best unbounded"
    assert "best possible is unbounded" in evaluation.lines[0]
    assert "earning for ever" in agent.evaluator.get_warning()
    metrics = json.loads(json.dumps(evaluation.facts, allow_nan=False))
    assert (metrics["start_value"], metrics["optimal_value"], metrics["unbounded"]) == (
        None,
        None,
        True,
    )


def test_evaluation_reports_tiny_infinite_cost_as_unbounded():
    agent = Agent.create(Maze("m", ("S.G",), step=-1e-9, slip=0, discount=1), initial_value=0)
    agent.q[:, 3] = 1
    evaluation = agent.evaluate()
    assert (evaluation.facts["start_value"], evaluation.strength.clipped) == (None, True)


def test_evaluation_omits_step_limit_above_work_bound(monkeypatch):
    monkeypatch.setattr(evaluator, "MAX_OUTCOME_STEPS", 1000)
    evaluation = set_optimal_q(Agent.create("maze:cliff")).evaluate()
    assert evaluation.facts["step_limit"] is None
    assert "100.0% of its episodes end, and it earns -13.0000" in evaluation.lines[1]


def test_single_policy_mdp_is_evaluated_by_rms_error():
    agent = Agent.create("random-walk", initial_value=0.5)
    assert agent.evaluate().facts["rms_error"] == pytest.approx(0.2357, abs=1e-4)


@pytest.mark.parametrize("world", ["two-doors", "forest:100", "max-bias", "bandit"])
def test_randomly_initialized_table_is_never_solved(world):
    agents = [Agent.create(world, seed=seed) for seed in range(20)]
    assert not any(agent.solved for agent in agents)
    agents[0].q[:] = agents[0].evaluator.solution.optimal_mask
    assert agents[0].solved


def test_continuing_mdp_report_omits_termination_probability():
    lines = Agent.create("forest:100", "value-iteration").evaluate().lines
    assert "episodes end" not in " ".join(lines)


@pytest.mark.parametrize(
    "environment_name", ["maze", "maze:cliff", "gym:FrozenLake8x8-v1", "gambler", "forest:10"]
)
@pytest.mark.parametrize("gamma", [0, 0.5, 0.9999])
def test_compiled_score_matches_summary_for_policies_with_ties(environment_name, gamma):
    agent, rng = Agent.create(environment_name, seed=0, gamma=gamma), np.random.default_rng(0)
    for _ in range(5):
        agent.q[:] = rng.integers(3, size=agent.q.shape)
        expected = pytest.approx(agent.evaluator.compute_summary().score, rel=1e-9)
        assert agent.evaluator.compute_score() == (expected, False)
