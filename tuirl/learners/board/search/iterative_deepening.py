"""Move evaluation and time-limited search during play."""

import math
import time
from itertools import count
from threading import Event

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.jit.decorators import kernel
from tuirl.learners.board.search.alpha_beta import (
    NO_MOVE_INDEX,
    Search,
    create_search,
    run_iterative_deepening,
)
from tuirl.learners.board.search.value_function import ValueFunction

NODES_PER_TIME_CHECK = 400
"""The number of nodes searched between deadline checks."""
TRANSPOSITIONS_PER_SECOND, MAX_TRANSPOSITIONS = 500_000, 2**20
"""The table size scales with search time; page faults in a larger one would slow a short search."""
BEST_MOVE_MARGIN, ALL_MOVES_MARGIN = 1e-6, math.inf
"""Root margins: a move within the margin of the best gets an exact value, which takes longer."""
MAX_INTERPRETED_CALLS = 200
"""The evaluations run in Python before compiling, so that a first game does not wait for numba."""

_interpreted_call_counter = count()
_compiled_event = Event()


@kernel
def evaluate_positions(value_function: ValueFunction, moves: Ints, logits: Floats) -> None:
    """For each row of `moves`, write the logit of every next move to that row of `logits`."""
    ply_count = moves.shape[1]
    for game_index in range(len(moves)):
        value_function.reset()
        for ply in range(ply_count):
            value_function.apply_action(ply, moves[game_index, ply])
        value_function.evaluate_moves(ply_count, logits[game_index], math.inf)
        value_function.apply_policy(ply_count, logits[game_index])


def compute_static_logits(
    value_function: ValueFunction, moves: Ints, *, should_compile: bool = True
) -> Floats:
    """Return the logit after each move for each row of `moves`, without search.

    If `should_compile` is False, the first MAX_INTERPRETED_CALLS calls run in Python unless the
    kernel is already compiled.
    """
    logits = np.zeros((len(moves), value_function.action_count))
    compiled = (
        should_compile
        or _compiled_event.is_set()
        or next(_interpreted_call_counter) >= MAX_INTERPRETED_CALLS
    )
    evaluate_positions(compiled=compiled)(value_function, np.ascontiguousarray(moves), logits)
    if compiled:
        _compiled_event.set()
    return logits


def run_timed_search(
    value_function: ValueFunction, moves: Ints, search_seconds: float, root_margin: float
) -> Search[ValueFunction]:
    capacity = int(min(search_seconds * TRANSPOSITIONS_PER_SECOND, MAX_TRANSPOSITIONS - 1))
    search, search_kernel = (
        create_search(value_function, 1 << capacity.bit_length(), should_prune_forced=True),
        run_iterative_deepening(compiled=True),
    )
    is_finished = search_kernel(search, moves, 1, root_margin, True)
    deadline = time.perf_counter() + search_seconds  # Excludes the first call's compile time.
    while not is_finished and time.perf_counter() < deadline:
        is_finished = search_kernel(search, moves, NODES_PER_TIME_CHECK, root_margin, False)
    return search


def extract_principal_variation(search: Search[ValueFunction], max_length: int) -> list[int]:
    """Return the best root move and its replies in the transposition table, up to `max_length`.

    This changes the position of `search`, which then cannot be resumed.
    """
    state, variation = search.state[0], [int(search.completed_root_values.argmax())]
    while state.ply > state.root_ply:
        search.undo_action()
    while len(variation) < max_length:
        search.apply_action(variation[-1])
        key = search.frames[state.ply].key
        entry = search.transpositions[key & (len(search.transpositions) - 1)]
        if entry.key != key or entry.move == NO_MOVE_INDEX:
            break
        variation.append(int(entry.move))
    return variation
