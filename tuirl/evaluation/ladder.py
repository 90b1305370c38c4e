"""The interface of a ladder: fixed-rating baseline opponents for a game too large to solve."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.evaluation.arena import BatchPolicy
from tuirl.evaluation.game_batch import MoveHistoryBatch
from tuirl.registry import import_object
from tuirl.registry.game_types import get_game_type


class Baseline(NamedTuple):
    search_limit: int
    """The size of the search, in the unit that `Ladder.limit_name` names; 0 means random moves."""
    rating: int
    """Fixed by definition, and close to the rating implied by matches between the baselines."""
    game_count: float
    """Games against this baseline in a quick rating.

    Below 2, only a full evaluation uses the baseline.
    """
    is_fast: bool = False
    """Whether the baseline is fast enough to play at every temperature of a calibration."""


class Ladder[B: MoveHistoryBatch](Protocol):
    """The baselines of one environment, and the openings from which rated games start."""

    limit_name: ClassVar[str]
    """The JSON key of `Baseline.search_limit`."""
    description_template: ClassVar[str]
    """The description of a baseline that searches, with a field for `Baseline.search_limit`."""

    @property
    def baselines(self) -> Sequence[Baseline]:
        """In ascending order of rating."""

    @property
    def openings(self) -> B:
        """Varied openings; from the initial position, deterministic policies repeat one game."""

    def create_policy(self, baseline: Baseline) -> BatchPolicy[B]: ...


def describe_baseline(ladder: Ladder[Any], baseline: Baseline) -> str:
    limit = baseline.search_limit
    return ladder.description_template.format(limit) if limit else "random moves"


def create_ladder(environment: TwoPlayerGame) -> Ladder[Any]:
    ladder_path = get_game_type(environment.type_name).ladder_path
    ladder: Ladder[Any] = import_object(ladder_path)(environment)
    return ladder
