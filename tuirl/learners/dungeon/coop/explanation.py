"""An exact decomposition of the companion's preference between its two doors."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.dungeon.coop.floor import MAX_DEPTH, ROOM_COUNT, ROOM_DEPTHS, get_next_room
from tuirl.learners.dungeon.coop.planner import compute_habit_features, get_next_key
from tuirl.learners.dungeon.coop.team import Team


class DoorForecast(NamedTuple):
    """Expected values over the rest of the life, if the companion takes one door."""

    room_gold: Floats
    """By room other than the vault, the gold from the companion's entering it."""
    vault_gold: float
    partner_gold: float
    """The gold from the other rooms that only the partner enters."""
    shared_room_count: float


class Explanation(NamedTuple):
    terms: dict[str, float]
    """The chosen door's advantage in gold by source: `next room`, `later rooms`, `vault` and
    `partner`. The sum is the difference of the door values by which the companion chose.
    """
    later_room: int
    """The room beyond the next one that contributes most to the advantage."""
    is_avoiding_partner: bool
    right_door_probability: float
    """The predicted probability that the partner takes the right door now."""


def forecast_door(team: Team, first_door: int) -> DoorForecast:
    shared_map, party, plan = team.run.shared_map, team.run.party, team.plan
    start_room, vault_room = party["companion_room"], party["vault_room"]
    room_gold, partner_room_gold, shared_room_count = (
        np.zeros(ROOM_COUNT),
        np.zeros(ROOM_COUNT),
        0.0,
    )
    probabilities = {(start_room, party["player_room"], party["has_key"]): 1.0}
    for _ in range(ROOM_DEPTHS[start_room], MAX_DEPTH):
        next_probabilities: dict[tuple[int, int, int], float] = defaultdict(float)
        for (room, partner_room, has_key), probability in probabilities.items():
            door = first_door if room == start_room else plan.policy[room, partner_room, has_key]
            next_room = get_next_room(room, door)
            room_gold[next_room] += probability * plan.room_values[next_room, has_key]
            right_probability = team.model.predict_right_door(
                compute_habit_features(plan, partner_room, next_room, has_key)
            )
            for partner_door, door_probability in enumerate(
                (1 - right_probability, right_probability)
            ):
                partner_next_room = get_next_room(partner_room, partner_door)
                weight = probability * door_probability
                if partner_next_room == next_room:
                    shared_room_count += weight
                else:
                    value = plan.room_values[partner_next_room, has_key]
                    partner_room_gold[partner_next_room] += weight * value
                next_key = get_next_key(shared_map, has_key, next_room, partner_next_room)
                next_probabilities[next_room, partner_next_room, next_key] += weight
        probabilities = next_probabilities
    vault_gold = float(room_gold[vault_room] + partner_room_gold[vault_room])
    room_gold[vault_room] = partner_room_gold[vault_room] = 0
    return DoorForecast(room_gold, vault_gold, float(partner_room_gold.sum()), shared_room_count)


def explain_door(team: Team, door: int) -> Explanation:
    """Explain `door`, which `team.choose_door` has just returned."""
    party = team.run.party
    chosen, other = forecast_door(team, door), forecast_door(team, 1 - door)
    room_advantages = chosen.room_gold - other.room_gold
    first_later_room = get_next_room(party["companion_room"], 1) + 1
    later_advantages = np.where(np.arange(ROOM_COUNT) >= first_later_room, room_advantages, 0)
    terms = {
        "next room": float(room_advantages[:first_later_room].sum()),
        "later rooms": float(later_advantages.sum()),
        "vault": chosen.vault_gold - other.vault_gold,
        "partner": chosen.partner_gold - other.partner_gold,
    }
    features = compute_habit_features(
        team.plan,
        party["player_room"],
        get_next_room(party["companion_room"], door),
        party["has_key"],
    )
    return Explanation(
        terms,
        int(later_advantages.argmax()),
        chosen.shared_room_count < other.shared_room_count,
        team.model.predict_right_door(features),
    )
