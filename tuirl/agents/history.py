"""An agent's learning curve and the log of its latest training run."""

from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from tuirl.agents.budget import Budget
from tuirl.evaluation.base import EvaluationSummary
from tuirl.evaluation.refutations import ReviewedWin

MAX_CURVE_POINTS = 200

Count = Annotated[int, Meta(ge=0, le=2**62)]
Seconds = Annotated[float, Meta(ge=0, le=10**10)]
Score = Annotated[float, Meta(ge=-1e100, le=1e100)]


class CurvePoint(NamedTuple):
    """One point of the learning curve."""

    steps: Count
    episodes: Count
    seconds: Seconds
    score: Score
    solved: bool | None


def find_solved_since(points: list[CurvePoint]) -> CurvePoint | None:
    """Return the first point of the trailing run of solved `points`, or None."""
    first_solved = None
    for point in reversed(points):
        if not point.solved:
            break
        first_solved = point
    return first_solved


def append_curve_point(points: list[CurvePoint], point: CurvePoint) -> list[CurvePoint]:
    """Return `points` plus `point`, dropping the most densely spaced one above `MAX_CURVE_POINTS`.

    Spacing is the sum of a linear and a logarithmic scale, which preserves detail at both the start
    and the end of a long run.
    """
    points = [previous for previous in points if previous.steps < point.steps] + [point]
    if len(points) > MAX_CURVE_POINTS:
        steps = np.array([point.steps for point in points], float)
        coordinates = steps / steps[-1] + np.log1p(steps) / np.log1p(steps[-1])
        spacing = coordinates[2:] - coordinates[:-2]
        if first_solved := find_solved_since(points):
            spacing[steps[1:-1] == first_solved.steps] = np.inf
        del points[1 + int(spacing.argmin())]
    return points


@dataclass(frozen=True)
class LegacyRecord:
    """A human's results against an agent, from the human's side, as stored in save format 1.

    Later saves carry the record unchanged, so that the player store can import it.
    """

    won: Count = 0
    drawn: Count = 0
    lost: Count = 0
    recent: list[Annotated[int, Meta(ge=-1, le=1)]] = field(default_factory=list)
    """The latest results, oldest first: 1 for a win, 0 for a draw, -1 for a loss."""
    bests: dict[str, Score] = field(default_factory=dict)
    """The human's best scores, under game-specific keys."""
    tricks: list[str] = field(default_factory=list)
    """The human's distinct winning lines on the 3x3 board."""
    think: Annotated[float, Meta(ge=0, le=10)] = 0.1
    """The agent's search time on a large board in seconds, as set by the human."""
    played: Seconds = 0.0
    """The Unix time of the latest game against a human; 0 if there was none."""

    @property
    def game_count(self) -> int:
        return self.won + self.drawn + self.lost


class RunLog(msgspec.Struct):
    """The progress of a training run, saved with the tables so that both are consistent."""

    started_at: Seconds = msgspec.field(name="began")
    budget: Budget
    before: EvaluationSummary | None = None
    updated_at: Seconds = msgspec.field(default=0.0, name="updated")
    """The Unix time of the latest save."""
    steps: Count = 0
    episodes: Count = 0
    seconds: Seconds = 0.0
    finished: bool = False
    last_step: Count | None = None
    """The agent's total step count at the run's latest save; the current count may be higher."""
    after: EvaluationSummary | None = None
    """The evaluation summary at `last_step`, if available."""
    stall_reason: str = msgspec.field(default="", name="stalled")
    """The reason why the run stopped unsolved, or an empty string."""
    checkpoint_report: list[str] = msgspec.field(default_factory=list, name="findings")
    """Report lines on matches against earlier checkpoints."""
    reviewed_wins: list[ReviewedWin] = msgspec.field(default_factory=list, name="old_wins")
    """The human's wins against the agent, with their refutations at the end of the run."""

    @property
    def remaining_budget(self) -> Budget:
        return self.budget.subtract_usage(self.seconds, self.steps, self.episodes)

    @property
    def progress_fraction(self) -> float | None:
        return self.budget.compute_progress(self.seconds, self.steps, self.episodes)
