"""The scripted player with whom a companion is trained and evaluated.

It uses only what a human sees on the screen, and buys no tools.
"""

from typing import NamedTuple, Protocol, Self

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.dungeon.coop.floor import (
    CLAWS,
    GLINT,
    MAX_DEPTH,
    ROOM_COUNT,
    ROOM_DEPTHS,
    STAIN_COUNT,
    get_leftmost_room,
    get_next_room,
    has_stain,
)
from tuirl.environments.dungeon.coop.rules import (
    CLEARED,
    KNOWN,
    SIGHTED,
    SharedMap,
    get_twist_evidence,
)
from tuirl.jit.decorators import jitable

REPORT_SHARE = 0.7
"""The weight of a report in the estimate for a room whose omen agrees with it."""
OMEN_GOLD_AT_GATE, OMEN_GOLD_PER_DEPTH = 13.0, 13.0
"""The magnitude of gold that the player expects in a room with an omen."""
MIN_ORDER_GAIN = 25.0


class Partner(Protocol):
    def choose_move(
        self, omens: Ints, shared_map: SharedMap, reports: Floats, routes: Ints, intent: int
    ) -> tuple[int, bool]:
        """Return the player's door, and whether to order the companion through its other door.

        `reports` holds the companion's estimate for each room, `intent` its door, and
        `routes[door, depth]` the rooms that it plans to enter after each of its doors.
        """


class PlanningPartner(NamedTuple):
    """Deduces the twist, and plans its best route around the companion's displayed route."""

    report_weight: float
    """1 to use the companion's reports, or 0 to ignore them."""
    twist_weights: Floats
    """By omen and stain, 1 if that twist is consistent with the known rooms, else 0."""
    room_values: Floats
    route_values: Floats
    """By room and key possession, the gold from entering the room to the end of the life."""

    @classmethod
    def create(cls, report_weight: float = 1.0) -> Self:
        return cls(
            report_weight,
            np.zeros((2, STAIN_COUNT)),
            np.zeros(ROOM_COUNT),
            np.zeros((ROOM_COUNT, 2)),
        )

    @jitable
    def choose_move(
        self, omens: Ints, shared_map: SharedMap, reports: Floats, routes: Ints, intent: int
    ) -> tuple[int, bool]:
        self.deduce_twist(omens, shared_map)
        self.estimate_rooms(omens, shared_map, reports)
        best_door, best_value, is_ordered = 0, -np.inf, False
        for order_count in range(min(shared_map.party["orders"], 1) + 1):
            door, value = self.plan_route(shared_map, routes[intent ^ order_count], False)
            if value - MIN_ORDER_GAIN * order_count > best_value:
                best_door, best_value, is_ordered = door, value, order_count == 1
        return best_door, is_ordered

    @jitable
    def deduce_twist(self, omens: Ints, shared_map: SharedMap) -> None:
        for omen in (GLINT, CLAWS):
            for stain in range(STAIN_COUNT):
                is_possible = get_twist_evidence(omens, shared_map, omen, stain) != CLEARED
                for room in range(ROOM_COUNT):
                    if shared_map.found_gold[room] * omens[room] < 0 and not (
                        omens[room] == omen and has_stain(shared_map.stains[room], stain)
                    ):
                        is_possible = False
                self.twist_weights[int(omen == GLINT), stain] = 1.0 if is_possible else 0.0

    @jitable
    def estimate_rooms(self, omens: Ints, shared_map: SharedMap, reports: Floats) -> None:
        for room in range(ROOM_COUNT):
            value = 0.0
            if shared_map.status[room] == KNOWN:
                value = float(shared_map.get_gold(room))
            elif shared_map.status[room] == SIGHTED and omens[room] == 0:
                value = self.report_weight * reports[room]
            elif shared_map.status[room] == SIGHTED:
                lie_weight = total_weight = 0.0
                for stain in range(STAIN_COUNT):
                    total_weight += self.twist_weights[0, stain] + self.twist_weights[1, stain]
                    if has_stain(shared_map.stains[room], stain):
                        lie_weight += self.twist_weights[int(omens[room] == GLINT), stain]
                magnitude = OMEN_GOLD_AT_GATE + OMEN_GOLD_PER_DEPTH * ROOM_DEPTHS[room]
                truth = 1 - 2 * lie_weight / max(total_weight, 1.0)
                value = omens[room] * magnitude * truth
                if self.report_weight > 0 and reports[room] * value > 0:
                    value = value + REPORT_SHARE * (reports[room] - value)
            self.room_values[room] = value

    @jitable
    def plan_route(
        self, shared_map: SharedMap, companion_route: Ints, is_known_only: bool
    ) -> tuple[int, float]:
        """Return the best door and the team's gold, if the companion follows `companion_route`.

        If `is_known_only`, the player's route avoids every room that is not known.
        """
        party, values = shared_map.party, self.route_values
        start_room = party["player_room"]
        start_depth = ROOM_DEPTHS[start_room]
        for depth in range(MAX_DEPTH, start_depth, -1):
            first_room, companion_room = (
                get_leftmost_room(start_room, depth),
                companion_route[depth],
            )
            for room in range(first_room, first_room + depth - start_depth + 1):
                for has_key in range(2):
                    value = -np.inf if is_known_only and shared_map.status[room] != KNOWN else 0.0
                    if has_key or room != party["vault_room"]:
                        value += self.room_values[room]
                    if companion_room != room and (
                        has_key or companion_room != party["vault_room"]
                    ):
                        value += self.room_values[companion_room]
                    if depth < MAX_DEPTH:
                        next_key = has_key | int(party["key_room"] in (room, companion_room))
                        left_room = get_next_room(room, 0)
                        value += max(values[left_room, next_key], values[left_room + 1, next_key])
                    values[room, has_key] = value
        left_room = get_next_room(start_room, 0)
        left_value = values[left_room, party["has_key"]]
        right_value = values[left_room + 1, party["has_key"]]
        return int(right_value > left_value), max(left_value, right_value)
