"""Breadth-first enumeration of the positions of a `Game`. A position is a state at a given ply."""

from typing import NamedTuple

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.board import batches
from tuirl.environments.board.game import UNDECIDED, Game

ILLEGAL = -1
MAX_POSITIONS = 200_000
MAX_TABLE_ELEMENTS = 8_000_000
"""The limit on the numbers in all the successor states of one ply."""
MAX_CODE = 2**63 - 1


class PositionGraph(NamedTuple):
    """The fields of `PositionTable` that follow from the rules alone."""

    states: Ints
    legal_mask: Bools
    next_positions: Ints
    results: Floats
    ply_offsets: Ints

    @property
    def plies(self) -> Ints:
        """The ply of each position."""
        return np.repeat(np.arange(len(self.ply_offsets) - 1), np.diff(self.ply_offsets))


def build_position_graph(rules: Game, max_position_count: int) -> PositionGraph | None:
    """Return all positions of `rules`, or None if there are more than `max_position_count`."""
    states, results = rules.create_initial_state()[None], np.array([UNDECIDED])
    layers: list[tuple[Ints, Bools, Ints, Floats]] = []
    position_count = 1
    while len(states):
        player, is_undecided = len(layers) % 2, results == UNDECIDED
        legal_mask = np.zeros((len(states), rules.action_count), bool)
        legal_mask[is_undecided] = batches.get_legal_action_mask(
            rules, states.compress(is_undecided, axis=0)
        )
        if np.count_nonzero(legal_mask) * states.shape[1] > MAX_TABLE_ELEMENTS:
            return None
        next_states = np.concatenate(
            [
                batches.apply_action(rules, states.compress(action_mask, axis=0), player, action)
                for action, action_mask in enumerate(legal_mask.T)
            ]
        )
        _, first_indices, inverse_indices = np.unique(
            encode_states(next_states), return_index=True, return_inverse=True
        )
        next_positions = np.full(legal_mask.shape, ILLEGAL)
        next_positions.T[legal_mask.T] = position_count + inverse_indices
        layers.append((states, legal_mask, next_positions, results))
        position_count += len(first_indices)
        if position_count > max_position_count:
            return None
        states = next_states.take(first_indices, axis=0)
        results = batches.get_results(rules, states, player)
    states, legal_mask, next_positions, results = map(np.concatenate, zip(*layers, strict=True))
    ply_offsets = np.cumsum([0, *(len(layer[0]) for layer in layers)])
    return PositionGraph(states, legal_mask, next_positions, results, ply_offsets)


def encode_states(states: Ints) -> Ints:
    """Return a code for each of `states` that sorts them with the last element most significant.

    Codes from separate calls are not comparable.
    """
    base, length = int(states.max(initial=0)) + 1, states.shape[-1]
    if base**length <= MAX_CODE:
        codes: Ints = states @ base ** np.arange(length)
        return codes
    # Big-endian bytes sort in the same order as the numbers that they encode.
    digits = states[..., ::-1].astype(np.min_scalar_type(base).newbyteorder(">"), order="C")
    keys = digits.view(f"V{length * digits.itemsize}")[..., 0]
    return np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
