"""The methods of a `Game`, applied to one state or to a batch with one state in each row."""

from typing import Any, cast

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.board.game import Game
from tuirl.jit.decorators import kernel

ANY_PLAYER = 0
"""The player that is passed for legal actions, which follow from a `TwoPlayerGame`'s state."""


def get_legal_action_mask(rules: Game, states: Ints) -> Bools:
    """Return the mask of the legal actions in `states`, which must be non-terminal."""
    actions: Any = np.arange(rules.action_count)
    if rules.is_vectorized:
        if states.ndim == 1:
            return cast(Bools, rules.is_legal(states, ANY_PLAYER, actions))
        columns = states.T.copy()
        return np.array([rules.is_legal(columns, ANY_PLAYER, action) for action in actions]).T
    mask = np.zeros((*states.shape[:-1], len(actions)), bool)
    _write_masks(compiled=_should_compile(rules, states))(
        rules, _get_rows(states), actions, np.atleast_2d(mask)
    )
    return mask


def apply_action(rules: Game, states: Ints, player: int, actions: int | Ints) -> Ints:
    """Return the states after `actions`: one action, or one per state if not vectorized."""
    next_states = np.array(states, np.int64, order="C")
    if rules.is_vectorized or states.ndim == 1:
        rules.apply_action(next_states.T, player, cast(int, actions))
    else:
        _apply_actions(compiled=rules.is_native)(
            rules, next_states, player, np.full(len(states), actions, np.int64)
        )
    return next_states


def get_results(rules: Game, states: Ints, player: int) -> Floats:
    """Return the result in each of `states` for `player`, who moved last."""
    if rules.is_vectorized:
        return np.asarray(rules.get_result(np.ascontiguousarray(states.T), player))
    results = np.zeros(states.shape[:-1])
    _write_results(compiled=_should_compile(rules, states))(
        rules, _get_rows(states), player, results.reshape(-1)
    )
    return results


def _should_compile(rules: Game, states: Ints) -> bool:
    return rules.is_native and states.ndim > 1


def _get_rows(states: Ints) -> Ints:
    return np.ascontiguousarray(np.atleast_2d(states), np.int64)


@kernel
def _write_masks(rules: Game, states: Ints, actions: Ints, mask: Bools) -> None:
    for row in range(len(states)):
        for index in range(rules.list_legal_actions(states[row], ANY_PLAYER, actions)):
            mask[row, actions[index]] = True


@kernel
def _apply_actions(rules: Game, states: Ints, player: int, actions: Ints) -> None:
    for row in range(len(states)):
        rules.apply_action(states[row], player, actions[row])


@kernel
def _write_results(rules: Game, states: Ints, player: int, results: Floats) -> None:
    for row in range(len(states)):
        results[row] = rules.get_result(states[row], player)
