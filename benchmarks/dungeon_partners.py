"""Scripted co-op players that choose a door by a fixed weighting of what is displayed on it."""

from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.dungeon.coop.floor import (
    CLAWS,
    GLINT,
    STAIN_COUNT,
    STAINS,
    get_next_room,
    has_stain,
)
from tuirl.environments.dungeon.coop.rules import KNOWN, SharedMap
from tuirl.jit.decorators import jitable

FEATURES = (
    "glint",
    "claws",
    "report",
    "unopened",
    "coins",
    "gold",
    "key",
    "vault",
    "shared",
    *STAINS,
)
FIRST_STAIN_INDEX = FEATURES.index(STAINS[0])


class WeightedPartner(NamedTuple):
    weights: Floats
    """One weight per entry of `FEATURES`."""
    min_order_gain: float
    """The score by which the companion's other door must be better for an order."""

    @classmethod
    def create(cls, min_order_gain: float = np.inf, **weights: float) -> Self:
        return cls(np.array([weights.get(name, 0) for name in FEATURES], float), min_order_gain)

    @jitable
    def choose_move(
        self, omens: Ints, shared_map: SharedMap, reports: Floats, routes: Ints, intent: int
    ) -> tuple[int, bool]:
        party = shared_map.party
        companion_left_room = get_next_room(party["companion_room"], 0)
        order_gain = self.score_room(
            omens, shared_map, reports, companion_left_room + 1 - intent, -1
        ) - self.score_room(omens, shared_map, reports, companion_left_room + intent, -1)
        is_ordered = party["orders"] > 0 and order_gain > self.min_order_gain
        companion_room = companion_left_room + (intent ^ int(is_ordered))
        left_room = get_next_room(party["player_room"], 0)
        left_score = self.score_room(omens, shared_map, reports, left_room, companion_room)
        right_score = self.score_room(omens, shared_map, reports, left_room + 1, companion_room)
        return int(right_score > left_score), is_ordered

    @jitable
    def score_room(
        self, omens: Ints, shared_map: SharedMap, reports: Floats, room: int, companion_room: int
    ) -> float:
        glint, claws, report, unopened, coins, gold, key, vault, shared = self.weights[
            :FIRST_STAIN_INDEX
        ]
        party = shared_map.party
        score = shared if room == companion_room else 0.0
        if room == party["key_room"]:
            return float(score + key)
        if room == party["vault_room"]:
            return float(score + vault * party["has_key"] * shared_map.get_gold(room))
        if shared_map.status[room] == KNOWN:
            weight = coins if shared_map.is_coins[room] else gold
            return float(score + weight * shared_map.get_gold(room))
        score += unopened + report * reports[room]
        score += glint * (omens[room] == GLINT) + claws * (omens[room] == CLAWS)
        for stain in range(STAIN_COUNT):
            if has_stain(shared_map.stains[room], stain):
                score += self.weights[FIRST_STAIN_INDEX + stain]
        return float(score)


GREEDY_PARTNER = WeightedPartner.create(
    glint=60, claws=-10, report=1, unopened=40, coins=2, gold=1, vault=1
)
"""Goes for whatever may pay most, and prefers an unopened room to a small sure gain."""
CAUTIOUS_PARTNER = WeightedPartner.create(
    glint=20, claws=-60, report=0.3, unopened=-40, coins=1, gold=1, vault=1
)
"""Keeps to known rooms, unless they are bad traps."""
