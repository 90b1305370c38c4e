import hashlib
from itertools import accumulate, product

import pytest

from tuirl.environments.dungeon.coop.floor import MAX_DEPTH, get_next_room
from tuirl.environments.dungeon.coop.generator import generate_floor

ROUTES = [
    [*accumulate(doors, get_next_room, initial=0)] for doors in product((0, 1), repeat=MAX_DEPTH)
]
FLOORS = [generate_floor(seed, seed % 3) for seed in range(60)]


def test_seed_keeps_its_floors():
    floors = [generate_floor(20270131, floor_index) for floor_index in range(3)]
    values = [[*(array.tolist() for array in floor[:6]), *floor[6:]] for floor in floors]
    assert hashlib.sha256(repr(values).encode()).hexdigest()[:16] == "515038f980977dfb"


def test_omen_is_false_exactly_beside_twist_stain():
    for floor in FLOORS:
        false_omens = floor.omens * floor.gold < 0
        has_twist_stain = floor.stains >> floor.twist_stain & 1 == 1
        assert (false_omens == (has_twist_stain & (floor.omens == floor.twist_omen))).all()
        assert false_omens.sum() == 3


def test_no_route_has_both_key_and_vault():
    for floor in FLOORS:
        assert not any({floor.key_room, floor.vault_room} <= {*route} for route in ROUTES)


@pytest.mark.parametrize("floor_index", range(3))
def test_richer_door_earns_under_half_of_best_route(floor_index):
    greedy_gold = best_gold = 0
    for seed in range(30):
        gold, room = generate_floor(seed, floor_index).gold, 0
        best_gold += max(gold[route].sum() for route in ROUTES)
        for _ in range(MAX_DEPTH):
            room = max(get_next_room(room, 0), get_next_room(room, 1), key=gold.__getitem__)
            greedy_gold += gold[room]
    assert greedy_gold < best_gold / 2
