"""The evaluator interface and its result types."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Protocol

from tuirl.errors import UsageError
from tuirl.learners.base import NO_LIMIT, Learner
lazy from tuirl.environments.board.two_player import GameState
lazy from tuirl.solvers.mdp.dp import Solution

EXACT_SCORE_TOLERANCE = 1e-4
MAX_STALLED_CHECKS_FAST, MAX_STALLED_CHECKS_SLOW = 10, 20
"""Ten checks multiply the step count by nine. Large environments get more checks, because their
score is constant until the goal is first reached.
"""


@dataclass(frozen=True)
class EvaluationSummary:
    score: float
    """A finite scalar for learning curves; higher is better."""
    summary: str
    """Display text of at most 30 columns, such as `scores -1.12; best -1.09`."""
    solved: bool | None = None
    """None if the environment has no exact solution."""
    best: float | None = None
    """The optimal score, if known."""
    clipped: bool = False
    """Whether `score` replaces a value too extreme to plot; `summary` reports the actual value."""
    margin: float | None = None
    """The 95% margin of error of a sampled `score`; None if `score` is exact or it is unknown."""


def compare_evaluations(before: EvaluationSummary, after: EvaluationSummary) -> int | None:
    """Return the sign of the score change, 0 within the margin of error, or None if unknown."""
    if after.solved is not None:
        margin = EXACT_SCORE_TOLERANCE * max(1.0, abs(after.score))
    elif before.margin is None or after.margin is None:
        return None
    else:
        margin = math.hypot(before.margin, after.margin)
    change = after.score - before.score
    return int(change > margin) - int(change < -margin)


@dataclass(frozen=True)
class Evaluation:
    """The full result of an evaluation, as reported by `tuirl eval`."""

    strength: EvaluationSummary
    facts: dict[str, Any] = field(default_factory=dict)
    """JSON-serialisable metrics."""
    lines: list[str] = field(default_factory=list)
    """The metrics as plain-text report lines."""


class CheckpointTracker(Protocol):
    """Tracks the best weights of a long run, for learners whose performance can regress."""

    def update_best(self) -> None: ...

    def has_recent_gain(self) -> bool: ...

    def finish_run(self) -> list[str]: ...


class Evaluator[L: Learner[Any]](ABC):
    """Evaluates one learner without modifying its state, including its random generator."""

    metric_name: str
    """The name of the score, used as the label of a learning curve."""
    is_exact = True
    """Whether an exact solution exists; only then is `EvaluationSummary.solved` defined."""
    max_curve_points = NO_LIMIT
    """The maximum number of evaluation points per run in a comparison."""

    def __init__(self, learner: L) -> None:
        self.learner = learner

    @property
    @abstractmethod
    def min_interval_steps(self) -> int:
        """The minimum number of training steps between checks. Later intervals grow by 25% each."""

    @property
    def is_fast(self) -> bool:
        """Whether `compute_summary` has no perceptible latency, even on the first call."""
        return False

    @property
    def is_cheap(self) -> bool:
        """Whether calling `compute_summary` a few dozen times is affordable in any run."""
        return self.is_fast

    @property
    def solution(self) -> Solution | None:
        """The optimal values and actions, or None unless the environment is a finite MDP."""
        return None

    @property
    def max_stalled_checks(self) -> int | None:
        """The number of consecutive checks without progress after which a run has stalled.

        None if convergence is guaranteed even when the score plateaus.
        """
        return MAX_STALLED_CHECKS_FAST if self.is_fast else MAX_STALLED_CHECKS_SLOW

    def get_next_finish_check(self) -> int | None:
        """Return the step count at which to call `is_finished`, or None if it is never true."""
        return None

    def is_finished(self) -> bool:
        """Return whether the learner is solved permanently."""
        return False

    def get_cache_key(self) -> bytes | None:
        """Return a key that determines the summary in this environment, or None if none does."""
        return None

    def choose_move_at_rating(self, game: GameState[Any], rating: object) -> int:
        """Return a move in `game` that is played at about the Elo `rating`."""
        raise UsageError(f"rating applies only to large boards, not {game.environment.name}")

    def create_checkpoint_tracker(self) -> CheckpointTracker | None:
        """Return a tracker for a run that starts now, or None if this learner needs none."""
        return None

    @abstractmethod
    def compute_summary(self) -> EvaluationSummary: ...

    def compute_score(self) -> tuple[float, bool]:
        """Return the summary's `score` and `clipped`; subclasses may compute them more cheaply."""
        summary = self.compute_summary()
        return summary.score, summary.clipped

    @abstractmethod
    def evaluate(self) -> Evaluation: ...

    def get_warning(self) -> str | None:
        """Return a one-line warning if the settings cause correct behaviour that looks like a
        defect.
        """
        return None
