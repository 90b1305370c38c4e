"""Seeded dungeon generation.

A seed must produce the same dungeon in every version. All randomness therefore comes from
`Random.random()`, whose stream Python keeps stable, and no list, constant or sampling order in this
module may change.
"""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from tuirl.environments.dungeon.dungeon import DEFAULT_SIZE, Door, Dungeon, Room, get_daily_seed


class SizeConfig(NamedTuple):
    depth: int
    life_count: int
    lane_count: int
    fork_count: int
    trap_count: int


SIZES = {
    "small": SizeConfig(depth=4, life_count=8, lane_count=4, fork_count=1, trap_count=2),
    "medium": SizeConfig(depth=6, life_count=12, lane_count=4, fork_count=2, trap_count=3),
    "large": SizeConfig(depth=8, life_count=15, lane_count=4, fork_count=3, trap_count=5),
}
DEFAULT_SEED = 1

DOOR_COIN_RANGE = range(1, 21)
TRAP_GOLD_RANGE = range(-60, -15, 5)
SMALL_HOARD_GOLD_RANGE = range(60, 160, 10)
LARGE_HOARD_GOLD_RANGE = range(150, 360, 10)
VAULT_GOLD_RANGE = range(100, 310, 10)

# fmt: off
ADJECTIVES = (
    "Amber", "Ashen", "Bitter", "Black", "Broken", "Cold", "Copper", "Crooked", "Damp", "Deep",
    "Dusty", "Echoing", "Elder", "Faded", "Frozen", "Green", "Grim", "Haunted", "Hidden", "Hollow",
    "Hushed", "Iron", "Ivory", "Jade", "Lonely", "Lost", "Misty", "Mossy", "Narrow", "Pale",
    "Red", "Ruined", "Secret", "Silent", "Silver", "Smoky", "Sunken", "Velvet", "Weeping", "Windy",
)
NOUNS = {
    "torches": "Hall", "webs": "Nest", "statue": "Shrine", "crypt": "Crypt", "books": "Library",
    "well": "Well", "mushrooms": "Garden", "crystals": "Grotto", "forge": "Forge", "bats": "Roost",
    "throne": "Throne", "barrels": "Cellar",
    "gate": "Gate", "exit": "Stair", "key": "Nook", "vault": "Vault", "hoard": "Hoard",
    "dragon": "Lair", "spikes": "Pit", "goblin": "Toll", "snakes": "Den",
}
PLAIN_SCENES = (
    "torches", "webs", "statue", "crypt", "books", "well", "mushrooms", "crystals", "forge", "bats",
    "throne", "barrels",
)
TRAP_SCENES = ("spikes", "goblin", "snakes")
# fmt: on

Position = tuple[int, int]
"""A room's (depth, lane)."""


class DungeonBuilder:
    """Generates the room graph layer by layer, then assigns room contents."""

    def __init__(self, seed: int, size: SizeConfig) -> None:
        self.random = Random(seed).random
        self.size = size
        self.doors: dict[Position, list[list[Position]]] = {}
        self.contents: dict[Position, tuple[str, int]] = {}

    def choose_item[T](self, choices: Sequence[T]) -> T:
        return choices[int(self.random() * len(choices))]

    def shuffle_items[T](self, choices: Sequence[T]) -> list[T]:
        """Return the elements of `choices` as a new list in random order."""
        return sorted(choices, key=lambda _: self.random())

    def get_adjacent_positions(self, position: Position) -> list[Position]:
        """Return the positions one layer deeper than `position` and at most one lane away."""
        depth, lane = position
        return [
            (depth + 1, next_lane)
            for next_lane in range(self.size.lane_count)
            if abs(next_lane - lane) <= 1
        ]

    def generate_layout(self) -> None:
        """Fill `doors`.

        Doors lead to adjacent lanes, so routes merge and observations transfer between lives.
        """
        layer = [(0, self.choose_item((1, 2)))]
        fork_depths = self.shuffle_items(range(1, self.size.depth - 1))[: self.size.fork_count]
        for depth in range(self.size.depth):
            for position in layer:
                self.doors[position] = [
                    [destination]
                    for destination in self.shuffle_items(self.get_adjacent_positions(position))[:2]
                ]
            if depth in fork_depths:
                self.add_fork(self.choose_item(layer))
            layer = self.get_destinations(layer)
        self.doors |= {position: [] for position in layer}

    def add_fork(self, position: Position) -> None:
        """Add a second destination to a door at `position`: the unused adjacent room, else the
        other door's.
        """
        door, other_door = self.shuffle_items(self.doors[position])
        door += [
            destination
            for destination in self.get_adjacent_positions(position)
            if destination not in door + other_door
        ] or other_door

    def get_destinations(self, positions: list[Position]) -> list[Position]:
        return sorted(
            {
                destination
                for position in positions
                for door in self.doors[position]
                for destination in door
            }
        )

    def assign_content(
        self, scene: str, gold_range: Sequence[int], candidates: list[Position]
    ) -> Position:
        position = self.choose_item(
            [candidate for candidate in candidates if candidate not in self.contents]
        )
        self.contents[position] = (scene, self.choose_item(gold_range))
        return position

    def get_positions_at_depths(self, min_depth: int, max_depth: int) -> list[Position]:
        return [position for position in self.doors if min_depth <= position[0] <= max_depth]

    def populate_rooms(self) -> None:
        """Fill `contents`.

        Hoards are in the deepest layers, uncorrelated with the coins on early doors.
        """
        max_depth = self.size.depth
        self.assign_content("gate", [0], self.get_positions_at_depths(0, 0))
        key_position = self.assign_content(
            "key", [0], self.get_positions_at_depths(1, max_depth - 3)
        )
        self.assign_content(
            "vault", VAULT_GOLD_RANGE, self.get_destinations(self.get_destinations([key_position]))
        )
        self.assign_content(
            "dragon", LARGE_HOARD_GOLD_RANGE, self.get_positions_at_depths(max_depth - 1, max_depth)
        )
        self.assign_content(
            "hoard", SMALL_HOARD_GOLD_RANGE, self.get_positions_at_depths(max_depth - 2, max_depth)
        )
        for _ in range(self.size.trap_count):
            self.assign_content(
                self.choose_item(TRAP_SCENES),
                TRAP_GOLD_RANGE,
                self.get_positions_at_depths(2, max_depth),
            )

    def build_rooms(self) -> tuple[Room, ...]:
        self.generate_layout()
        self.populate_rooms()
        positions = sorted(self.doors)
        plain_scenes = self.shuffle_items(PLAIN_SCENES) * 3
        rooms = []
        for position, adjective in zip(positions, self.shuffle_items(ADJECTIVES), strict=False):
            default_scene = plain_scenes.pop() if self.doors[position] else "exit"
            scene, gold = self.contents.get(position, (default_scene, 0))
            doors = tuple(
                Door(coins, tuple(positions.index(destination) for destination in door))
                for coins, door in zip(
                    self.shuffle_items(DOOR_COIN_RANGE), self.doors[position], strict=False
                )
            )
            name = f"{adjective} {NOUNS[scene]}"
            rooms.append(
                Room(name, scene, position[1], doors, gold, scene == "key", scene == "vault")
            )
        return tuple(rooms)


def generate_dungeon(seed: int | str, size: str | None = None) -> Dungeon:
    seed, size = int(seed), (size or DEFAULT_SIZE).lower()
    name = f"dungeon:{seed}" if size == DEFAULT_SIZE else f"dungeon:{seed}:{size}"
    return Dungeon(
        name, DungeonBuilder(seed, SIZES[size]).build_rooms(), SIZES[size].life_count, seed, size
    )


def generate_default_dungeon() -> Dungeon:
    """Generate the dungeon named `dungeon`. Its seed is fixed so that training can be resumed."""
    return replace(generate_dungeon(DEFAULT_SEED), name="dungeon")


def generate_daily_dungeon(size: str | None = None) -> Dungeon:
    """Generate the dungeon of `size` whose seed is the current UTC date, such as 20270131."""
    return generate_dungeon(get_daily_seed(), size)
