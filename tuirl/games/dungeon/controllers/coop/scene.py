"""The view model of a co-op run, which exposes only what the party has observed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from tuirl.environments.dungeon.coop.floor import (
    OMENS,
    ROOM_COUNT,
    ROOM_DEPTHS,
    SMELLS,
    SOUNDS,
    STAINS,
    get_next_room,
    has_stain,
)
from tuirl.environments.dungeon.coop.rules import HIDDEN, KNOWN
from tuirl.environments.dungeon.coop.run import Run
from tuirl.learners.dungeon.coop.explanation import Explanation, explain_door
from tuirl.learners.dungeon.coop.team import Team

FLOOR_NAMES = ("The Cellars", "The Crypt", "The Lair")
MIN_SHOWN_ESTIMATE = 10
"""An estimate of smaller magnitude, in gold, is mostly noise and is shown as unknown."""

type TwistStatus = Literal["possible", "suspected", "proven", "excluded"]


class RoomModel(NamedTuple):
    kind: str
    """`hidden`, `unopened`, `coins`, `hoard`, `trap`, `empty`, `key` or `vault`."""
    gold: int = 0
    """The gold now in the room; for an unopened room, the companion's estimate."""
    signs: tuple[str, ...] = ()
    """The omen, if any, followed by the stains."""
    senses: str = ""
    is_false_omen: bool = False


class CoopScene(NamedTuple):
    run: Run
    rooms: list[RoomModel]
    twist_statuses: dict[tuple[str, str], TwistStatus]
    """By omen and stain, whether that pair can be the floor's twist."""
    intent: int = 0
    """The companion's own choice of door."""
    is_ordered: bool = False
    companion_route: tuple[int, ...] = ()
    """The rooms that the companion plans to enter, after any order; empty between floors."""
    explanation: Explanation | None = None

    @property
    def door_rooms(self) -> list[int]:
        """The rooms behind the player's left and right doors."""
        return [int(get_next_room(self.run.party["player_room"], door)) for door in (0, 1)]


def build_scene(team: Team, *, is_ordered: bool = False) -> CoopScene:
    """Plan the companion's next door and return the scene. A finished floor is fully revealed."""
    run = team.run
    intent = 0 if run.is_floor_over else team.choose_door()
    rooms = [_build_room(team, room) for room in range(ROOM_COUNT)]
    statuses = deduce_twist(rooms)
    if run.is_floor_over:
        return CoopScene(run, rooms, statuses)
    route = team.plan.routes[intent ^ is_ordered, ROOM_DEPTHS[run.party["companion_room"]] + 1 :]
    return CoopScene(
        run, rooms, statuses, intent, is_ordered, tuple(route.tolist()), explain_door(team, intent)
    )


def deduce_twist(rooms: Sequence[RoomModel]) -> dict[tuple[str, str], TwistStatus]:
    """Return the status of every omen and stain pair, given the opened `rooms`.

    A pair remains a candidate if it is on every opened room with a false omen, and on no other.
    """
    opened_rooms = [room for room in rooms if room.kind not in ("hidden", "unopened")]
    pairs = [(omen, stain) for omen in OMENS.values() for stain in STAINS]
    candidates = [
        pair
        for pair in pairs
        if all(({*pair} <= {*room.signs}) == room.is_false_omen for room in opened_rooms)
    ]
    status: TwistStatus = "possible"
    if len(candidates) == 1:
        status = "proven"
    elif any(room.is_false_omen for room in opened_rooms):
        status = "suspected"
    return {pair: status if pair in candidates else "excluded" for pair in pairs}


def _build_room(team: Team, room: int) -> RoomModel:
    run, floor = team.run, team.run.floor
    status = KNOWN if run.is_floor_over else run.shared_map.status[room]
    if status == HIDDEN:
        return RoomModel("hidden")
    omen, initial_gold = int(floor.omens[room]), int(floor.gold[room])
    stains = (name for stain, name in enumerate(STAINS) if has_stain(floor.stains[room], stain))
    signs = (*([OMENS[omen]] if omen else []), *stains)
    if status != KNOWN:
        senses = f"{SOUNDS[floor.sounds[room]]} and {SMELLS[floor.smells[room]]}"
        estimate = round(team.plan.reports[room] / 5) * 5
        return RoomModel(
            "unopened", estimate * (abs(estimate) >= MIN_SHOWN_ESTIMATE), signs, senses
        )
    gold = initial_gold if run.is_floor_over else run.shared_map.get_gold(room)
    conditions = {
        "key": room == floor.key_room,
        "vault": room == floor.vault_room,
        "empty": gold == 0,
        "coins": floor.is_coins[room],
        "hoard": gold > 0,
        "trap": gold < 0,
    }
    kind = next(kind for kind, applies in conditions.items() if applies)
    return RoomModel(kind, gold, signs, is_false_omen=omen * initial_gold < 0)
