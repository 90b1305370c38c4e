import math

import pytest

from tuirl import Agent
from tuirl.environments.base import deserialize_environment, resolve_environment
from tuirl.environments.dungeon.dungeon import Door, Dungeon, Room
from tuirl.errors import UsageError
from tuirl.solvers.mdp.dp import solve_mdp

CROSSOVER_GAMMA = math.sqrt(99 / 1000)  # Solves 1 + 1000 gamma² = 100.


@pytest.mark.parametrize(
    ("gamma", "door"), [(0, 0), (CROSSOVER_GAMMA - 0.001, 0), (CROSSOVER_GAMMA + 0.001, 1), (1, 1)]
)
def test_greedy_door_changes_at_crossover_gamma(gamma, door):
    agent = Agent.create("two-doors", seed=1, gamma=gamma)
    agent.train(steps=3000)
    assert agent.entry.name == "q-learning"
    assert agent.q[0].argmax() == door
    assert agent.q[0] == pytest.approx([100, 1 + 1000 * gamma**2], abs=0.01)


@pytest.mark.parametrize("name", ["two-doors", "dungeon", "dungeon:5:large"])
def test_dungeon_definition_round_trips(name):
    assert deserialize_environment(
        resolve_environment(name).to_definition()
    ) == resolve_environment(name)


def test_vault_requires_key_and_fork_value_is_mean():
    rooms = (
        Room("Gate", "gate", 1, (Door(1, (1,)), Door(5, (2,)))),
        Room("Nook", "key", 0, (Door(0, (3,)), Door(0, (3, 4))), key=True),
        Room("Hall", "torches", 1, (Door(0, (3,)), Door(0, (4,)))),
        Room("Vault", "vault", 0, gold=100, locked=True),
        Room("Pit", "spikes", 1, gold=-20),
    )
    dungeon = Dungeon("test", rooms, lives=3)
    q = solve_mdp(dungeon.mdp, gamma=1).q
    q_by_name = {dungeon.get_state_name(state): q[state].round(3).tolist() for state in (0, 3, 4)}
    assert q_by_name == {"Gate": [101, 5], "Nook+key": [100, 40], "Hall": [0, -20]}


EXIT_ROOM = Room("Stair", "exit", 0)


@pytest.mark.parametrize(
    ("rooms", "lives"),
    [
        ((), 3),
        ((EXIT_ROOM, EXIT_ROOM), 3),
        ((Room("Loop", "gate", 0, (Door(1, (0,)),)), EXIT_ROOM), 3),
        ((Room("Void", "gate", 0, (Door(1, (2,)),)), EXIT_ROOM), 3),
        ((Room("Wall", "gate", 0, (Door(1, ()),)), EXIT_ROOM), 3),
        ((Room("Far", "gate", 10**9, (Door(1, (1,)),)), EXIT_ROOM), 3),
        ((Room("\x1b[2J", "gate", 0, (Door(1, (1,)),)), EXIT_ROOM), 3),
        ((Room("Many", "gate", 0, (Door(1, (1,)),) * 3), EXIT_ROOM), 3),
        ((Room("Gate", "gate", 0, (Door(1, (1,)),)), *[EXIT_ROOM] * 100), 3),
        ((Room("Gate", "gate", 0, (Door(1, (1,)),)), EXIT_ROOM), 0),
    ],
)
def test_dungeon_rejects_malformed_definition(rooms, lives):
    with pytest.raises(UsageError, match="dungeon" if lives else "lives must be from 1"):
        Dungeon("bad", rooms, lives)
