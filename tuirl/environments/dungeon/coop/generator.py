"""Seeded generation of co-op floors.

Stored runs are replayed from their seeds, so no constant or sampling order in this module may
change. All randomness comes from `Random.random()`, whose stream Python keeps stable.
"""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import product
from random import Random

import numpy as np

from tuirl.environments.dungeon.coop.floor import (
    CLAWS,
    GLINT,
    MAX_DEPTH,
    ROOM_COUNT,
    ROOM_DEPTHS,
    SENSE_COUNT,
    STAIN_COUNT,
    VAULT_GOLD,
    Floor,
    get_column,
    is_reachable,
)

COIN_AMOUNTS = (5, 10, 10, 15, 20)
MAX_COIN_DEPTH = 4
BASE_AMOUNTS = (
    *(-100, -90, -80, -70, -60, -60, -50, -40, -40),
    *(0, 0, 0),
    *(30, 40, 50, 60, 70, 80, 90, 100),
)
"""The gold of the hidden rooms of every floor in ascending order, before `DEPTH_PERCENTAGES`."""
DEPTH_PERCENTAGES = (0, 40, 60, 80, 100, 120, 140)
LAYOUT_COUNT, MAX_REGRET_DEPTH = 32, 2
OMEN_COUNTS = (9, 8, 7)
"""By floor, the number of rooms with an omen."""
DISGUISED_ROOM_COUNT = 3
"""The number of rooms whose omen and senses the twist inverts."""
SECOND_STAIN_PROBABILITY = 0.4
PAIR_EFFECT_SCALE = 2.6
"""The range of the effect of a sound and smell pair, relative to that of a single sign."""
SENSE_NOISE = 0.1
"""The range of the noise on a room's quantile when its sound and smell are selected."""

_INTERIOR_ROOMS = [room for room, depth in enumerate(ROOM_DEPTHS) if 0 < get_column(room) < depth]
KEY_AND_VAULT_ROOMS = [
    (key_room, vault_room)
    for key_room, vault_room in product(_INTERIOR_ROOMS, repeat=2)
    if 3 <= ROOM_DEPTHS[key_room] <= 4 < ROOM_DEPTHS[vault_room]
    and not is_reachable(key_room, vault_room)
]
"""No single route passes through both rooms of a pair, so the party must split."""


@cache
def rank_sense_pairs() -> list[tuple[int, int]]:
    """Return all (sound, smell) pairs, ordered from the worst traps to the richest hoards."""
    random = Random("coop senses").random
    sound_effects, smell_effects = ([random() for _ in range(SENSE_COUNT)] for _ in range(2))
    return sorted(
        product(range(SENSE_COUNT), range(SENSE_COUNT)),
        key=lambda pair: (
            sound_effects[pair[0]] + smell_effects[pair[1]] + PAIR_EFFECT_SCALE * random()
        ),
    )


@lru_cache(maxsize=1024)
def generate_floor(seed: int, floor_index: int) -> Floor:
    """Return floor `floor_index` of the run with `seed`. The result is cached: do not modify it."""
    random = Random(f"coop {seed} {floor_index}").random
    gold, is_coins, omens, stains, sounds, smells = ([0] * ROOM_COUNT for _ in range(6))
    key_room, vault_room = KEY_AND_VAULT_ROOMS[int(random() * len(KEY_AND_VAULT_ROOMS))]
    gold[vault_room] = VAULT_GOLD
    free_rooms = _shuffle_rooms(sorted({*range(1, ROOM_COUNT)} - {key_room, vault_room}), random)
    shallow_rooms = (room for room in free_rooms if ROOM_DEPTHS[room] <= MAX_COIN_DEPTH)
    for room, amount in zip(shallow_rooms, COIN_AMOUNTS, strict=False):
        gold[room], is_coins[room] = amount, 1
    hidden_rooms, gold = _place_hidden_gold(
        [room for room in free_rooms if not is_coins[room]], gold, random
    )

    twist_omen, twist_stain = (GLINT, CLAWS)[int(random() * 2)], int(random() * STAIN_COUNT)
    nonempty_rooms = _shuffle_rooms((room for room in hidden_rooms if gold[room]), random)
    disguised_rooms = [room for room in nonempty_rooms if gold[room] * twist_omen < 0]
    del disguised_rooms[DISGUISED_ROOM_COUNT:]
    honest_rooms = [room for room in nonempty_rooms if room not in disguised_rooms]
    for room in _shuffle_rooms(honest_rooms, random)[
        : OMEN_COUNTS[floor_index] - DISGUISED_ROOM_COUNT
    ]:
        omens[room] = GLINT if gold[room] > 0 else CLAWS

    sense_pairs = rank_sense_pairs()
    for rank, room in enumerate(hidden_rooms):
        candidate_stains = [
            stain
            for stain in range(STAIN_COUNT)
            if stain != twist_stain or gold[room] * twist_omen <= 0
        ]
        first_stain, second_stain = (
            candidate_stains[int(random() * len(candidate_stains))] for _ in range(2)
        )
        quantile = (rank + random()) / len(hidden_rooms)
        if room in disguised_rooms:
            omens[room], first_stain, quantile = twist_omen, twist_stain, 1 - quantile
        stains[room] = 1 << first_stain | (random() < SECOND_STAIN_PROBABILITY) << second_stain
        # Reflect the noisy quantile into [0, 1], so that all pairs remain equally frequent.
        quantile = 1 - abs(1 - abs(quantile + SENSE_NOISE * (random() - 0.5)))
        sounds[room], smells[room] = sense_pairs[int(quantile * (len(sense_pairs) - 1))]

    columns = np.array([gold, is_coins, omens, stains, sounds, smells], np.int64)
    tie_bits = int(random() * 2**48)
    return Floor._make((*columns, key_room, vault_room, twist_omen, twist_stain, tie_bits))


def _place_hidden_gold(
    rooms: list[int], visible_gold: list[int], random: Callable[[], float]
) -> tuple[list[int], list[int]]:
    """Deal `BASE_AMOUNTS` to `rooms`, and return `rooms` in that order with the gold of every room.

    Of `LAYOUT_COUNT` random deals, keep the one in which always taking the richer door falls
    furthest short of the best route.
    """
    sort_keys = np.reshape([random() for _ in range(LAYOUT_COUNT * len(rooms))], (LAYOUT_COUNT, -1))
    deals = np.array(rooms)[sort_keys.argsort(stable=True)]
    percentages = np.take(DEPTH_PERCENTAGES, ROOM_DEPTHS)[deals]
    gold = np.tile(visible_gold, (LAYOUT_COUNT, 1))
    np.put_along_axis(gold, deals, (percentages * BASE_AMOUNTS + 250) // 500 * 5, axis=1)
    rows = np.split(gold, [ROOM_DEPTHS.index(depth) for depth in range(1, MAX_DEPTH + 1)], axis=1)
    best_values = greedy_values = rows[-1]
    regrets = np.zeros(LAYOUT_COUNT, np.int64)
    for depth in reversed(range(MAX_DEPTH)):
        is_left_richer = rows[depth + 1][:, :-1] >= rows[depth + 1][:, 1:]
        best_values = rows[depth] + np.maximum(best_values[:, :-1], best_values[:, 1:])
        greedy_values = rows[depth] + np.where(
            is_left_richer, greedy_values[:, :-1], greedy_values[:, 1:]
        )
        if depth <= MAX_REGRET_DEPTH:
            regrets += (best_values - greedy_values).sum(axis=1)
    index = regrets.argmax()
    return deals[index].tolist(), gold[index].tolist()


def _shuffle_rooms(rooms: Iterable[int], random: Callable[[], float]) -> list[int]:
    return sorted(rooms, key=lambda _: random())
