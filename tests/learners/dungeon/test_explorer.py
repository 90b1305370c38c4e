import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.dungeon.dungeon import Door, Dungeon, Room

FORKED_DUNGEON = Dungeon(
    "forked",
    (
        Room("Gate", "gate", 1, (Door(10, (1,)), Door(1, (2,)))),
        Room("Hall", "torches", 0, (Door(4, (3, 4)), Door(2, (4,)))),
        Room("Well", "well", 1, (Door(1, (4,)), Door(2, (4,)))),
        Room("Hoard", "hoard", 0, gold=100),
        Room("Stair", "exit", 1),
    ),
    lives=4,
    seed=0,
)
GATE_STATE, HALL_STATE = 0, 2


def observe_steps(agent, *steps):
    for state, action, uniform_sample in steps:
        update = agent.learner.observe_transition(
            agent.world.mdp.dynamics.sample_transition(state, action, uniform_sample)
        )
    return update


def test_explorer_propagates_one_observation_to_entrance():
    agent = Agent.create(FORKED_DUNGEON, gamma=0.5)
    observe_steps(agent, (GATE_STATE, 0, 0.0), (HALL_STATE, 0, 0.0))
    assert agent.q[GATE_STATE].tolist() == [10 + 0.5 * 104, 0]
    assert agent.copy(gamma=1.0).q[GATE_STATE].tolist() == [114, 0]


def test_explorer_weights_outcomes_by_empirical_frequency():
    agent = Agent.create(FORKED_DUNGEON)
    update = observe_steps(
        agent,
        (HALL_STATE, 0, 0.0),
        (HALL_STATE, 0, 0.9),
        (HALL_STATE, 0, 0.9),
        (HALL_STATE, 0, 0.9),
    )
    assert agent.q[HALL_STATE, 0] == update.new_value == 0.25 * 104 + 0.75 * 4
    assert update.substituted_formula == "0.25·(104 + 1·0) + 0.75·(4 + 1·0)"


def test_explorer_explores_early_and_exploits_in_last_life():
    agent = Agent.create(FORKED_DUNGEON, seed=1, optimism=100)
    observe_steps(agent, (GATE_STATE, 0, 0.0), (HALL_STATE, 0, 0.9), (HALL_STATE, 1, 0.0))
    optimistic_values, choices = [], []
    for _ in range(5):
        optimistic_values.append(agent.learner.compute_optimistic_values()[GATE_STATE].tolist())
        choices.append(tuple(agent.learner.choose_action(GATE_STATE, should_explore=True)))
        agent.learner.end_episode()
    assert optimistic_values == [[14, 75], [14, 50], [14, 25], [14, 0], [14, 75]]
    assert choices == [(1, True)] * 3 + [(0, False), (1, True)]


def test_untrained_explorer_has_uniform_values():
    agent = Agent.create("dungeon", seed=1)
    assert agent.entry.name == "explorer"
    assert not agent.q.any()
    assert np.ptp(agent.learner.compute_optimistic_values()) == 0


@pytest.mark.parametrize("environment_name", ["dungeon", "dungeon:3:small", "dungeon:4:large"])
def test_explorer_solves_dungeon_with_default_settings(environment_name):
    agent = Agent.create(environment_name, seed=1)
    assert not agent.solved
    agent.train(steps=2_000_000, until_solved=True)
    assert agent.solved


def test_explorer_validation_rejects_out_of_range_next_state():
    learner = Agent.create("dungeon").learner
    learner.arrays["successor"][0, 0, 0] = len(learner.q)
    with pytest.raises(ValueError, match="successor"):
        learner.validate_arrays()
