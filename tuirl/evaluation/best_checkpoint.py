"""Matches against earlier checkpoints of a run, to measure progress and keep the best weights."""

import math
import time
from typing import Any

from tuirl.array_types import Array
from tuirl.evaluation.arena import create_value_policy, play_match
from tuirl.evaluation.ladder import Ladder
from tuirl.learners.board.search.learner import SearchLearner

MATCH_GAME_COUNT = 400
REGRESSION_THRESHOLD = 0.5 - 1 / math.sqrt(MATCH_GAME_COUNT)
"""A match score two standard errors below 0.5."""
MIN_TRAINING_GAMES = 10_000
"""The minimum number of training games whose effect a match can detect."""
MAX_TIME_FRACTION = 0.03
MAX_GAIN_MATCH_GAME_COUNT = 3000
"""A match of this length detects a score of 52%."""


class BestCheckpointTracker:
    def __init__(self, learner: SearchLearner[Any], ladder: Ladder[Any]) -> None:
        self.learner, self.ladder = learner, ladder
        self.initial_parameters = self.best_parameters = (
            learner.create_value_function().copy_parameters()
        )
        self.start_episode = self.last_check_episode = self.best_episode = learner.episodes
        self.next_check_time = 0.0
        self._older_parameters = self._newer_parameters = self.initial_parameters
        """Copies that are replaced whenever the step count doubles."""
        self._newer_step_count = learner.steps

    def update_best(self) -> None:
        """If a match is due, play against `best_parameters` and replace them on a score of at least
        0.5.
        """
        if self.learner.steps >= 2 * self._newer_step_count:
            self._older_parameters, self._newer_step_count = (
                self._newer_parameters,
                self.learner.steps,
            )
            self._newer_parameters = self.learner.create_value_function().copy_parameters()
        start_time = time.perf_counter()
        if (
            start_time < self.next_check_time
            or self.learner.episodes < self.last_check_episode + MIN_TRAINING_GAMES
        ):
            return
        self.last_check_episode = self.learner.episodes
        if self._compute_score_against(self.best_parameters) >= 0.5:
            self.best_parameters, self.best_episode = (
                self.learner.create_value_function().copy_parameters(),
                self.last_check_episode,
            )
        self.next_check_time = start_time + (time.perf_counter() - start_time) / MAX_TIME_FRACTION

    def has_recent_gain(self) -> bool:
        """Return whether the weights beat those of one to two doublings ago, or else the initial
        ones, by two standard errors.
        """
        game_count = min(MAX_GAIN_MATCH_GAME_COUNT, 2 * len(self.ladder.openings))
        score = self._compute_score_against(self._older_parameters, game_count)
        return score > 0.5 + 1 / math.sqrt(game_count)

    def finish_run(self) -> list[str]:
        """Restore `best_parameters` if the current weights are significantly weaker; return report
        lines.
        """
        if self.learner.episodes < self.start_episode + MIN_TRAINING_GAMES:
            return []
        score = self._compute_score_against(self.best_parameters)
        lines = []
        if score < REGRESSION_THRESHOLD:
            self.learner.create_value_function().load_parameters(self.best_parameters)
            lines.append(
                f"Its last weights scored only {score:.0%} against those it had after "
                f"{self.best_episode:,} games, so it went back to those."
            )
            if self.best_parameters is self.initial_parameters:
                return lines
        if self.best_parameters is not self.initial_parameters:
            score = self._compute_score_against(self.initial_parameters)
        return [
            *lines,
            f"Against itself {self.learner.episodes - self.start_episode:,} games earlier, "
            f"it scores {score:.0%} in {MATCH_GAME_COUNT} games.",
        ]

    def _compute_score_against(
        self, parameters: Array, game_count: int = MATCH_GAME_COUNT
    ) -> float:
        policy = create_value_policy(self.learner.create_value_function())
        opponent = create_value_policy(self.learner.create_value_function(parameters))
        return play_match(policy, opponent, self.ladder.openings, game_count) / game_count
