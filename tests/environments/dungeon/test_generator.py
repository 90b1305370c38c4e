import hashlib
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl.environments.base import resolve_environment
from tuirl.environments.dungeon.dungeon import Door, Room
from tuirl.environments.dungeon.generator import SIZES, generate_dungeon
from tuirl.errors import UsageError
from tuirl.solvers.mdp.dp import solve_mdp

GOLDEN_HASHES = {
    "small": "66dd562d3267c269",
    "medium": "47bff52a82c977be",
    "large": "7c05b2a3c58c606b",
}
dungeon_strategy = st.builds(
    generate_dungeon, st.integers(0, 10**18 - 1), st.sampled_from(list(SIZES))
)


@pytest.mark.parametrize("size", SIZES)
def test_generate_dungeon_matches_golden_hash(size):
    seeds = (0, 1, 2, 77, 20270102, 10**18 - 1)
    text = json.dumps(
        [generate_dungeon(seed, size).to_definition()["rooms"] for seed in seeds], sort_keys=True
    )
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == GOLDEN_HASHES[size]


def test_default_dungeon_uses_seed_1():
    dungeon = resolve_environment("dungeon")
    assert dungeon.rooms == resolve_environment("dungeon:1").rooms
    assert dungeon.rooms[0] == Room("Black Gate", "gate", 1, (Door(13, (1,)), Door(4, (2,))))


@pytest.mark.parametrize(
    ("input_name", "expected_name", "depth", "lives"),
    [
        ("dungeon:7:small", "dungeon:7:small", 4, 8),
        ("dungeon:007:medium", "dungeon:7", 6, 12),
        ("Dungeon:7:LARGE", "dungeon:7:large", 8, 15),
    ],
)
def test_dungeon_name_is_normalized_and_selects_size(input_name, expected_name, depth, lives):
    dungeon = resolve_environment(input_name)
    assert (dungeon.name, max(dungeon.depths), dungeon.lives) == (expected_name, depth, lives)


def test_daily_dungeon_name_contains_date():
    before = datetime.now(UTC)
    dungeon = resolve_environment("dungeon:daily:small")
    assert dungeon.name in {f"dungeon:{day:%Y%m%d}:small" for day in (before, datetime.now(UTC))}
    assert resolve_environment(dungeon.name) == dungeon


@pytest.mark.parametrize("name", ["dungeon:-1", "dungeon:7:huge", "dungeon:" + "9" * 19])
def test_invalid_dungeon_name_error_lists_valid_names(name):
    with pytest.raises(UsageError, match="dungeon:SEED"):
        resolve_environment(name)


def compute_optimal_gold(dungeon, room_index=0, has_key=False):
    """Return the optimal return from `room_index` by direct recursion, independently of the MDP."""
    room = dungeon.rooms[room_index]
    has_key = has_key or room.key
    door_values = [
        door.coins
        + sum(compute_optimal_gold(dungeon, destination, has_key) for destination in door.leads)
        / len(door.leads)
        for door in room.doors
    ]
    return (0 if room.locked and not has_key else room.gold) + max(door_values, default=0)


@given(dungeon_strategy)
def test_mdp_optimum_matches_recursive_reference(dungeon):
    assert solve_mdp(dungeon.mdp, gamma=1).start_value == pytest.approx(
        compute_optimal_gold(dungeon)
    )


@given(dungeon_strategy)
def test_generated_dungeon_has_all_required_features(dungeon):
    rooms, size = dungeon.rooms, SIZES[dungeon.size]
    assert len({room.name for room in rooms}) == len(rooms)
    for room, depth in zip(rooms, dungeon.depths, strict=True):
        assert len({door.coins for door in room.doors}) == (2 if depth < size.depth else 0)
    assert dungeon.lives < 2**size.depth
    assert sum(room.gold > 0 and not room.locked for room in rooms) == 2
    assert sum(room.gold < 0 for room in rooms) == size.trap_count
    assert sum(len(door.leads) == 2 for room in rooms for door in room.doors) == size.fork_count
    frontier = [room for room in rooms if room.key]
    for _ in range(2):
        frontier = [
            rooms[destination]
            for room in frontier
            for door in room.doors
            for destination in door.leads
        ]
    assert any(room.locked for room in frontier)
