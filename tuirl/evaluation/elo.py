"""The Elo formulas, which rate agents and human players on one scale."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tuirl.evaluation.statistics import Z_SCORE_95

ELO_SCALE = 400
"""The rating difference at which the odds of winning are 10 to 1."""
CANDIDATE_RATINGS = np.arange(-1000, 4001)
MIN_HUMAN_RATING = 0.0
PLACEMENT_GAME_COUNT = 5
"""The number of rated games from which the user's rating is no longer provisional."""
INITIAL_K_FACTOR, MIN_K_FACTOR = 500.0, 70.0
"""Elo's K starts large to converge within ten games, and stays large enough to track an improving
player.
"""


class MatchResult(NamedTuple):
    """The result of a match against one opponent. The field names are JSON keys."""

    rating: float
    games: int
    points: float


def compute_expected_score(rating: float, opponent_rating: float) -> float:
    return 1 / (1 + math.pow(10, (opponent_rating - rating) / ELO_SCALE))


def compute_performance_rating(score: float, opponent_rating: float) -> int:
    """Return the rating whose expected score is `score`, which is clipped to [0.01, 0.99]."""
    score = min(max(score, 0.01), 0.99)
    return round(opponent_rating + ELO_SCALE * math.log10(score / (1 - score)))


def estimate_rating(results: Sequence[MatchResult]) -> tuple[int, int]:
    """Return the Elo rating whose expected points equal those of `results`, and its 95% margin."""
    opponent_ratings, game_counts, points = np.array(results).T
    # Clip by half a point, because a score of 0% or 100% has no finite rating.
    total_points = np.clip(points.sum(), 0.5, game_counts.sum() - 0.5)
    expected_scores = 1 / (1 + 10 ** ((opponent_ratings - CANDIDATE_RATINGS[:, None]) / ELO_SCALE))
    best_index = np.abs(expected_scores @ game_counts - total_points).argmin()
    standard_deviation = math.sqrt(
        (expected_scores * (1 - expected_scores))[best_index] @ game_counts
    )
    return int(CANDIDATE_RATINGS[best_index]), round(
        Z_SCORE_95 * ELO_SCALE / math.log(10) / standard_deviation
    )


class HumanRating(NamedTuple):
    """The rating of a human player on one board."""

    rating: float = 500.0
    game_count: int = 0

    @classmethod
    def from_stored(cls, fields: Sequence[Any]) -> HumanRating:
        """Return the rating for the stored `fields`. Version 0.4 could store a negative one."""
        rating, game_count = cls(*fields)
        return cls(max(MIN_HUMAN_RATING, rating), game_count)

    def apply_result(self, opponent_rating: float, points: float) -> HumanRating:
        """Return the rating after scoring `points` (1, 0.5 or 0) against `opponent_rating`."""
        k_factor = max(MIN_K_FACTOR, INITIAL_K_FACTOR / (1 + self.game_count / 3))
        prediction_error = points - compute_expected_score(self.rating, opponent_rating)
        rating = max(MIN_HUMAN_RATING, self.rating + k_factor * prediction_error)
        return HumanRating(rating, self.game_count + 1)
