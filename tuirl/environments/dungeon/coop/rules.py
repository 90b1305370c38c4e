"""The rules within a floor, shared by the screen and by compiled training."""

from typing import NamedTuple, TypedDict

from tuirl.array_types import Ints
from tuirl.environments.dungeon.coop.floor import (
    GATE,
    MAX_DEPTH,
    ROOM_COUNT,
    ROOM_DEPTHS,
    Floor,
    get_leftmost_room,
    get_next_room,
    has_stain,
)
from tuirl.jit.decorators import jitable

SIGHT_DISTANCE = 3
HIDDEN, SIGHTED, KNOWN = range(3)
"""A room's status: nothing is observed, its signs are observed, or its gold is observed."""
UNTESTED, SUSPECTED, CLEARED = range(3)
"""The evidence that an omen is false beside a stain."""


class Party(TypedDict):
    """Record layout of the party's state."""

    floor_index: int
    gold: int
    lives: int
    orders: int
    has_key: int
    turn: int
    """The number of steps taken on this floor."""
    player_room: int
    companion_room: int
    key_room: int
    vault_room: int
    tie_bits: int


class SharedMap(NamedTuple):
    """Everything that the companion observes. Arrays are indexed by room, and 0 until observed."""

    party: Party
    status: Ints
    found_gold: Ints
    """The gold before any looting."""
    loot_counts: Ints
    is_coins: Ints
    stains: Ints
    sounds: Ints
    smells: Ints

    @jitable
    def get_gold(self, room: int) -> int:
        """Return the gold now in the known `room`.

        Looting removes coins and halves a hoard or the vault. A trap does not change.
        """
        gold, loot_count = int(self.found_gold[room]), int(self.loot_counts[room])
        if gold <= 0 or loot_count == 0:
            return gold
        return 0 if self.is_coins[room] else gold >> loot_count


@jitable
def reveal_gold(floor: Floor, shared_map: SharedMap, room: int) -> None:
    shared_map.status[room] = KNOWN
    shared_map.found_gold[room] = floor.gold[room]


@jitable
def reveal_signs(floor: Floor, shared_map: SharedMap, viewpoint: int) -> None:
    """Reveal the signs and coins within `SIGHT_DISTANCE` doors of the room `viewpoint`."""
    viewpoint_depth = ROOM_DEPTHS[viewpoint]
    for depth in range(viewpoint_depth + 1, min(viewpoint_depth + SIGHT_DISTANCE, MAX_DEPTH) + 1):
        first_room = get_leftmost_room(viewpoint, depth)
        for room in range(first_room, first_room + depth - viewpoint_depth + 1):
            if shared_map.status[room] == HIDDEN:
                shared_map.status[room] = SIGHTED
                shared_map.is_coins[room] = floor.is_coins[room]
                shared_map.stains[room] = floor.stains[room]
                shared_map.sounds[room] = floor.sounds[room]
                shared_map.smells[room] = floor.smells[room]
                if floor.is_coins[room]:
                    reveal_gold(floor, shared_map, room)


@jitable
def enter_room(floor: Floor, shared_map: SharedMap, room: int) -> int:
    """Reveal and loot `room`, and return the gold that it adds to the purse."""
    party = shared_map.party
    reveal_gold(floor, shared_map, room)
    reveal_signs(floor, shared_map, room)
    if room == floor.key_room:
        party["has_key"] = 1
    if room == floor.vault_room and not party["has_key"]:
        return 0
    gold = shared_map.get_gold(room)
    shared_map.loot_counts[room] += 1
    party["gold"] += gold
    return gold


@jitable
def take_step(
    floor: Floor, shared_map: SharedMap, player_door: int, companion_door: int, is_ordered: bool
) -> tuple[int, int]:
    """Move both members through their doors, and return the gold that each found.

    A room that both enter counts once, for the player. The deepest row ends the life.
    """
    party = shared_map.party
    player_room = get_next_room(party["player_room"], player_door)
    companion_room = get_next_room(party["companion_room"], companion_door)
    player_gold = enter_room(floor, shared_map, player_room)
    companion_gold = 0
    if companion_room != player_room:
        companion_gold = enter_room(floor, shared_map, companion_room)
    party["turn"] += 1
    if is_ordered:
        party["orders"] -= 1
    if ROOM_DEPTHS[player_room] == MAX_DEPTH:
        party["lives"] -= 1
        party["has_key"] = 0
        player_room = companion_room = GATE
    party["player_room"], party["companion_room"] = player_room, companion_room
    return player_gold, companion_gold


@jitable
def get_twist_evidence(omens: Ints, shared_map: SharedMap, omen: int, stain: int) -> int:
    """Return what the known rooms show of `omen` beside `stain`.

    The pair is `CLEARED` if the omen was ever true, else `SUSPECTED` if it was ever false.
    """
    evidence = UNTESTED
    for room in range(ROOM_COUNT):
        is_known = shared_map.status[room] == KNOWN
        if is_known and omens[room] == omen and has_stain(shared_map.stains[room], stain):
            if shared_map.found_gold[room] * omen > 0:
                return CLEARED
            evidence = SUSPECTED
    return evidence
