"""Enumeration of all positions of a small game, with the transition table between them."""

from collections.abc import Iterable
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.board.position_graph import MAX_POSITIONS, encode_states
from tuirl.environments.board.two_player import UNDECIDED, TwoPlayerGame
from tuirl.errors import UsageError


class PositionTable(NamedTuple):
    """All positions of a game.

    A position is a state at a given ply; position 0 is the initial one.

    Saves depend on the order: by ply, then by state code. Index arrays for compiled loops are
    unsigned, which avoids numba's negative-index check.
    """

    states: Ints
    legal_mask: Bools
    next_positions: Ints
    """The next position, indexed by position and move, or ILLEGAL."""
    successors: Ints
    """The legal next positions in CSR form: position p's are at `offsets[p]` to `offsets[p
    + 1]`.
    """
    offsets: Ints
    results: Floats
    """The result for the player who moved last, or UNDECIDED."""
    is_terminal: Bools
    last_player: Ints
    """The index of the player who moved last."""
    state_ids: Ints
    """An ID shared by positions with equal states, regardless of ply."""
    canonical_ids: Ints
    """An ID shared by positions whose states are equal under a symmetry."""
    ply_offsets: Ints
    """The index of the first position at each ply, followed by the position count."""

    def get_greedy_mask(self, values: Floats) -> Bools:
        """Return a mask, by position and move, of the moves whose next position maximizes
        `values`.
        """
        move_values = np.append(values, -np.inf)[self.next_positions]  # ILLEGAL indexes the -inf.
        greedy_mask: Bools = self.legal_mask & (
            move_values == reduce(np.maximum, move_values.T)[:, None]
        )
        return greedy_mask

    def get_trajectory(self, moves: Iterable[int]) -> list[int]:
        """Return the position indices that `moves` visit, including the initial position."""
        trajectory = [0]
        for move in moves:
            trajectory.append(int(self.next_positions[trajectory[-1], move]))
        return trajectory

    def get_position_index(self, moves: Iterable[int]) -> int:
        return self.get_trajectory(moves)[-1]


@cache
def enumerate_positions(environment: TwoPlayerGame) -> PositionTable:
    """Return the table of all positions of `environment`."""
    graph = environment.get_position_graph()
    if graph is None:
        raise UsageError(f"{environment.name} has more than {MAX_POSITIONS:,} positions to list")
    states, legal_mask, next_positions, results, ply_offsets = graph
    _, first_indices, state_indices = np.unique(
        encode_states(states), return_index=True, return_inverse=True
    )
    canonical_codes = encode_states(states[:, environment.symmetries]).min(axis=1)
    return PositionTable(
        states,
        legal_mask,
        next_positions,
        next_positions[legal_mask].astype(np.uint32),
        np.append(0, np.count_nonzero(legal_mask, axis=1).cumsum()).astype(np.uint32),
        results,
        results != UNDECIDED,
        1 - graph.plies % 2,
        np.unique(first_indices[state_indices], return_inverse=True)[1].astype(np.uint32),
        np.unique(canonical_codes, return_inverse=True)[1].astype(np.uint32),
        ply_offsets,
    )
