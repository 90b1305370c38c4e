"""The dungeon environment: an acyclic graph of rooms, traversed from the entrance once per life."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import ClassVar

from tuirl.environments.base import Environment
from tuirl.environments.finite.mdp import Mdp, MdpEnvironment, Outcome, Transition
from tuirl.errors import UsageError
from tuirl.registry import Family

MAX_ROOMS = 64
MAX_LANES = 4
MAX_LIVES = 20
MAX_GOLD = 9999
MAX_NAME_LENGTH = 24
DEFAULT_SIZE = "medium"
ENTRANCE = 0
"""The index of the first room, which is also the start state."""


@dataclass(frozen=True)
class Door:
    coins: int
    """The reward for using the door. It is visible in advance, unlike `leads`."""
    leads: tuple[int, ...]
    """The destination room index, or two equally likely indices for a fork."""


@dataclass(frozen=True)
class Room:
    name: str
    scene: str
    """The name of the sprite drawn in the room."""
    lane: int
    """The room's map coordinate perpendicular to depth."""
    doors: tuple[Door, ...] = ()
    """Two doors, or one in a passage. A room without doors is terminal."""
    gold: int = 0
    """The reward on entry: positive for a hoard, negative for a trap."""
    key: bool = False
    locked: bool = False
    """Whether `gold` is awarded only to a player who holds a key."""


@dataclass(frozen=True)
class Dungeon(MdpEnvironment):
    """A dungeon MDP whose state is `2 * room_index + has_key`.

    Doors lead only to higher indices.
    """

    type_name: ClassVar[str] = "dungeon"

    rooms: tuple[Room, ...]
    lives: int
    seed: int | None = None
    """The generator seed; None for the tutorial."""
    size: str = ""

    def __post_init__(self) -> None:
        room_count = len(self.rooms)
        if not (2 <= room_count <= MAX_ROOMS and self.rooms[ENTRANCE].doors):
            raise UsageError(f"a dungeon needs 2 to {MAX_ROOMS} rooms, and a door in the first")
        if not 1 <= self.lives <= MAX_LIVES:
            raise UsageError(f"lives must be from 1 to {MAX_LIVES}, not {self.lives}")
        if not all(map(_is_displayable, (self.size, *(room.name for room in self.rooms)))):
            raise UsageError(f"dungeon names are at most {MAX_NAME_LENGTH} printable characters")
        for room_index, room in enumerate(self.rooms):
            is_valid = len(room.doors) <= 2 and abs(room.gold) <= MAX_GOLD
            is_valid &= 0 <= room.lane < MAX_LANES
            for door in room.doors:
                is_valid &= 0 <= door.coins <= MAX_GOLD and len(door.leads) in (1, 2)
                is_valid &= all(room_index < destination < room_count for destination in door.leads)
            if not is_valid:
                raise UsageError(f"room {room_index} of the dungeon is malformed")

    @property
    def family(self) -> Family:
        return "mdp" if self.seed is None else "dungeon"

    @property
    def title(self) -> str:
        if self.seed is None:
            return "Two doors"
        size_suffix = f" ({self.size})" if self.size not in ("", DEFAULT_SIZE) else ""
        return (
            f"Daily dungeon {self.daily_date}{size_suffix}"
            if self.daily_date
            else f"Dungeon {self.seed}{size_suffix}"
        )

    @property
    def daily_date(self) -> date | None:
        return parse_daily_date(self.seed)

    @property
    def action_names(self) -> tuple[str, ...]:
        return ("door 1", "door 2")

    @property
    def gamma(self) -> float:
        """1 for generated dungeons, which score undiscounted gold; 0.9 in the discounting
        tutorial.
        """
        return 0.9 if self.seed is None else 1.0

    @cached_property
    def mdp(self) -> Mdp:
        outcomes = [
            [self._build_outcomes(state, action) for action in (0, 1)]
            for state in range(2 * len(self.rooms))
        ]
        return Mdp.from_outcomes(outcomes, {ENTRANCE: 1.0})

    @cached_property
    def depths(self) -> tuple[int, ...]:
        """The longest path length from the entrance to each room."""
        depths = [0] * len(self.rooms)
        for room_index, room in enumerate(self.rooms):
            for door in room.doors:
                for destination in door.leads:
                    depths[destination] = max(depths[destination], depths[room_index] + 1)
        return tuple(depths)

    def get_room_index(self, state: int) -> int:
        return state // 2

    def get_room(self, state: int) -> Room:
        return self.rooms[self.get_room_index(state)]

    def has_key(self, state: int) -> bool:
        return state % 2 == 1

    def get_door(self, state: int, action: int) -> Door:
        """Return the door that `action` selects in `state`.

        In a passage both actions select the same.
        """
        doors = self.get_room(state).doors
        return doors[action % len(doors)]

    def get_room_gold(self, transition: Transition) -> int:
        """Return the reward of `transition` excluding the door's coins."""
        return round(transition.reward) - self.get_door(transition.state, transition.action).coins

    def get_state_name(self, state: int) -> str:
        return self.get_room(state).name + ("+key" if self.has_key(state) else "")

    def _build_outcomes(self, state: int, action: int) -> list[Outcome]:
        if not self.get_room(state).doors:
            return [Outcome(1.0, state, 0.0, terminated=True)]
        door, has_key = self.get_door(state, action), self.has_key(state)
        outcomes = []
        for destination in door.leads:
            room = self.rooms[destination]
            gold = door.coins + (room.gold if has_key or not room.locked else 0)
            next_state = 2 * destination + (
                (has_key or room.key) and self._has_deeper_lock(destination)
            )
            outcomes.append(
                Outcome(1 / len(door.leads), next_state, gold, terminated=not room.doors)
            )
        return outcomes

    def _has_deeper_lock(self, room_index: int) -> bool:
        """Return whether a locked room is deeper than `room_index`.

        If not, the state omits the key.
        """
        return self._max_lock_depth > self.depths[room_index]

    @cached_property
    def _max_lock_depth(self) -> int:
        rooms = zip(self.rooms, self.depths, strict=True)
        return max((depth for room, depth in rooms if room.locked), default=0)


@dataclass(frozen=True)
class AnyDungeon(Environment):
    """An environment that generates a new dungeon per expedition, so it has no single MDP
    to solve.
    """

    type_name: ClassVar[str] = "dungeons"

    name: str = "dungeon:any"

    @property
    def family(self) -> Family:
        return "dungeons"

    @property
    def title(self) -> str:
        return "Any dungeon"


def get_daily_seed() -> str:
    """Return the seed that encodes the current UTC date, such as 20270131."""
    return f"{datetime.now(UTC):%Y%m%d}"


def parse_daily_date(seed: int | None) -> date | None:
    """Return the date that `seed` encodes as YYYYMMDD, or None."""
    with suppress(ValueError):
        if len(seed_text := str(seed)) == len("20270131") and seed_text.startswith("20"):
            return date.fromisoformat(seed_text)
    return None


def _is_displayable(name: str) -> bool:
    return name.isprintable() and len(name) <= MAX_NAME_LENGTH


def create_two_doors() -> Dungeon:
    """Create the tutorial: door 1 is worth 100 and door 2 is worth 1 + 1000 γ², more for γ
    ≥ 0.315.
    """
    rooms = (
        Room("Hall", "gate", 1, (Door(100, (1,)), Door(1, (2,)))),
        Room("Bright Way", "torches", 0, (Door(0, (3,)),)),
        Room("Dark Way", "webs", 2, (Door(0, (4,)),)),
        Room("Gallery", "statue", 0, (Door(0, (5,)),)),
        Room("Cold Crypt", "crypt", 2, (Door(0, (6,)),)),
        Room("Back Yard", "exit", 0),
        Room("Treasury", "hoard", 2, gold=1000),
    )
    return Dungeon("two-doors", rooms, lives=5)
