import hashlib
from pathlib import Path

import pytest

from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.dungeon.dungeon import create_two_doors
from tuirl.environments.dungeon.generator import SIZES, generate_dungeon
from tuirl.environments.dungeon.signs import SIGNS, generate_signs


def collect_reachable_rooms(dungeon, door, max_distance):
    rooms = [dungeon.rooms[room_index] for room_index in door.leads]
    next_doors = [next_door for room in rooms for next_door in room.doors if max_distance > 1]
    return rooms + [
        room
        for next_door in next_doors
        for room in collect_reachable_rooms(dungeon, next_door, max_distance - 1)
    ]


def is_sign_true(sign, dungeon, door):
    scenes = {room.scene for room in collect_reachable_rooms(dungeon, door, 99)}
    return {
        "soot": "dragon" in scenes,
        "glint": "hoard" in scenes,
        "rust": bool(scenes & {"key", "vault"}),
        "claws": any(room.gold < 0 for room in collect_reachable_rooms(dungeon, door, 2)),
        "draught": not scenes & {"dragon", "hoard", "key", "vault"},
    }[sign]


@pytest.mark.parametrize("size", ["small", "medium"])
def test_signs_have_75_percent_precision(size):
    results_by_sign = {sign: [] for sign in SIGNS}
    for dungeon in (generate_dungeon(seed, size) for seed in range(40)):
        for (room, door), door_signs in generate_signs(dungeon).items():
            assert len(door_signs) <= 3
            for sign in door_signs:
                results_by_sign[sign].append(
                    is_sign_true(sign, dungeon, dungeon.rooms[room].doors[door])
                )
    for sign, results in results_by_sign.items():
        assert sum(results) / len(results) == pytest.approx(0.75, abs=0.03), sign


def test_generate_signs_matches_golden_hash():
    signs = repr(
        [generate_signs(generate_dungeon(seed, size)) for seed in (1, 20270131) for size in SIZES]
    )
    assert hashlib.sha256(signs.encode()).hexdigest()[:12] == "aae7ca6560b2"


def test_tutorial_has_no_signs():
    assert not any(generate_signs(create_two_doors()).values())


def test_released_save_reproduces_signs():
    saved_dungeon = Agent.load(Path(__file__).parents[2] / "fixtures/saves/explorer.npz").world
    assert saved_dungeon == resolve_environment(saved_dungeon.name)
    assert generate_signs(saved_dungeon) == generate_signs(resolve_environment(saved_dungeon.name))
    assert any(generate_signs(saved_dungeon).values())
