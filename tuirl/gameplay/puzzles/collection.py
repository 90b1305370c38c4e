"""The user's stored puzzles and attempts, and the schedule and rating that follow from them.

Attempts are only appended, so concurrent processes cannot overwrite each other's results.
"""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import chain, zip_longest

import msgspec

from tuirl.evaluation.elo import PLACEMENT_GAME_COUNT, HumanRating
from tuirl.gameplay.profile.store import GameLog, PlayerStore
from tuirl.gameplay.puzzles.puzzle import Puzzle, PuzzleSource

PUZZLES_SUBJECT, ATTEMPTS_SUBJECT, SCANS_SUBJECT = (
    "board puzzles",
    "board puzzle attempts",
    "board puzzle scans",
)
REVIEW_INTERVAL_DAYS = (1, 3, 7, 21)
"""The days until a missed puzzle is due, by the number of times that it has been solved since."""
SET_SIZE = 5


class Attempt(msgspec.Struct, frozen=True):
    puzzle_id: str
    time: float
    is_solved: bool


class PuzzleCollection:
    """A snapshot of the stored puzzles."""

    def __init__(self, store: PlayerStore) -> None:
        self.store = store
        self.puzzles = {
            puzzle.id: puzzle for puzzle in _load_records(store, PUZZLES_SUBJECT, Puzzle)
        }
        self.rating = HumanRating()
        """The puzzle rating, which counts only the first attempt at each puzzle."""
        self.attempts: dict[str, list[Attempt]] = {}
        """By puzzle id, oldest first."""
        attempts = _load_records(store, ATTEMPTS_SUBJECT, Attempt)
        for attempt in sorted(attempts, key=lambda attempt: attempt.time):
            self._apply_attempt(attempt)

    @property
    def solved_count(self) -> int:
        """The number of puzzles that were solved at the first attempt."""
        return sum(attempts[0].is_solved for attempts in self.attempts.values())

    def format_rating(self) -> str:
        """Return the rating, with `?` while it is provisional."""
        return f"{self.rating.rating:.0f}" + "?" * (self.rating.game_count < PLACEMENT_GAME_COUNT)

    def record_attempt(self, attempt: Attempt) -> None:
        self.store.set_value(ATTEMPTS_SUBJECT, uuid.uuid4().hex, msgspec.to_builtins(attempt))
        self._apply_attempt(attempt)

    def _apply_attempt(self, attempt: Attempt) -> None:
        if puzzle := self.puzzles.get(attempt.puzzle_id):
            if puzzle.id not in self.attempts:
                self.rating = self.rating.apply_result(puzzle.rating, float(attempt.is_solved))
            self.attempts.setdefault(puzzle.id, []).append(attempt)

    def get_review_date(self, puzzle: Puzzle) -> date | None:
        """Return the date on which a missed `puzzle` is due again, or None if it is not."""
        attempts = self.attempts.get(puzzle.id, [])
        for attempt, day_count in zip(reversed(attempts), REVIEW_INTERVAL_DAYS, strict=False):
            if not attempt.is_solved:
                return date.fromtimestamp(attempts[-1].time) + timedelta(days=day_count)
        return None

    def get_next_review_date(self) -> date | None:
        return min(filter(None, map(self.get_review_date, self.puzzles.values())), default=None)

    def list_due_puzzles(self, today: date) -> list[Puzzle]:
        """Return the new puzzles and the due reviews, in the order in which to offer them.

        The latest game's own positions come first, and then the reviews. The remaining positions
        from games alternate with variations, each nearest to the user's rating first.
        """
        puzzles = self.puzzles.values()
        latest_time = max((puzzle.played_at for puzzle in puzzles), default=0.0)
        reviews = [
            puzzle for puzzle in puzzles if (self.get_review_date(puzzle) or date.max) <= today
        ]
        latest, originals, variations = list[Puzzle](), list[Puzzle](), list[Puzzle]()
        for puzzle in sorted(puzzles, key=lambda puzzle: abs(puzzle.rating - self.rating.rating)):
            if puzzle.id in self.attempts:
                continue
            if puzzle.source == PuzzleSource.SIMILAR:
                variations.append(puzzle)
            else:
                (latest if puzzle.played_at == latest_time else originals).append(puzzle)
        reviews.sort(key=lambda puzzle: self.get_review_date(puzzle) or date.max)
        return [*latest, *reviews, *filter(None, chain(*zip_longest(originals, variations)))]


def count_due_puzzles(store: PlayerStore) -> int:
    return len(PuzzleCollection(store).list_due_puzzles(date.today()))


def load_scan_levels(store: PlayerStore) -> dict[str, int]:
    """Return the level at which each game was scanned, by its number as a string."""
    return store.get_values(SCANS_SUBJECT)


def save_scan(
    store: PlayerStore, log: GameLog, level: int, puzzles: Iterable[Puzzle]
) -> list[Puzzle]:
    """Record the scan of `log` with its `puzzles`, and return those that were stored.

    A stored variation is replaced once the position occurs in a game.
    """
    new_puzzles = {}
    for puzzle in puzzles:
        stored = store.get_value(PUZZLES_SUBJECT, puzzle.id)
        if not stored or stored.get("source") == PuzzleSource.SIMILAR != puzzle.source:
            new_puzzles[puzzle.id] = puzzle
    with store.batch_writes():
        for puzzle in new_puzzles.values():
            store.set_value(PUZZLES_SUBJECT, puzzle.id, msgspec.to_builtins(puzzle))
        store.set_value(SCANS_SUBJECT, str(log.number), level)
    return [*new_puzzles.values()]


def _load_records[T](store: PlayerStore, subject: str, record_type: type[T]) -> Iterator[T]:
    """Yield the values of `subject` that are valid instances of `record_type`."""
    for value in store.get_values(subject).values():
        with suppress(msgspec.ValidationError):
            yield msgspec.convert(value, record_type)
