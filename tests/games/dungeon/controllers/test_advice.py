import re

import numpy as np

from tuirl import Agent
from tuirl.environments.dungeon.dungeon import Door, Dungeon, Room
from tuirl.games.dungeon.controllers.advice import ExplorerPolicyView, SignPolicyView
from tuirl.games.dungeon.controllers.floor_plan import DungeonMap, Edge
from tuirl.games.dungeon.controllers.routes import Route, plan_best_route
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.dungeon.sign_reader import SignExplorer
from tuirl.learners.dungeon.sign_regression import FEATURE_LABELS, RIDGE_PENALTY, SignRegression

KEY_DUNGEON = Dungeon(
    "keyed",
    (
        Room("Gate", "gate", 1, (Door(1, (1,)), Door(5, (2,)))),
        Room("Nook", "key", 0, (Door(0, (3, 4)), Door(2, (4,))), key=True),
        Room("Hall", "torches", 1, (Door(0, (3,)), Door(0, (4,)))),
        Room("Vault", "vault", 0, gold=100, locked=True),
        Room("Pit", "spikes", 1, gold=-20),
    ),
    lives=3,
    seed=0,
)
GATE, NOOK_WITH_KEY, HALL = 0, 3, 4


def sample_transition(state, door):
    return KEY_DUNGEON.mdp.dynamics.sample_transition(state, door, 0.0)


def test_route_from_policy_averages_fork_branches():
    route = Route.from_policy(KEY_DUNGEON, np.ones((10, 2), bool))
    assert route.edges == {Edge(0, 0, 1), Edge(1, 0, 3), Edge(1, 0, 4)}
    assert (route.has_fork, route.gold) == (True, 1 + (100 - 20) / 2)


def test_dungeon_map_marks_vault_unlocked_only_with_key():
    assert (
        DungeonMap.from_transitions(KEY_DUNGEON, [sample_transition(HALL, 0)]).unlocked_rooms
        == set()
    )
    assert DungeonMap.from_transitions(
        KEY_DUNGEON, [sample_transition(NOOK_WITH_KEY, 0)]
    ).unlocked_rooms == {3}


def test_plan_best_route_uses_only_observed_doors_and_gold():
    transitions = [
        sample_transition(GATE, 0),
        sample_transition(NOOK_WITH_KEY, 1),
        sample_transition(GATE, 1),
        sample_transition(HALL, 0),
    ]
    explored_map = DungeonMap.from_transitions(KEY_DUNGEON, transitions)
    assert plan_best_route(explored_map, GATE, None) == (1, 5, 1)
    assert plan_best_route(explored_map, GATE, 4) == (1, 1 + 2 - 20, 0)
    assert plan_best_route(explored_map, HALL, 4).door is None
    unlocked_map = DungeonMap.from_transitions(
        KEY_DUNGEON, [*transitions, sample_transition(NOOK_WITH_KEY, 0)]
    )
    assert plan_best_route(unlocked_map, GATE, None) == (1, 101, 0)
    assert plan_best_route(unlocked_map, GATE, 3) == (1, 5, 1)


def test_door_policy_view_values_only_tried_doors_and_explains_exploration():
    learner = Agent.create(KEY_DUNGEON).learner
    untrained_view = ExplorerPolicyView(learner)
    assert (
        untrained_view.get_room_values(),
        untrained_view.get_advice(GATE),
        untrained_view.explored_map.rooms,
    ) == ({}, None, {0})
    for transition in (
        sample_transition(GATE, 1),
        sample_transition(HALL, 0),
        sample_transition(HALL, 1),
    ):
        learner.observe_transition(transition)
    view = ExplorerPolicyView(learner)
    assert view.get_room_values() == {0: 5, 2: 0}
    assert view.get_door_values(GATE) == [None, 5]
    assert view.get_advice(GATE).door == view.get_advice(HALL).door == 0
    assert "more to explore" in view.get_advice(GATE).reason
    assert "worth 0" in view.get_advice(HALL).reason


def test_advice_cites_decisive_sign():
    signs = {(room, door): () for room in range(3) for door in (0, 1)}
    signs |= {(0, 0): ("glint",), (2, 0): ("claws",)}
    regression = SignRegression.create_empty()
    regression.door_counts[0] = 100
    table = regression.reward_moments.reshape(len(FEATURE_LABELS), -1)
    table[FEATURE_LABELS.index("glint")], table[FEATURE_LABELS.index("claws")] = (
        RIDGE_PENALTY * 80,
        RIDGE_PENALTY * -30,
    )
    view = SignPolicyView(
        SignExplorer(KEY_DUNGEON, signs, regression, {"optimism": 0}, np.random.default_rng(1))
    )
    assert view.get_advice(GATE) == (0, "I count its glint as +80 gold. I expect 81 in all.")
    assert view.get_advice(HALL) == (1, "I count door 1's claws as -30 gold. I expect 0 in all.")


def test_advice_accounts_for_sign_on_rejected_door():
    signs = {(room, door): () for room in range(3) for door in (0, 1)} | {(0, 0): ("glint",)}
    regression = SignRegression.create_empty()
    regression.door_counts[0] = 100
    table = regression.reward_moments.reshape(len(FEATURE_LABELS), -1)
    table[FEATURE_LABELS.index("glint")] = RIDGE_PENALTY * 2
    view = SignPolicyView(
        SignExplorer(KEY_DUNGEON, signs, regression, {"optimism": 0}, np.random.default_rng(1))
    )
    door, reason = view.get_advice(GATE)
    assert door == 1
    assert reason.startswith("Door 1's glint counts +2 here. In all, I rate it 5 to")


def test_advice_cites_sign_present_on_cited_door():
    companion, citation_count = Agent.create("dungeon:any", seed=1).learner, 0
    companion.run(NO_LIMIT, 2, compiled=False)
    view = SignPolicyView(companion.advance_dungeon_if_finished())
    for state in np.flatnonzero(view.mdp.decision_state_mask).tolist():
        door, reason = view.get_advice(state)
        if match := re.match(r"I count (its|door .'s) (\w+) as ([+-])", reason):
            citation_count += 1
            is_advised_door = match[1] == "its"
            assert match[2] in view.signs[state // 2, door if is_advised_door else 1 - door]
            assert match[3] == "-+"[is_advised_door]
    assert citation_count > 5
