"""The co-op dungeon environment."""

from dataclasses import dataclass
from datetime import date
from typing import ClassVar

from tuirl.environments.base import Environment
from tuirl.environments.dungeon.dungeon import get_daily_seed, parse_daily_date
from tuirl.registry import Family


@dataclass(frozen=True)
class CoopDungeon(Environment):
    """Runs of three floors for a player and a companion."""

    type_name: ClassVar[str] = "coop"

    name: str = "dungeon:coop"
    seed: int | None = None
    """The seed of every run on screen; None for a new seed per run."""

    @property
    def family(self) -> Family:
        return "coop"

    @property
    def daily_date(self) -> date | None:
        return parse_daily_date(self.seed)

    @property
    def title(self) -> str:
        if self.seed is None:
            return "Co-op dungeon"
        return f"Daily run {self.daily_date}" if self.daily_date else f"Co-op run {self.seed}"

    def resolve_for_seed(self, seed: int | None) -> Environment:
        """Return `dungeon:coop`, because one companion plays all runs."""
        return self if self.seed is None else CoopDungeon()


def create_seeded_dungeon(seed: int | str) -> CoopDungeon:
    return CoopDungeon(f"dungeon:coop:{int(seed)}", int(seed))


def create_daily_dungeon() -> CoopDungeon:
    """Create the environment whose seed is the current UTC date, such as 20270131."""
    return create_seeded_dungeon(get_daily_seed())
