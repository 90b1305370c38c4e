"""The environment of all fog mazes: `maze:any`, one of its levels, or the maze of one day."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import ClassVar

from tuirl.environments.base import Environment
from tuirl.environments.maze.fog.ground import LEVEL_COUNT
from tuirl.errors import UsageError
from tuirl.registry import Family
from tuirl.registry.mazes import FOG_LEVEL_TITLES


@dataclass(frozen=True)
class AnyMaze(Environment):
    """An environment that generates a new maze per episode, so it has no single MDP to solve."""

    type_name: ClassVar[str] = "mazes"

    name: str = "maze:any"
    level: int | None = None
    """The level to play, or None for the player's current level."""
    daily_seed: int | None = None
    """For a daily maze, its date as YYYYMMDD."""

    def __post_init__(self) -> None:
        if self.level is not None and not 1 <= self.level <= LEVEL_COUNT:
            raise UsageError(f"the levels are from 1 to {LEVEL_COUNT}, not {self.level}")

    @property
    def family(self) -> Family:
        return "mazes"

    @property
    def title(self) -> str:
        if self.daily_seed:
            return f"Daily maze {self.daily_seed}"
        if self.name in FOG_LEVEL_TITLES:
            return f"Level {self.level}: {FOG_LEVEL_TITLES[self.name]}"
        return "any maze"

    def resolve_for_seed(self, seed: int | None) -> Environment:
        """Return `maze:any`, since an agent belongs to no single level or day."""
        return AnyMaze() if self.level else self


def create_level(level: int | str) -> AnyMaze:
    return AnyMaze(f"maze:fog:{int(level)}", int(level))


def create_daily_maze(date_text: str | None = None) -> AnyMaze:
    """Return the maze of `date_text` (YYYYMMDD), by default the current UTC date.

    Its level follows the weekday, from 2 on Monday to 8 on Sunday.
    """
    try:
        day = date.fromisoformat(date_text) if date_text else datetime.now(UTC).date()
    except ValueError as error:
        raise UsageError(f"{date_text} is not a date of the form YYYYMMDD") from error
    digits = day.isoformat().replace("-", "")
    return AnyMaze(f"maze:daily:{digits}", day.isoweekday() + 1, int(digits))
