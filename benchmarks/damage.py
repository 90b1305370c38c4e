"""Corrupt save files at random, and classify the results of loading them."""

import random
from collections import Counter
from pathlib import Path

import numpy as np

from tuirl import Agent, TuirlError
from tuirl.agents.serialization.savefile import create_snapshot


def corrupt_bytes(data: bytes, rng: random.Random) -> bytes:
    # Half of the offsets are near an end, where the zip and array headers are.
    edge_offset = rng.randrange(min(1500, len(data)))
    offset = rng.choice(
        [edge_offset, len(data) - 1 - edge_offset, *(rng.randrange(len(data)) for _ in range(2))]
    )
    length = rng.randrange(1, 200)
    return rng.choice(
        [
            data[:offset],
            data[:offset] + bytes([data[offset] ^ 1 << rng.randrange(8)]) + data[offset + 1 :],
            data[:offset] + rng.randbytes(length) + data[offset + length :],
            data[:offset] + bytes(length) + data[offset + length :],
            data[:offset] + data[offset + length :],
        ]
    )


def is_same_agent(agent: Agent, other_agent: Agent) -> bool:
    actual, expected = create_snapshot(agent), create_snapshot(other_agent)
    expected.header.saved_at = actual.header.saved_at
    return actual.header == expected.header and all(
        np.array_equal(actual.arrays.get(name), expected.arrays.get(name))
        for name in {*actual.arrays, *expected.arrays} - {"header"}
    )


def count_load_outcomes(save_paths: list[Path], trial_count: int, directory: Path) -> Counter[str]:
    rng, counts, path = random.Random(0), Counter[str](), directory / "damaged.npz"
    for _ in range(trial_count):
        original = rng.choice(save_paths)
        path.write_bytes(corrupt_bytes(original.read_bytes(), rng))
        try:
            is_correct = is_same_agent(Agent.load(path), Agent.load(original))
            counts["loaded correctly" if is_correct else "loaded wrongly"] += 1
        except TuirlError as error:
            is_clear_message = path.name in str(error) and "\n" not in str(error)
            counts["refused" if is_clear_message else "refused unclearly"] += 1
    return counts
