"""A run: three floors, the shop between them, tools and the ending."""

from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.dungeon.coop.floor import GATE, ROOM_COUNT, Floor, get_next_room
from tuirl.environments.dungeon.coop.generator import generate_floor
from tuirl.environments.dungeon.coop.rules import (
    SIGHTED,
    Party,
    SharedMap,
    reveal_gold,
    reveal_signs,
)
from tuirl.jit.records import view_as_record

FLOOR_COUNT = 3
LIVES_PER_FLOOR = 3


class Tier(NamedTuple):
    goal: int
    """The gold that the party must hold after the last floor to win."""
    orders_per_floor: int


TIERS = {1: Tier(1300, 3), 2: Tier(1500, 3), 3: Tier(1700, 2), 4: Tier(1850, 2), 5: Tier(2000, 1)}
TOOL_PRICES = {"lens": 25, "rope": 40, "life": 80}
"""A lens tests omens, a rope undoes a step, and a life is added to the next floor."""


class RunArrays(NamedTuple):
    """The storage of a `SharedMap`."""

    party: Ints
    rooms: Ints

    @classmethod
    def create_empty(cls) -> Self:
        return cls(
            np.zeros(len(Party.__annotations__), np.int64),
            np.zeros((len(SharedMap._fields) - 1, ROOM_COUNT), np.int64),
        )


class Run:
    def __init__(self, seed: int, tier: int = 1, arrays: RunArrays | None = None) -> None:
        """Start the run with `seed`, or continue the one in `arrays` if they are passed."""
        self.seed, self.tier = seed, TIERS[tier]
        self.arrays = arrays or RunArrays.create_empty()
        self.party = view_as_record(Party, self.arrays.party)
        self.shared_map = SharedMap(self.party, *self.arrays.rooms)
        self.tools = dict.fromkeys(TOOL_PRICES, 0)
        self._undo_state: tuple[Ints, Ints] | None = None
        if not arrays:
            self.enter_floor(0)

    @property
    def floor(self) -> Floor:
        return generate_floor(self.seed, int(self.party["floor_index"]))

    @property
    def gold(self) -> int:
        return int(self.party["gold"])

    @property
    def is_floor_over(self) -> bool:
        return bool(self.party["lives"] == 0)

    @property
    def is_over(self) -> bool:
        return self.is_floor_over and bool(self.party["floor_index"] == FLOOR_COUNT - 1)

    @property
    def is_won(self) -> bool:
        return self.is_over and self.gold >= self.tier.goal

    @property
    def can_undo(self) -> bool:
        return bool(self.tools["rope"] and self._undo_state and not self.is_floor_over)

    def enter_floor(self, floor_index: int) -> None:
        party, gold = self.party, self.gold
        for array in self.arrays:
            array[...] = 0
        party["floor_index"], party["gold"] = floor_index, gold
        party["lives"], party["orders"] = (
            LIVES_PER_FLOOR + self.tools["life"],
            self.tier.orders_per_floor,
        )
        self.tools["life"], self._undo_state, floor = 0, None, self.floor
        party["key_room"], party["vault_room"] = floor.key_room, floor.vault_room
        party["tie_bits"] = floor.tie_bits
        for room in (GATE, floor.key_room, floor.vault_room):
            reveal_gold(floor, self.shared_map, room)
        reveal_signs(floor, self.shared_map, GATE)

    def forfeit_lives(self) -> None:
        self.party["lives"] = 0

    def descend(self) -> None:
        self.enter_floor(self.party["floor_index"] + 1)

    def can_buy(self, tool: str) -> bool:
        """Return whether the shop is open and sells `tool`. It sells one life per floor."""
        is_in_stock = tool != "life" or not self.tools[tool]
        is_open = self.is_floor_over and not self.is_over
        return is_open and is_in_stock and self.gold >= TOOL_PRICES[tool]

    def buy_tool(self, tool: str) -> None:
        self.party["gold"] -= TOOL_PRICES[tool]
        self.tools[tool] += 1

    def list_testable_rooms(self) -> list[int]:
        """Return the unknown rooms with an omen behind the doors of either member."""
        viewpoints = self.party["player_room"], self.party["companion_room"]
        rooms = {int(get_next_room(room, door)) for room in viewpoints for door in (0, 1)}
        return [
            room
            for room in sorted(rooms)
            if self.floor.omens[room] and self.shared_map.status[room] == SIGHTED
        ]

    def use_lens(self) -> None:
        self.tools["lens"] -= 1
        for room in self.list_testable_rooms():
            reveal_gold(self.floor, self.shared_map, room)

    def save_undo_state(self) -> None:
        self._undo_state = self.arrays.party.copy(), self.shared_map.loot_counts.copy()

    def use_rope(self) -> None:
        """Restore the party and the gold from `save_undo_state`. Revealed rooms stay revealed."""
        assert self._undo_state
        self.tools["rope"] -= 1
        self.arrays.party[:], self.shared_map.loot_counts[:] = self._undo_state
        self._undo_state = None
