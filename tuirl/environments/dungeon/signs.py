"""Door signs: noisy indicators of the features reachable through a door.

Signs use a separate random stream, so they do not affect the rooms. A seed must produce the same
signs in every version: no constant or sampling order in this module may change.
"""

from collections.abc import Callable, Iterable
from random import Random

from tuirl.environments.dungeon.dungeon import Dungeon, Room

SIGNS = ("soot", "glint", "rust", "claws", "draught")
FEATURES = ("dragon", "hoard", "key or vault", "trap", "no treasure")
"""The feature that each entry of `SIGNS` indicates. Learners do not use this mapping."""
TREASURE_FEATURES = frozenset(FEATURES[:3])
MAX_TRAP_DISTANCE = 2
"""The maximum distance, in rooms, at which a trap counts. Nearly every longer path has one."""
MAX_SHARED_FEATURE_DISTANCE = dict(zip(FEATURES, (3, 3, 3, 1, 0), strict=True))
"""By feature, the maximum distance at which it produces a sign if both doors of a room reach it."""
TRUE_SIGNS_PER_FALSE_SIGN = 3
MAX_SIGNS_PER_DOOR = 3

DoorId = tuple[int, int]
"""A (room index, door index) pair."""
Signs = dict[DoorId, tuple[str, ...]]


def compute_feature_distances(
    dungeon: Dungeon, get_destinations: Callable[[int, int], Iterable[int]]
) -> dict[DoorId, dict[str, int]]:
    """Return, for each door, the distance in rooms to each feature reachable through it.

    `get_destinations(room_index, door_index)` returns the rooms directly behind a door.
    """
    distances: dict[int, dict[str, int]] = {}
    door_distances = {}
    for room_index, room in reversed([*enumerate(dungeon.rooms)]):
        room_distances = distances[room_index] = dict.fromkeys(_get_room_features(room), 1)
        for door_index in range(len(room.doors)):
            reachable = [
                item
                for destination in get_destinations(room_index, door_index)
                for item in distances[destination].items()
            ]
            reachable.sort(key=lambda item: -item[1])
            features = {
                feature: distance
                for feature, distance in reachable
                if feature in TREASURE_FEATURES or distance <= MAX_TRAP_DISTANCE
            }
            door_distances[room_index, door_index] = (
                features if features.keys() & TREASURE_FEATURES else features | {FEATURES[-1]: 0}
            )
            for feature, distance in reachable:
                room_distances[feature] = min(
                    room_distances.get(feature, distance + 1), distance + 1
                )
    return door_distances


def generate_signs(dungeon: Dungeon) -> Signs:
    """Return the signs on each door of `dungeon`; about 75% are true. The tutorial has no signs."""
    feature_distances = compute_feature_distances(
        dungeon, lambda room, door: dungeon.rooms[room].doors[door].leads
    )
    signs: Signs = dict.fromkeys(sorted(feature_distances), ())
    if dungeon.seed is None:
        return signs
    random = Random(f"signs {dungeon.seed} {dungeon.size}").random
    for sign, feature in zip(SIGNS, FEATURES, strict=True):
        available_doors = [door for door in signs if len(signs[door]) < MAX_SIGNS_PER_DOOR]
        true_doors = [
            (room, door)
            for room, door in available_doors
            if (distance := feature_distances[room, door].get(feature)) is not None
            and (
                distance <= MAX_SHARED_FEATURE_DISTANCE[feature]
                or feature not in feature_distances.get((room, 1 - door), ())
            )
        ]
        false_doors = sorted(
            (door for door in available_doors if feature not in feature_distances[door]),
            key=lambda _: random(),
        )
        for door in (
            true_doors + false_doors[: int(len(true_doors) / TRUE_SIGNS_PER_FALSE_SIGN + random())]
        ):
            signs[door] += (sign,)
    return signs


def _get_room_features(room: Room) -> list[str]:
    if room.key or room.locked:
        return ["key or vault"]
    if room.gold > 0:
        return ["dragon" if room.scene == "dragon" else "hoard"]
    return ["trap"] if room.gold else []
