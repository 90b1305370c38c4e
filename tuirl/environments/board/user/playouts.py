"""Seeded random games, which test a user's rules and identify them by their behaviour."""

from random import Random
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.board import batches
from tuirl.environments.board.game import UNDECIDED, Game


class Transitions(NamedTuple):
    """Moves from random games, one in each row of every array."""

    states: Ints
    legal_mask: Bools
    actions: Ints
    next_states: Ints
    results: Floats


def play_random_games(rules: Game, game_count: int, seed: int) -> Transitions:
    """Return the moves of `game_count` games. Saves depend on which moves `seed` selects."""
    rng, states = Random(seed), np.tile(rules.create_initial_state(), (game_count, 1))
    plies: list[Transitions] = []
    while len(states):
        player, legal_mask = len(plies) % 2, batches.get_legal_action_mask(rules, states)
        # Of `Random`'s methods, only `random` is guaranteed to be stable between Python versions.
        ranks = np.array([rng.random() for _ in states]) * legal_mask.sum(axis=1)
        actions = (legal_mask.cumsum(axis=1) > ranks[:, None]).argmax(axis=1)
        next_states = batches.apply_action(rules, states, player, actions)
        results = batches.get_results(rules, next_states, player)
        plies.append(Transitions(states, legal_mask, actions, next_states, results))
        states = next_states[results == UNDECIDED]
    return Transitions(*map(np.concatenate, zip(*plies, strict=True)))
