"""Elo rating of a `SearchLearner` against its ladder, and calibration of play to a rating."""

from numbers import Real
from typing import Any

import numpy as np

from tuirl.environments.board.two_player import GameState
from tuirl.errors import UsageError
from tuirl.evaluation.arena import create_value_policy, play_match
from tuirl.evaluation.base import Evaluation, EvaluationSummary, Evaluator
from tuirl.evaluation.best_checkpoint import BestCheckpointTracker
from tuirl.evaluation.elo import MatchResult, estimate_rating
from tuirl.evaluation.ladder import Baseline, create_ladder, describe_baseline
from tuirl.learners.board.handicap import DifficultyLevel
from tuirl.learners.board.search.learner import SearchLearner

MAX_RATING_GAP = 150
"""A baseline is skipped if rated this far above the current estimate."""
MIN_BASELINE_COUNT = 2
"""The number of lowest baselines that are never skipped."""
FULL_EVALUATION_MULTIPLIER = 5
"""The ratio of the games in a full evaluation to those for one curve point."""
TEMPERATURES = (0.0, 0.3, 0.7, 1.5, 3.0, 6.0, 12.0, 50.0)
CALIBRATION_GAME_COUNT = 48
MIN_SEARCH_SECONDS, MAX_SEARCH_SECONDS, ELO_PER_DOUBLING = 0.0005, 1.0, 40
"""These set the search time for a target rating above the rating without search."""


class RatingEvaluator(Evaluator[SearchLearner[Any]]):
    metric_name = "rating"
    is_exact = False
    max_curve_points = 5

    def __init__(self, learner: SearchLearner[Any]) -> None:
        super().__init__(learner)
        self.ladder = create_ladder(learner.environment)
        self.calibration: tuple[int, list[int]] = (-1, [])
        """A step count and the ratings at the prefix of `TEMPERATURES` measured so far."""

    @property
    def min_interval_steps(self) -> int:
        return 160_000_000 // int(self.learner.environment.max_game_length)

    def compute_summary(self) -> EvaluationSummary:
        return create_rating_summary(*estimate_rating(list(self._play_baselines(1).values())))

    def evaluate(self) -> Evaluation:
        results = self._play_baselines(FULL_EVALUATION_MULTIPLIER)
        rating, margin = estimate_rating(list(results.values()))
        baseline_metrics = [
            {self.ladder.limit_name: baseline.search_limit, **result._asdict()}
            for baseline, result in results.items()
        ]
        lines = ["Without search, from both seats after random openings, against:"] + [
            f"  {describe_baseline(self.ladder, baseline):<20} rated {baseline.rating:>4}  scored "
            f"{points / game_count:4.0%} in {game_count} games"
            for baseline, (_, game_count, points) in results.items()
        ]
        metrics = {"rating": rating, "margin": margin, "ladder": baseline_metrics}
        return Evaluation(create_rating_summary(rating, margin), metrics, lines)

    def create_checkpoint_tracker(self) -> BestCheckpointTracker:
        return BestCheckpointTracker(self.learner, self.ladder)

    def calibrate_level(self, rating: float | None) -> DifficultyLevel:
        """Return the level that plays at about `rating`; None means greedy play without search."""
        if self.calibration[0] != self.learner.steps:
            self.calibration = self.learner.steps, [int(self.compute_summary().score)]
        ratings = self.calibration[1]
        if rating is None or rating == ratings[0]:
            return DifficultyLevel(ratings[0])
        if rating > ratings[0]:
            doubling_count = min((rating - ratings[0]) / ELO_PER_DOUBLING, 20)
            return DifficultyLevel(
                ratings[0],
                search_seconds=min(MIN_SEARCH_SECONDS * 2**doubling_count, MAX_SEARCH_SECONDS),
            )
        while ratings[-1] > rating and len(ratings) < len(TEMPERATURES):
            ratings.append(min(ratings[-1] - 1, self._estimate_next_rating(ratings)))
        rating = max(rating, ratings[-1])
        temperature = np.interp(rating, ratings[::-1], TEMPERATURES[: len(ratings)][::-1])
        return DifficultyLevel(round(rating), float(temperature))

    def choose_move_at_rating(self, game: GameState[Any], rating: object) -> int:
        if not isinstance(rating, Real) or not -10_000 <= float(rating) <= 10_000:
            raise UsageError(f"rating must be a number from -10,000 to 10,000, not {rating!r}")
        return self.learner.choose_move_at_level(game, self.calibrate_level(float(rating))).action

    def compile_kernels(self) -> None:
        """Compile all kernels without modifying the learner.

        Safe to call concurrently with a game.
        """
        self.learner.compile_kernels()
        _ = self.ladder.openings  # Generating them compiles the baselines' search.

    def _play_baselines(self, game_multiplier: int) -> dict[Baseline, MatchResult]:
        ladder = self.ladder
        results: dict[Baseline, MatchResult] = {}
        policy = create_value_policy(self.learner.create_value_function())
        for baseline in ladder.baselines:
            if (
                len(results) >= MIN_BASELINE_COUNT
                and baseline.rating > estimate_rating(list(results.values()))[0] + MAX_RATING_GAP
            ):
                break
            if game_count := 2 * int(game_multiplier * baseline.game_count / 2):
                points = play_match(
                    policy, ladder.create_policy(baseline), ladder.openings, game_count
                )
                results[baseline] = MatchResult(baseline.rating, game_count, points)
        return results

    def _estimate_next_rating(self, ratings: list[int]) -> int:
        """Estimate the rating at the next temperature, against the previous one and the nearest
        baseline.
        """
        ladder, value_function = self.ladder, self.learner.create_value_function()
        previous_policy, policy = (
            create_value_policy(value_function, TEMPERATURES[len(ratings) + offset])
            for offset in (-1, 0)
        )
        points = play_match(policy, previous_policy, ladder.openings, CALIBRATION_GAME_COUNT)
        results = [MatchResult(ratings[-1], CALIBRATION_GAME_COUNT, points)]
        initial_estimate = estimate_rating(results)[0]
        fast_baselines = (baseline for baseline in ladder.baselines if baseline.is_fast)
        baseline = min(fast_baselines, key=lambda baseline: abs(baseline.rating - initial_estimate))
        points = play_match(
            policy, ladder.create_policy(baseline), ladder.openings, CALIBRATION_GAME_COUNT
        )
        return estimate_rating(
            [*results, MatchResult(baseline.rating, CALIBRATION_GAME_COUNT, points)]
        )[0]


def create_rating_summary(rating: int, margin: int) -> EvaluationSummary:
    return EvaluationSummary(float(rating), f"rating {rating} ± {margin}", margin=float(margin))
