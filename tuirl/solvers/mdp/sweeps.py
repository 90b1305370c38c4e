"""Compiled in-place value iteration for large MDPs (Sutton and Barto, section 4.5)."""

from typing import NamedTuple

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.finite.mdp import Mdp
from tuirl.jit.decorators import kernel

CONVERGENCE_TOLERANCE = 1e-11
"""Relative change below which a value counts as converged."""
MAX_ROUNDS = 8
SWEEPS_PER_ROUND = 100


class PackedMdp(NamedTuple):
    """An MDP with its states renumbered in sweep order, for sequential memory access."""

    reward: Floats
    """Expected reward by state and action."""
    weight: Floats
    """Gamma times the outcome's probability, or 0 for a terminal outcome."""
    next_state: Ints
    action_slots: tuple[int, ...]
    outcome_slots: tuple[int, ...]
    """Counts encoded as tuple lengths, which are compile-time constants, so that the loops are
    unrolled.
    """


def can_unroll_sweeps(mdp: Mdp) -> bool:
    """Return whether `mdp` has few enough outcomes per state to unroll the loops over them."""
    return mdp.offsets is None and mdp.probability[0].size <= 64


def run_ordered_value_iteration(mdp: Mdp, gamma: float, order: Ints) -> tuple[Floats, bool]:
    """Return the optimal values of `mdp` and True, or an approximation and False.

    Updates are in place (Gauss-Seidel). With `order` sorted by distance from the goal, one sweep
    propagates its value to every state; later rounds sort the states by their current values.
    """
    shape = mdp.probability.shape
    arrays = np.empty(shape[:2]), np.empty(shape), np.empty(shape, np.uint32)
    packed = PackedMdp(*arrays, (0,) * shape[1], (0,) * shape[2])
    # Start from a lower bound, so that states the goal's value has not reached never look
    # attractive.
    values = np.full(mdp.state_count, min(0, mdp.reward.min()) / (1 - gamma))
    # With negative step rewards, a value near 0 results from cancellation and needs no extra
    # precision.
    min_magnitude = 100 * float(np.abs(mdp.reward[mdp.start_distribution.states]).min())
    rank = np.empty(mdp.state_count, np.uint32)
    for _ in range(MAX_ROUNDS):
        rank[order] = np.arange(mdp.state_count)
        _pack_mdp(compiled=True)(
            mdp.probability, mdp.next_state, mdp.reward, mdp.terminated, gamma, rank, packed
        )
        if mdp.action_mask is not None:
            packed.reward[~mdp.action_mask[order]] = -np.inf
        ordered_values = values[order]
        has_converged = _sweep_until_converged(compiled=True)(
            packed, ordered_values, min_magnitude, SWEEPS_PER_ROUND * mdp.state_count
        )
        values = ordered_values[rank]
        if has_converged:
            break
        order = np.argsort(-values)
    return values, has_converged


@kernel
def _pack_mdp(
    probability: Floats,
    next_state: Ints,
    reward: Floats,
    terminal_mask: Bools,
    gamma: float,
    rank: Ints,
    packed: PackedMdp,
) -> None:
    """Fill `packed` in `rank` order, eliminating self-loops as if the action were repeated until it
    exits.
    """
    for state, row in enumerate(rank):
        for action in range(len(packed.action_slots)):
            expected_reward = self_loop_weight = 0.0
            for outcome in range(len(packed.outcome_slots)):
                source_index, target_index = (state, action, outcome), (row, action, outcome)
                weight = 0.0 if terminal_mask[source_index] else gamma * probability[source_index]
                is_self_loop = next_state[source_index] == state
                expected_reward += probability[source_index] * reward[source_index]
                self_loop_weight += weight * is_self_loop
                packed.weight[target_index] = 0.0 if is_self_loop else weight
                packed.next_state[target_index] = rank[next_state[source_index]]
            expected_attempts = 1 / (1 - self_loop_weight)
            packed.reward[row, action] = expected_reward * expected_attempts
            for outcome in range(len(packed.outcome_slots)):
                packed.weight[row, action, outcome] *= expected_attempts


@kernel
def _sweep_until_converged(
    packed: PackedMdp, values: Floats, min_magnitude: float, remaining_updates: int
) -> bool:
    """Sweep until all `values` converge (True) or `remaining_updates` is exhausted (False)."""
    state_count, first_state = len(values), 0
    while remaining_updates > 0:
        first_unconverged = state_count
        for state in range(first_state, state_count):
            max_value = -np.inf
            for action in range(len(packed.action_slots)):
                value = packed.reward[state, action]
                for outcome in range(len(packed.outcome_slots)):
                    index = (state, action, outcome)
                    value += packed.weight[index] * values[packed.next_state[index]]
                max_value = max(max_value, value)
            if abs(max_value - values[state]) > CONVERGENCE_TOLERANCE * max(
                min_magnitude, abs(max_value)
            ):
                first_unconverged = min(first_unconverged, state)
            values[state] = max_value
        if first_unconverged == state_count and first_state == 0:
            return True
        remaining_updates -= state_count - first_state
        # States near the goal converge first, and are skipped until a final sweep checks all
        # states.
        first_state = 0 if first_unconverged == state_count else int(0.9 * first_unconverged)
    return False
