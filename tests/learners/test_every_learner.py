"""Invariants of every learner whose tables are small enough to copy at each step."""

import numpy as np
import pytest

from tuirl import Agent, registry
from tuirl.fileio.npz import CorruptSaveError
from tuirl.learners.base import NO_LIMIT

ENVIRONMENTS_BY_FAMILY = {
    "mdp": "maze:4x3",
    "dungeon": "dungeon:1:small",
    "coop": "dungeon:coop",
    "small game": "tictactoe",
}
FAST_SETTINGS = {"trials": 2, "population": 3, "epsilon": 0.6, "epsilon_half_life": 20}
"""Settings under which generations advance and schedules decay within a few hundred steps."""
LEARNER_CASES = [
    *(
        (environment_name, name, {})
        for family, environment_name in ENVIRONMENTS_BY_FAMILY.items()
        for name in registry.list_learner_names(family)
        if family != "dungeon" or name not in registry.list_learner_names("mdp")
    ),
    ("gambler", "expected-sarsa", {"trace_decay": 0.8, "temperature": 0.1, "start": "exploring"}),
    ("bandit", "q-learning", {"confidence": 2, "alpha_decay": "exponential", "alpha_half_life": 9}),
    ("maze:4x3", "sarsa", {"trace_decay": 0.8}),
    ("maze:4x3", "dyna-q", {"bonus": 0.01}),
    ("maze:4x3", "evolution", {"search": "annealing"}),
    ("tictactoe", "evolution", {"search": "hill-climbing", "opponent": "self"}),
]
parametrize_learner_cases = pytest.mark.parametrize(
    "case", LEARNER_CASES, ids=lambda case: " ".join(map(str, case))
)


def create_agent(environment_name, name, settings):
    fast_settings = {
        key: FAST_SETTINGS[key]
        for key in Agent.create(environment_name, name).settings
        if key in FAST_SETTINGS
    }
    return Agent.create(environment_name, name, seed=7, **fast_settings | settings)


def snapshot_state(agent):
    arrays = {name: array.tolist() for name, array in agent.learner.arrays.items()}
    return arrays, agent.learner.rng.random()


@parametrize_learner_cases
def test_resumed_training_matches_uninterrupted_training(case, tmp_path):
    uninterrupted, resumed = create_agent(*case), create_agent(*case)
    step_counts = (3, 18, 9) if uninterrupted.learner.is_planner else (1, 333, 466)
    uninterrupted.train(steps=sum(step_counts))
    for step_count in step_counts:
        resumed.train(steps=step_count)
        resumed.save(tmp_path / "halted.npz")
        resumed = Agent.load(tmp_path / "halted.npz")
    assert resumed.steps == sum(step_counts)
    assert snapshot_state(resumed) == snapshot_state(uninterrupted)


@parametrize_learner_cases
def test_interpreted_training_matches_compiled_training(case):
    interpreted, compiled = create_agent(*case), create_agent(*case)
    interpreted.learner.run(600, NO_LIMIT, compiled=False)
    compiled.learner.run(600, NO_LIMIT)
    assert interpreted.steps == 600
    assert snapshot_state(interpreted) == snapshot_state(compiled)


@pytest.mark.parametrize(
    ("environment_name", "name"),
    [("maze:4x3", "q-learning"), ("tictactoe", "td")],
    ids=lambda value: value,
)
@pytest.mark.parametrize(("steps", "episodes"), [(500, NO_LIMIT), (NO_LIMIT, 7), (90, 7)])
def test_interleaved_training_matches_separate_training(environment_name, name, steps, episodes):
    interleaved_agents, separate_agents = (
        [Agent.create(environment_name, name, seed) for seed in range(3)] for _ in range(2)
    )
    learners = [agent.learner for agent in interleaved_agents]
    run_group = type(learners[0]).create_group_runner(learners)
    for _ in range(2):
        run_group(steps, episodes)
        for agent in separate_agents:
            agent.learner.run(steps, episodes)
    assert all(agent.steps for agent in interleaved_agents)
    assert [*map(snapshot_state, interleaved_agents)] == [*map(snapshot_state, separate_agents)]


@pytest.mark.parametrize(
    ("name", "array_name", "value"),
    [
        ("sarsa", "intent", 4),
        ("sarsa", "trail", 12),
        ("q-learning", "trail_end", 1000),
        ("dyna-q", "successor", 12),
        ("dyna-q", "diary", 5),
        ("prioritized-sweeping", "first_cause", 10**6),
        ("prioritized-sweeping", "next_cause", 0),
        ("evolution", "genes", 4),
        ("evolution", "progress", 1000),
        ("monte-carlo", "moves", 12),
        ("n-step-sarsa", "span", 1024),
        ("policy-iteration", "policy", False),
    ],
)
def test_load_rejects_out_of_range_array_values(tmp_path, name, array_name, value):
    path = tmp_path / "edited.npz"
    Agent.create("maze:4x3", name).save(path)
    members = dict(np.load(path))
    members[array_name][...] = value
    np.savez(path, **members)
    with pytest.raises(CorruptSaveError, match=rf"{array_name}|seen"):
        Agent.load(path)
