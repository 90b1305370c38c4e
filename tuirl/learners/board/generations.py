"""The schedule of self-play game counts that defines an agent's generations."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

from tuirl.environments.board.two_player import TwoPlayerGame

SELF_PLAY_TIMEOUT_SECONDS = 5.0
"""The timeout of self-play after a game. Only a slow machine reaches it before the game limit."""
MAX_SELF_PLAY_CELLS = 160_000
"""The limit on self-play games after a loss, times the board's cell count: about 2 s of work."""
MAX_LOSSES_PER_GENERATION = 4
"""Self-play after a loss is skipped if this many runs would not complete the next generation."""
GENERATION_THRESHOLDS = (1, 2, 3, 5, 8, 13, 20, 28, 45, 100, 300, 800, 1600, 2600)
"""Cumulative self-play games per generation.

Early thresholds are close because learning is fastest there and a beginner should win at first.
"""
GENERATION_GROWTH_RATE = 0.4
"""The relative increase in cumulative games per generation after `GENERATION_THRESHOLDS`."""


class TrainingEstimate(NamedTuple):
    game_count: int
    seconds: float
    """The estimated single-threaded duration."""


@dataclass
class SelfPlayProgress:
    """The progress of self-play toward the next generation. Any thread may read or stop it."""

    target_game_count: int
    game_count: int = 0
    is_stopped: bool = False

    @property
    def fraction(self) -> float:
        return self.game_count / self.target_game_count

    def stop(self) -> None:
        """Request a stop. Completed games still count toward the generation."""
        self.is_stopped = True


def compute_generation(game_count: int) -> tuple[int, int]:
    """Return the generation after `game_count` self-play games, and the games until the
    next one.
    """
    generation = bisect_right(GENERATION_THRESHOLDS, game_count)
    if generation < len(GENERATION_THRESHOLDS):
        return generation, GENERATION_THRESHOLDS[generation] - game_count
    threshold = GENERATION_THRESHOLDS[-1]
    while (threshold := threshold + int(GENERATION_GROWTH_RATE * threshold)) <= game_count:
        generation += 1
    return generation, threshold - game_count


def plan_self_play(game_count: int, growth_factor: int, max_game_count: int) -> int:
    """Return the number of self-play games to add to `game_count` after a loss.

    The run ends at the next generation, or at the last one within `growth_factor` and
    `max_game_count`. A generation that exceeds `max_game_count` takes several losses.
    """
    planned_count = compute_generation(game_count)[1]
    if planned_count > max_game_count:
        return max_game_count * (planned_count <= MAX_LOSSES_PER_GENERATION * max_game_count)
    limit = min(max_game_count, (growth_factor - 1) * game_count)
    while (count := planned_count + compute_generation(game_count + planned_count)[1]) <= limit:
        planned_count = count
    return planned_count


def get_self_play_limit(environment: TwoPlayerGame) -> int:
    """Return the maximum number of self-play games after one loss in `environment`."""
    return MAX_SELF_PLAY_CELLS // environment.max_game_length
