"""Handicapped play by sampling moves with a temperature."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Floats, Ints
from tuirl.learners.board.search.value_function import MASKED_LOGIT, MAX_LOGIT

MAX_LOGIT_GAP = 8.0
"""The cap on a move's logit gap to the best move, so that even a forced block can be missed."""


class DifficultyLevel(NamedTuple):
    rating: int
    """The achievable rating nearest to the requested one."""
    temperature: float = 0.0
    search_seconds: float = 0.0

    @property
    def is_handicapped(self) -> bool:
        return self.temperature > 0

    @property
    def is_rating_lower_bound(self) -> bool:
        """Whether search is enabled, so that play is stronger than the rating without search."""
        return self.search_seconds > 0


def sample_moves(logits: Floats, temperature: float, rng: Generator) -> Ints:
    """Sample one move per row of `logits`. At `temperature` 0, sample uniformly among the best.

    A move's probability decreases with its logit gap, as in a softmax, and with its rank. Errors
    are therefore mostly second- or third-ranked moves, not the many distant ones. An immediate win
    is always selected.
    """
    max_logits = logits.max(axis=1, keepdims=True)
    scores = np.where(logits == max_logits, 0.0, MASKED_LOGIT)
    if temperature > 0:
        ranks = np.lexsort((rng.random(logits.shape), -logits)).argsort(axis=1)
        tempered_scores = -np.minimum(max_logits - logits, MAX_LOGIT_GAP) / temperature - ranks / (
            1 + temperature / 2
        )
        scores = np.where(
            (max_logits > MAX_LOGIT) | (logits == MASKED_LOGIT), scores, tempered_scores
        )
    moves: Ints = (scores + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return moves
