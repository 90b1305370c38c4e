"""`tuirl.mdp`: build an MDP from pymdptoolbox-style matrices P and R, or from a P dict."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tuirl.array_types import Array, Bools, Floats, Ints
from tuirl.environments.finite.array_mdp.environment import (
    MAX_OUTCOMES,
    PROBABILITY_TOLERANCE,
    ArrayEnvironment,
    MdpArrays,
    validate_mdp_size,
)
from tuirl.environments.finite.outcome_table import flatten_outcomes, parse_outcome_table
from tuirl.errors import UsageError
from tuirl.registry import SETTINGS


def mdp(
    P: Any,  # noqa: N803
    R: Any = None,  # noqa: N803
    *,
    start: Any = None,
    terminal: Any = None,
    legal: Any = None,
    state_names: Iterable[object] | None = None,
    action_names: Iterable[object] | None = None,
    gamma: float = 0.99,
    name: str = "mdp",
) -> ArrayEnvironment:
    """Build an environment from probabilities `P[action][state, successor]`, dense or sparse.

    The reward is `R[state, action]`, `R[state]` or `R[action][state, successor]`. `start` is a
    state, a list of states or a probability for each state; the default is uniform over the
    non-terminal states. `terminal` is a list or a mask of the states that end an episode; absorbing
    states without reward are terminal too. `legal[state, action]` is the mask of legal actions.
    `R[state]` also applies in a terminal state, on one final step.

    `P` may instead be a dict in which `P[state][action]` lists tuples of `(probability, successor,
    reward, terminated)`, as in Gymnasium. `R` is then omitted.
    """
    if isinstance(P, Mapping):
        if R is not None:
            raise UsageError("R must be omitted when P is a dict, which contains the rewards")
        outcomes = parse_outcome_table(P)
        state_count, action_count = len(outcomes), len(outcomes[0])
    else:
        matrices = _to_csr_matrices("P", P)
        state_count, action_count = matrices[0].shape[0], len(matrices)
    names = _parse_names("state", state_names), _parse_names("action", action_names)
    is_terminal = (
        np.zeros(state_count, bool)
        if terminal is None
        else _parse_state_mask("terminal", terminal, state_count)
    )
    legal_mask = _parse_legal_mask(legal, state_count, action_count)
    if isinstance(P, Mapping):
        has_outcomes = np.array(
            [[bool(action_outcomes) for action_outcomes in row] for row in outcomes]
        )
        legal_mask &= has_outcomes
        is_terminal = is_terminal | ~has_outcomes.any(axis=1)
        unused = ~legal_mask | is_terminal[:, None]
        offsets, next_state, probability, reward, terminated = flatten_outcomes(outcomes, unused)
        is_terminal = is_terminal | _find_absorbing_states(
            offsets, next_state, probability, reward, legal_mask
        )
        terminated |= is_terminal[next_state]
    else:
        offsets, next_state, probability = _stack_by_pair(
            matrices, ~legal_mask | is_terminal[:, None]
        )
        reward = _parse_rewards(R, offsets, next_state, legal_mask, is_terminal)
        is_terminal = is_terminal | _find_absorbing_states(
            offsets, next_state, probability, reward, legal_mask
        )
        terminated = _mark_episode_ends(offsets, next_state, reward, is_terminal)
    if not legal_mask.all():
        legal_mask[is_terminal & ~legal_mask.any(axis=1), 0] = True
    start_probabilities = _parse_start_distribution(start, is_terminal)
    tables = MdpArrays(
        offsets,
        next_state,
        probability,
        reward,
        start_probabilities,
        is_terminal,
        legal_mask,
        terminated,
    )
    tables = _pad_to_rectangular(tables)
    printable_name = "".join(
        character if character.isprintable() else "?" for character in str(name)[:100]
    )
    environment = ArrayEnvironment(
        printable_name, tables, SETTINGS["gamma"].parse(gamma), names[1], names[0]
    )
    # Renormalize float32 input: a sum below 1 would act as a discount.
    if environment.probability_sum_error > 1e-14:
        offsets, probability = tables.first, tables.probability
        probability /= np.repeat(np.add.reduceat(probability, offsets[:-1]), np.diff(offsets))
    return environment


def _to_float_array(parameter_name: str, value: Any) -> Floats:
    try:
        array = np.asarray(value.toarray() if sparse.issparse(value) else value)
        if array.dtype.kind in "biuf" or (array.dtype.kind == "O" and array.ndim):
            return array.astype(np.float64, copy=False)
    except ValueError, TypeError, OverflowError:
        pass
    raise UsageError(f"{parameter_name} must be an array of real numbers, with rows of one length")


def _to_csr_matrices(
    name: str, value: Any, expected_counts: tuple[int, int] | None = None
) -> list[Any]:
    """Return a square CSR matrix for each action, validating sizes before any conversion.

    `expected_counts` is the state count and the action count; by default they are inferred.
    """
    if not isinstance(value, Sequence | np.ndarray) or getattr(value, "ndim", 1) not in (1, 3):
        raise UsageError(f"{name} must hold a matrix for each action: {name}[action][state, next]")
    if not len(value):
        raise UsageError(f"{name} has no actions")
    matrices: list[Any] = []
    for action, matrix in enumerate(value):
        shape = matrix.shape if hasattr(matrix, "shape") else _to_float_array(name, matrix).shape
        expected_counts = expected_counts or (shape[0] if shape else 0, len(value))
        if len(value) != expected_counts[1]:
            raise UsageError(
                f"{name} has {len(value):,} matrices for {expected_counts[1]:,} actions"
            )
        if shape != (expected_counts[0], expected_counts[0]) or not expected_counts[0]:
            is_transposed = len(shape) == 2 and shape[1] == len(value) != shape[0]
            hint = (
                f"; for {name}[state, action, next], give {name}.transpose(1, 0, 2)" * is_transposed
            )
            expected_shape = (
                f"({expected_counts[0]}, {expected_counts[0]})"
                if action or name != "P"
                else "states by states"
            )
            raise UsageError(f"{name}[{action}] has shape {shape}, not {expected_shape}{hint}")
        validate_mdp_size(*expected_counts)
        matrices.append(matrix if sparse.issparse(matrix) else _to_float_array(name, matrix))
    nonzero_counts = (
        matrix.nnz if sparse.issparse(matrix) else np.count_nonzero(matrix) for matrix in matrices
    )
    validate_mdp_size(0, 0, sum(map(int, nonzero_counts)))
    if any(matrix.dtype.kind not in "biuf" for matrix in matrices):
        raise UsageError(f"{name} must hold real numbers")
    return [sparse.csr_array(matrix, dtype=np.float64) for matrix in matrices]


def _stack_by_pair(matrices: list[Any], unused: Bools) -> tuple[Ints, Ints, Floats]:
    """Return CSR arrays with rows ordered by state, then action.

    `unused` pairs become self-loops.
    """
    state_count, action_count = unused.shape
    rows = np.arange(unused.size, dtype=np.int32).reshape(action_count, state_count).T.copy()
    if unused.any():
        matrices = [*matrices, sparse.eye_array(state_count, format="csr")]
        rows[unused] = state_count * action_count + np.nonzero(unused)[0]
    stacked = sparse.vstack(matrices, format="csr")
    row_lengths = np.diff(stacked.indptr)
    if not row_lengths.all() and (is_empty := row_lengths[rows] == 0).any():
        # Add a zero-probability outcome, so that validation can report the state and action.
        zero_row = sparse.csr_array(([0.0], [0], [0, 1]), shape=(1, state_count))
        rows[is_empty], stacked = stacked.shape[0], sparse.vstack([stacked, zero_row], format="csr")
    ordered = stacked[rows.ravel()]
    offsets, next_state = (
        array.astype(np.int32, copy=False) for array in (ordered.indptr, ordered.indices)
    )
    return offsets, next_state, ordered.data


def _parse_rewards(
    value: Any, offsets: Ints, next_state: Ints, legal: Bools, terminal: Bools
) -> Floats:
    unused = ~legal | terminal[:, None]
    state_count, action_count = unused.shape
    is_sequence = isinstance(value, Sequence | np.ndarray) and np.iterable(value) and len(value) > 0
    if is_sequence and (sparse.issparse(value[0]) or _to_float_array("R", value[0]).ndim == 2):
        stacked = sparse.vstack(
            _to_csr_matrices("R", value, (state_count, action_count)), format="csr"
        )
        pair_indices = np.repeat(np.arange(unused.size), np.diff(offsets))
        rewards = stacked[
            pair_indices % action_count * state_count + pair_indices // action_count, next_state
        ]
        return np.where(unused.ravel()[pair_indices], 0.0, np.asarray(rewards).ravel())
    if sparse.issparse(value):
        validate_mdp_size(value.shape[0], value.shape[-1])
    reward = _to_float_array("R", value)
    if reward.shape not in ((state_count,), (state_count, 1), (state_count, action_count)):
        hint = "; give R.T" * (reward.shape == (action_count, state_count))
        raise UsageError(
            f"R has shape {reward.shape}, but {state_count:,} "
            f"states and {action_count:,} actions need "
            f"({state_count}, {action_count}), ({state_count},) or "
            f"({action_count}, {state_count}, {state_count}){hint}"
        )
    if reward.shape != (state_count, action_count):  # R[state] applies to terminal states too.
        unused[terminal] = False
    return np.where(unused, 0.0, reward.reshape(state_count, -1))


def _mark_episode_ends(offsets: Ints, next_state: Ints, reward: Floats, terminal: Bools) -> Bools:
    """Return `MdpArrays.ends`.

    A terminal state that has a reward ends the episode one step later.

    Adding that reward to the step into the state would be correct only at gamma 1.
    """
    if reward.ndim == 1 or not reward[terminal].any():
        return np.zeros(0, bool)
    from_terminal = np.repeat(terminal, np.diff(offsets[:: reward.shape[1]]))
    return np.asarray(from_terminal | (terminal & ~reward.any(axis=1))[next_state])


def _find_absorbing_states(
    offsets: Ints, next_state: Ints, probability: Floats, reward: Floats, legal: Bools
) -> Bools:
    """Return a mask of the states in which every action is a self-loop with zero reward."""
    state_count, action_count = legal.shape
    # The first outcome of one action rules out most states.
    first_outcomes = offsets[:-1:action_count]
    first_rewards = reward.take(first_outcomes) if reward.ndim == 1 else reward[:, 0]
    is_absorbing = (probability.take(first_outcomes) == 0) | (
        (next_state.take(first_outcomes) == np.arange(state_count)) & (first_rewards == 0)
    )
    if not len(states := np.flatnonzero(is_absorbing)):
        return np.zeros(state_count, bool)
    outcome_counts = np.diff(offsets[::action_count])
    is_candidate = np.repeat(is_absorbing, outcome_counts)
    outcome_counts, probability = outcome_counts[states], probability[is_candidate]
    is_loop = next_state[is_candidate] == np.repeat(states, outcome_counts)
    if reward.ndim == 1:
        is_loop &= reward[is_candidate] == 0
    else:
        is_absorbing[states[np.flatnonzero(reward.take(states, 0)) // action_count]] = False
    starts = outcome_counts.cumsum() - outcome_counts
    is_absorbing[states] &= np.logical_and.reduceat(is_loop | (probability == 0), starts) & (
        np.abs(np.add.reduceat(probability, starts) / action_count - 1) <= PROBABILITY_TOLERANCE
    )
    return np.asarray(is_absorbing if legal.all() else is_absorbing & legal.any(axis=1))


def _pad_to_rectangular(tables: MdpArrays) -> MdpArrays:
    """Pad nearly rectangular `tables` with zero-probability outcomes, which makes sampling
    faster.
    """
    outcome_counts, total_count = np.diff(tables.first), len(tables.successor)
    max_count = int(outcome_counts.max())
    if not total_count < max_count * len(outcome_counts) <= min(1.5 * total_count, MAX_OUTCOMES):
        return tables
    min_count = int(outcome_counts.min())
    masks_by_count = np.arange(max_count) < np.arange(min_count, max_count + 1)[:, None]
    is_original = masks_by_count.take(outcome_counts - min_count, 0).ravel()

    def pad_array(values: Array) -> Array:
        array = np.zeros(len(is_original), values.dtype)
        array[is_original] = values
        return array

    return tables._replace(
        first=np.arange(0, len(is_original) + 1, max_count, dtype=np.int32),
        successor=pad_array(tables.successor),
        probability=pad_array(tables.probability),
        reward=pad_array(tables.reward) if tables.reward.ndim == 1 else tables.reward,
        ends=pad_array(tables.ends) if tables.ends.size else tables.ends,
    )


def _parse_legal_mask(value: Any, state_count: int, action_count: int) -> Bools:
    if value is None:
        return np.ones((state_count, action_count), bool)
    mask = _to_float_array("legal", value)
    if mask.shape != (state_count, action_count) or not np.isin(mask, (0, 1)).all():
        raise UsageError(
            f"legal must be True or False by state and action: ({state_count}, {action_count})"
        )
    return np.ascontiguousarray(mask == 1)


def _parse_state_mask(name: str, value: Any, state_count: int) -> Bools:
    """Return a state mask from `value`, which is a list of state indices or a mask."""
    value = list(value) if isinstance(value, set | frozenset) else value
    numbers: Array = _to_float_array(name, value).ravel()
    # Indices do not repeat, so three or more values that are all 0 or 1 are a mask.
    is_mask = len(numbers) == state_count and np.isin(numbers, (0, 1)).all()
    if np.asarray(value).dtype == bool or (is_mask and state_count > 2):
        if not is_mask:
            raise UsageError(f"{name} has {len(numbers):,} flags for {state_count:,} states")
        return np.asarray(numbers == 1)
    if (
        is_invalid := ~((numbers >= 0) & (numbers < state_count) & (numbers == numbers.round()))
    ).any():
        raise UsageError(
            f"{name} names state {numbers[is_invalid][0]:g}; they are 0 to {state_count - 1:,}"
        )
    return np.bincount(numbers.astype(int), minlength=state_count) > 0


def _parse_start_distribution(value: Any, is_terminal: Bools) -> Floats:
    if value is None:
        start_mask = ~is_terminal
    elif np.shape(
        probabilities := _to_float_array("start", list(value) if isinstance(value, set) else value)
    ) == is_terminal.shape and (np.asarray(value).dtype.kind == "f" or probabilities.sum() == 1):
        return (
            probabilities / probabilities.sum()
            if abs(probabilities.sum() - 1) <= PROBABILITY_TOLERANCE
            else probabilities.copy()
        )
    elif (probabilities != probabilities.round()).any():
        raise UsageError(
            f"start has {probabilities.size:,} probabilities for {len(is_terminal):,} states"
        )
    else:
        start_mask = _parse_state_mask("start", value, len(is_terminal))
    if not start_mask.any():
        raise UsageError(
            "there is no state to start in" + ", as all are terminal" * (value is None)
        )
    return np.asarray(start_mask / start_mask.sum())


def _parse_names(label: str, names: Iterable[object] | None) -> tuple[str, ...]:
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Iterable) or getattr(names, "ndim", 1) == 0:
        raise UsageError(f"{label}_names must be a list with a name for each {label}")
    return tuple(
        name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in names
    )
