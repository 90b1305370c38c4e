"""The companion's decisions: dynamic programming over its learned model of rooms and partner.

A state is (companion's room, partner's room, key possession). The horizon is the current life.
"""

from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.dungeon.coop.floor import (
    MAX_DEPTH,
    ROOM_COUNT,
    ROOM_DEPTHS,
    STAIN_COUNT,
    VAULT_GOLD,
    get_leftmost_room,
    get_next_room,
    has_stain,
    is_reachable,
)
from tuirl.environments.dungeon.coop.rules import KNOWN, SIGHTED, SharedMap
from tuirl.jit.decorators import jitable
from tuirl.learners.dungeon.coop.model import (
    EVIDENCE_THRESHOLDS,
    HabitFeatures,
    Model,
    get_mean,
)

TIE_TOLERANCE = 1e-6
DEPTH_PRIOR_COUNT = 20.0
COIN_FEATURE_SCALE, GOLD_FEATURE_SCALE = 10.0, 40.0
COINS, KNOWN_GOLD, REPORT, UNOPENED, REACHES_KEY, REACHES_VAULT = range(6)
"""The columns of `Plan.room_features`."""


class Plan(NamedTuple):
    """The companion's estimates and policy for the current step."""

    scores: Floats
    """By room, the score predicted from its signs. It is frozen when the room becomes known.

    This is the only array that carries state from one step to the next.
    """
    is_sighted: Ints
    """By room, whether its status was `SIGHTED` when the estimates were computed."""
    evidence: Floats
    """By predicted polarity and stain, the agreement of known rooms with their predictions."""
    evidence_levels: Ints
    reports: Floats
    """By room, the estimated gold of a sighted room, else 0."""
    room_values: Floats
    """By room and key possession, the estimated gold from entering."""
    room_features: Floats
    state_values: Floats
    policy: Ints
    door_values: Floats
    """The team's expected gold in the rest of the life, after each of the companion's doors."""
    routes: Ints
    """By first door and depth, the companion's room if the partner acts as predicted."""

    @classmethod
    def create_empty(cls) -> Self:
        return cls(
            np.zeros(ROOM_COUNT),
            np.zeros(ROOM_COUNT, np.int64),
            np.zeros((2, STAIN_COUNT)),
            np.zeros(ROOM_COUNT, np.int64),
            np.zeros(ROOM_COUNT),
            np.zeros((ROOM_COUNT, 2)),
            np.zeros((ROOM_COUNT, REACHES_VAULT + 1)),
            np.zeros((ROOM_COUNT, ROOM_COUNT, 2)),
            np.zeros((ROOM_COUNT, ROOM_COUNT, 2), np.int64),
            np.zeros(2),
            np.zeros((2, MAX_DEPTH + 1), np.int64),
        )


@jitable
def collect_evidence(shared_map: SharedMap, plan: Plan) -> None:
    for stain in range(STAIN_COUNT):
        plan.evidence[0, stain] = plan.evidence[1, stain] = 0.0
        for room in range(ROOM_COUNT):
            gold, score = shared_map.found_gold[room], plan.scores[room]
            if gold != 0 and has_stain(shared_map.stains[room], stain):
                plan.evidence[int(score > 0), stain] += score if gold > 0 else -score


@jitable
def get_least_trusted_stain(shared_map: SharedMap, plan: Plan, room: int) -> int:
    """Return the stain of the sighted `room` beside which similar predictions failed most."""
    evidence, worst_stain, worst_evidence = plan.evidence[int(plan.scores[room] > 0)], 0, np.inf
    for stain in range(STAIN_COUNT):
        if has_stain(shared_map.stains[room], stain) and evidence[stain] < worst_evidence:
            worst_stain, worst_evidence = stain, evidence[stain]
    return worst_stain


@jitable
def estimate_rooms(shared_map: SharedMap, model: Model, plan: Plan) -> None:
    """Fill the per-room arrays of `plan`."""
    party = shared_map.party
    collect_evidence(shared_map, plan)
    for room in range(ROOM_COUNT):
        depth, status = ROOM_DEPTHS[room], shared_map.status[room]
        report = known_gold = 0.0
        if status == KNOWN:
            value = known_gold = float(shared_map.get_gold(room))
        elif status == SIGHTED:
            score = model.predict_score(shared_map.sounds[room], shared_map.smells[room])
            plan.scores[room], level = score, 0
            stain = get_least_trusted_stain(shared_map, plan, room)
            for threshold in EVIDENCE_THRESHOLDS:
                level += int(plan.evidence[int(score > 0), stain] > threshold)
            plan.evidence_levels[room] = level
            value = report = score * model.get_trust(level) * model.get_scale(depth)
        else:
            value = get_mean(model.depth_gold[depth], 0.0, DEPTH_PRIOR_COUNT)
        is_vault = room == party["vault_room"]
        for has_key in range(2):
            rate = model.get_vault_rate(has_key) if is_vault else 1.0
            plan.room_values[room, has_key] = value * rate
        plan.is_sighted[room], plan.reports[room] = status == SIGHTED, report
        features, is_coins = plan.room_features[room], shared_map.is_coins[room]
        features[COINS] = known_gold / COIN_FEATURE_SCALE if is_coins else 0.0
        features[KNOWN_GOLD] = 0.0 if is_coins or is_vault else known_gold / GOLD_FEATURE_SCALE
        features[REPORT] = report / GOLD_FEATURE_SCALE
        features[UNOPENED] = status != KNOWN
        features[REACHES_KEY] = is_reachable(room, party["key_room"])
        features[REACHES_VAULT] = 0.0
        if is_reachable(room, party["vault_room"]):
            features[REACHES_VAULT] = shared_map.get_gold(party["vault_room"]) / VAULT_GOLD


@jitable
def compute_habit_features(
    plan: Plan, partner_room: int, companion_next_room: int, has_key: int
) -> HabitFeatures:
    """Return the features of the partner's right door minus those of the left door."""
    left_room, features = get_next_room(partner_room, 0), plan.room_features
    left, right = features[left_room], features[left_room + 1]
    companion = features[companion_next_room]
    vault_difference = (right[REACHES_VAULT] - left[REACHES_VAULT]) * (
        1.0 if has_key else companion[REACHES_KEY]
    ) + (right[REACHES_KEY] - left[REACHES_KEY]) * companion[REACHES_VAULT]
    return (
        right[COINS] - left[COINS],
        right[KNOWN_GOLD] - left[KNOWN_GOLD],
        right[REPORT] - left[REPORT],
        right[UNOPENED] - left[UNOPENED],
        0.5,
        1.0 * (int(companion_next_room == left_room + 1) - int(companion_next_room == left_room)),
        2 * vault_difference,
    )


@jitable
def get_next_key(shared_map: SharedMap, has_key: int, room: int, partner_room: int) -> int:
    return has_key | int(shared_map.party["key_room"] in (room, partner_room))


@jitable
def compute_door_value(
    shared_map: SharedMap, model: Model, plan: Plan, next_room: int, partner_room: int, has_key: int
) -> float:
    """Return the team's expected gold if the companion enters `next_room` and then follows
    `plan.policy`.
    """
    features = compute_habit_features(plan, partner_room, next_room, has_key)
    right_probability = model.predict_right_door(features)
    value = plan.room_values[next_room, has_key]
    for partner_door in range(2):
        partner_next_room = get_next_room(partner_room, partner_door)
        next_key = get_next_key(shared_map, has_key, next_room, partner_next_room)
        outcome = plan.state_values[next_room, partner_next_room, next_key]
        if partner_next_room != next_room:
            outcome += plan.room_values[partner_next_room, has_key]
        value += outcome * (right_probability if partner_door else 1 - right_probability)
    return float(value)


@jitable
def choose_door(shared_map: SharedMap, model: Model, plan: Plan) -> int:
    """Fill the policy and routes of `plan` from its room estimates, and return the best door."""
    party, door_values = shared_map.party, plan.door_values
    start_depth = ROOM_DEPTHS[party["companion_room"]]
    for depth in range(MAX_DEPTH - 1, start_depth - 1, -1):
        width = depth - start_depth + 1
        first_room = get_leftmost_room(party["companion_room"], depth)
        first_partner_room = get_leftmost_room(party["player_room"], depth)
        tie_door = (party["tie_bits"] >> (party["turn"] + width)) & 1
        for room in range(first_room, first_room + width):
            for partner_room in range(first_partner_room, first_partner_room + width):
                # The current state is evaluated last, which leaves its values in `door_values`.
                for has_key in range(1, party["has_key"] - 1, -1):
                    for door in range(2):
                        door_values[door] = compute_door_value(
                            shared_map,
                            model,
                            plan,
                            get_next_room(room, door),
                            partner_room,
                            has_key,
                        )
                    advantage = door_values[1] - door_values[0]
                    door = tie_door if abs(advantage) < TIE_TOLERANCE else int(advantage > 0)
                    plan.policy[room, partner_room, has_key] = door
                    plan.state_values[room, partner_room, has_key] = door_values[door]
    for door in range(2):
        trace_route(shared_map, model, plan, door)
    return int(plan.policy[party["companion_room"], party["player_room"], party["has_key"]])


@jitable
def trace_route(shared_map: SharedMap, model: Model, plan: Plan, first_door: int) -> None:
    party, door = shared_map.party, first_door
    room, partner_room, has_key = party["companion_room"], party["player_room"], party["has_key"]
    for depth in range(ROOM_DEPTHS[room] + 1, MAX_DEPTH + 1):
        room = get_next_room(room, door)
        features = compute_habit_features(plan, partner_room, room, has_key)
        partner_room = get_next_room(partner_room, int(model.predict_right_door(features) > 0.5))
        has_key = get_next_key(shared_map, has_key, room, partner_room)
        plan.routes[first_door, depth] = room
        door = plan.policy[room, partner_room, has_key]
