"""Baseline policies for enumerable games, as masks of moves that are sampled uniformly."""

from functools import cache

import numpy as np

from tuirl.array_types import Bools
from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import DRAW, LOSS, WIN, TwoPlayerGame
from tuirl.solvers.games.minimax import compute_minimax_values

BASELINE_DESCRIPTIONS = {
    "random": "moves anywhere",
    "short-sighted": "wins and blocks, and sees no further",
    "perfect": "a solver: it never errs",
}


@cache
def get_baseline_policy(environment: TwoPlayerGame, name: str) -> Bools:
    """Return the move mask of the baseline `name`, a key of `BASELINE_DESCRIPTIONS`."""
    table = enumerate_positions(environment)
    if name == "random":
        return table.legal_mask
    if name == "perfect":
        return table.get_greedy_mask(compute_minimax_values(environment))
    has_winning_reply = (table.legal_mask & (table.results[table.next_positions] == WIN)).any(
        axis=1
    )
    return table.get_greedy_mask(
        np.where(table.is_terminal, table.results, np.where(has_winning_reply, LOSS, DRAW))
    )


def get_training_opponent_policy(opponent: str, environment: TwoPlayerGame) -> Bools | None:
    """Return the move mask for the `opponent` setting, or None for self-play."""
    return None if opponent == "self" else get_baseline_policy(environment, opponent)
