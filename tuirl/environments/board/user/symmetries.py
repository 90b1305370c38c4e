"""Detection of the rotations and reflections of a board that preserve a user's rules.

The player passed to the rules is arbitrary, as `UserRules` takes it from the state.
"""

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board import batches
from tuirl.environments.board.batches import ANY_PLAYER
from tuirl.environments.board.game import Game
from tuirl.environments.board.position_graph import ILLEGAL, PositionGraph, encode_states
from tuirl.environments.board.user.playouts import Transitions

SAMPLES_PER_ACTION = 4


def list_candidates(rules: Game) -> list[Ints]:
    """Return the board's symmetries that preserve the initial state, as permutations of a state.

    The identity is first.
    """
    state = rules.create_initial_state()
    rows, columns = rules.shape or (1, 1)
    grid = np.arange(rows * columns).reshape(rows, columns)
    views = [grid, grid[:, ::-1], grid[::-1], grid[::-1, ::-1]]
    views += [view.T for view in views] * (rows == columns)
    permutations = np.array([[*view.flat, *range(grid.size, len(state))] for view in views])
    return [row for row in np.unique(permutations, axis=0) if (state[row] == state).all()]


def is_graph_symmetry(graph: PositionGraph, permutation: Ints) -> bool:
    """Return whether `permutation` maps each position to one with equal result and successors."""
    codes, image_codes = encode_states(np.array([graph.states, graph.states[:, permutation]]))
    if not np.isin(image_codes, codes).all():
        return False
    order = codes.argsort()
    images = order[np.searchsorted(codes, image_codes, sorter=order)]
    successor_images = np.append(images, ILLEGAL)[graph.next_positions]
    return np.array_equal(graph.results[images], graph.results) and np.array_equal(
        np.sort(successor_images), np.sort(graph.next_positions[images])
    )


def find_action_permutation(rules: Game, sample: Transitions, permutation: Ints) -> Ints | None:
    """Return the action that corresponds to each action when `permutation` transforms the state.

    Return None unless the correspondence holds for every move of `sample`.
    """
    image_states = sample.states.take(permutation, axis=1)
    image_mask = batches.get_legal_action_mask(rules, image_states)
    if not np.array_equal(image_mask.sum(axis=1), sample.legal_mask.sum(axis=1)):
        return None
    # An action that is never legal in `sample` is paired with an unused image.
    images = np.full(rules.action_count, ILLEGAL)
    for action in np.flatnonzero(sample.legal_mask.any(axis=0)):
        is_legal = sample.legal_mask[:, action]
        candidates = np.flatnonzero(image_mask[is_legal].all(axis=0))
        for row in np.flatnonzero(is_legal)[:SAMPLES_PER_ACTION]:
            expected = batches.apply_action(rules, sample.states[row], ANY_PLAYER, int(action))
            repeated_states = np.tile(image_states[row], (len(candidates), 1))
            actual = batches.apply_action(rules, repeated_states, ANY_PLAYER, candidates)
            candidates = candidates[(actual == expected[permutation]).all(axis=1)]
        candidates = candidates[~np.isin(candidates, images)]
        if not len(candidates):
            return None
        images[action] = candidates[0]
    images[images == ILLEGAL] = np.setdiff1d(np.arange(rules.action_count), images)
    if not np.array_equal(image_mask[:, images], sample.legal_mask):
        return None
    next_states = batches.apply_action(rules, image_states, ANY_PLAYER, images[sample.actions])
    is_equivalent = np.array_equal(
        next_states, sample.next_states[:, permutation]
    ) and np.array_equal(batches.get_results(rules, next_states, ANY_PLAYER), sample.results)
    return images if is_equivalent else None
