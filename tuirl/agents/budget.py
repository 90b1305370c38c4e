"""Limits on the length of a training run."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from tuirl.errors import UsageError
from tuirl.formatting import format_duration, format_quantity, parse_count, parse_duration

MAX_SECONDS = 10**9
MAX_COUNT = 10**18


@dataclass(frozen=True)
class Budget:
    """Training stops at the first limit reached; with no limit, it runs until interrupted."""

    seconds: float | None = None
    steps: int | None = None
    episodes: int | None = None
    until_solved: bool = False

    def __post_init__(self) -> None:
        seconds = self.seconds
        if seconds is not None and not (isinstance(seconds, Real) and 0 <= seconds <= MAX_SECONDS):
            raise UsageError(f"seconds must be from 0 to {MAX_SECONDS:,}, not {seconds!r}")
        for name, count in (("steps", self.steps), ("episodes", self.episodes)):
            is_valid = isinstance(count, Real) and 0 <= count <= MAX_COUNT and count == int(count)
            if count is not None and not is_valid:
                raise UsageError(f"{name} must be a whole number from 0 to 10^18, not {count!r}")

    @classmethod
    def parse(cls, seconds: Any, steps: Any, episodes: Any, until_solved: bool) -> Budget:
        """Return a budget from limits that are numbers or command-line strings (`90 min`,
        `50k`).
        """
        counts = [
            parse_count(value) if isinstance(value, str) else value for value in (steps, episodes)
        ]
        parsed_seconds = parse_duration(seconds) if isinstance(seconds, str) else seconds
        return cls(parsed_seconds, counts[0], counts[1], until_solved)

    @property
    def limits(self) -> tuple[float | None, int | None, int | None]:
        return self.seconds, self.steps, self.episodes

    @property
    def has_limit(self) -> bool:
        return any(limit is not None for limit in self.limits)

    def subtract_usage(self, seconds: float, steps: int, episodes: int) -> Budget:
        """Return the budget that remains after using `seconds`, `steps` and `episodes`."""
        return replace(
            self,
            seconds=self.seconds and max(0.0, self.seconds - seconds),
            steps=self.steps and max(0, self.steps - steps),
            episodes=self.episodes and max(0, self.episodes - episodes),
        )

    def add_usage(self, seconds: float, steps: int, episodes: int) -> Budget:
        """Return the budget of which this one remains after `seconds`, `steps` and `episodes`."""
        return replace(
            self,
            seconds=None if self.seconds is None else self.seconds + seconds,
            steps=None if self.steps is None else self.steps + steps,
            episodes=None if self.episodes is None else self.episodes + episodes,
        )

    def compute_progress(self, seconds: float, steps: int, episodes: int) -> float | None:
        """Return the largest used fraction of any limit, or None if there is no nonzero limit."""
        pairs = zip((seconds, steps, episodes), self.limits, strict=True)
        return max((min(1.0, used / limit) for used, limit in pairs if limit), default=None)

    def __str__(self) -> str:
        parts = [
            self.seconds is not None and f"for {format_duration(self.seconds)}",
            self.steps is not None and f"for {format_quantity(int(self.steps), 'step')}",
            self.episodes is not None and f"for {format_quantity(int(self.episodes), 'episode')}",
            self.until_solved and "until solved",
        ]
        return " or ".join(part for part in parts if part) or "until stopped"
