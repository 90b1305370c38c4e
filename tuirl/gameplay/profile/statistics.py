"""The user's statistics, derived from the player store: streak, records and rating histories."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate, pairwise
from typing import NamedTuple

from tuirl.evaluation.elo import CANDIDATE_RATINGS, HumanRating
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.gameplay.profile.store import GameLog, PlayerStore, Tally
from tuirl.gameplay.profile.worlds import find_loaded_environment, get_world_title
from tuirl.gameplay.puzzles.collection import PuzzleCollection
lazy from tuirl.gameplay.plugin import HabitReport, load_plugin

GROUP_TITLES = {"maze": "Mazes", "maze puzzles": "Maze puzzles", "dungeon": "Dungeons"}
"""By name prefix, the titles of the games whose levels and seeds share one record."""
BISECTION_STEPS = 24
MAX_RECENT_GAMES = 12


class Streak(NamedTuple):
    """Counts of consecutive days with a game."""

    current: int
    """It remains current until the end of the day after the last game."""
    longest: int
    day_count: int
    """The number of days with a game, consecutive or not."""


class RatingPoint(NamedTuple):
    """The ratings after one rated game."""

    time: float
    rating: float
    rival_rating: float
    """The rival's rating at the level at which it played this game."""
    is_estimated: bool
    """Whether the game predates the storing of `rival_rating`, so that both ratings are fitted."""


@dataclass(frozen=True)
class GameRecord:
    """The user's results in one game."""

    world: str
    title: str
    rival_name: str
    tally: Tally
    seat_tallies: tuple[Tally, Tally] | None
    """The results when moving first and second, or None if the game has no seats."""
    rating: HumanRating
    rival_rating: float | None
    rating_history: list[RatingPoint]
    habits: Sequence[HabitReport] = ()


@dataclass(frozen=True)
class PlayerStatistics:
    streak: Streak
    records: list[GameRecord]
    """Most recently played first."""
    puzzles: PuzzleCollection
    recent_games: list[GameLog]
    """The latest finished games that have a result, newest first."""


def compute_streak(dates: Sequence[date], today: date) -> Streak:
    """Return the streak on `today` for the distinct, ascending `dates`."""
    if not dates:
        return Streak(0, 0, 0)
    one_day = timedelta(days=1)
    lengths = [1]
    for previous, current in pairwise(dates):
        lengths.append(lengths[-1] + 1 if current - previous == one_day else 1)
    return Streak(lengths[-1] if today - dates[-1] <= one_day else 0, max(lengths), len(dates))


def load_streak(store: PlayerStore) -> Streak:
    return compute_streak(store.list_played_dates(), date.today())


def compute_rating_history(
    logs: Sequence[GameLog], stored_rating: HumanRating
) -> list[RatingPoint]:
    """Replay the Elo updates of `logs`, which are in chronological order.

    Version 0.3 stored no opponent ratings. Its games are replayed against the one constant rating
    for which the history ends at `stored_rating`.
    """
    rated_logs = _select_rated_logs(logs, stored_rating.game_count)

    def replay_updates(default_rating: float) -> list[HumanRating]:
        def apply_log(rating: HumanRating, log: GameLog) -> HumanRating:
            opponent_rating = log.setup.get("opponent_rating", default_rating)
            return rating.apply_result(opponent_rating, ((log.result or 0) + 1) / 2)

        return [*accumulate(rated_logs, apply_log, initial=HumanRating())][1:]

    low, high = float(CANDIDATE_RATINGS[0]), float(CANDIDATE_RATINGS[-1])
    if any("opponent_rating" not in log.setup for log in rated_logs):
        for _ in range(BISECTION_STEPS):
            middle = (low + high) / 2
            is_too_low = replay_updates(middle)[-1].rating < stored_rating.rating
            low, high = (middle, high) if is_too_low else (low, middle)
    return [
        RatingPoint(
            log.updated,
            rating.rating,
            log.setup.get("opponent_rating", low),
            "opponent_rating" not in log.setup,
        )
        for log, rating in zip(rated_logs, replay_updates(low), strict=True)
    ]


def load_statistics(player: PlayerProfile) -> PlayerStatistics:
    with player.cache_agent_list():
        groups: dict[str, list[str]] = {}
        for world in player.store.list_played_worlds():
            prefix = world.partition(":")[0]
            groups.setdefault(prefix if prefix in GROUP_TITLES else world, []).append(world)
        records = [_load_record(player, name, worlds) for name, worlds in groups.items()]
    return PlayerStatistics(
        load_streak(player.store),
        [record for record in records if record.tally.game_count],
        PuzzleCollection(player.store),
        player.store.list_games(MAX_RECENT_GAMES, finished=True, has_result=True),
    )


def _select_rated_logs(logs: Sequence[GameLog], rated_count: int) -> list[GameLog]:
    """Return those of `logs` that changed a rating that counts `rated_count` games."""
    candidates = [log for log in logs if log.rated and log.result is not None]
    recorded_logs = [log for log in candidates if log.setup.get("opponent_rating") is not None]
    unrecorded_logs = [log for log in candidates if "opponent_rating" not in log.setup]
    # Version 0.3 did not rate resignations.
    unrecorded_logs.sort(key=lambda log: (log.abandoned, -log.updated))
    unrecorded_count = max(0, rated_count - len(recorded_logs))
    return sorted(recorded_logs + unrecorded_logs[:unrecorded_count], key=lambda log: log.updated)


def _load_record(player: PlayerProfile, name: str, worlds: list[str]) -> GameRecord:
    store = player.store
    tallies = [store.get_tally(world=world) for world in worlds]
    tally = Tally(
        sum(part.won for part in tallies),
        sum(part.drawn for part in tallies),
        sum(part.lost for part in tallies),
    )
    if name in GROUP_TITLES:
        return GameRecord(name, GROUP_TITLES[name], "", tally, None, HumanRating(), None, [])
    logs = [log for log in reversed(store.list_games(world=name)) if log.result is not None]
    first_tally, second_tally = (
        Tally().add_results(*(log.result or 0 for log in logs if log.setup.get("seat") == seat))
        for seat in (0, 1)
    )
    rating, rival = store.get_rating(name), next(iter(player.list_rivals(name)), None)
    history = compute_rating_history(logs, rating)
    rival_rating = None
    if rival and rival.header.metric_name == "rating" and rival.header.evaluation:
        rival_rating = rival.header.evaluation.score
    return GameRecord(
        name,
        get_world_title(name),
        rival.name if rival else "the rival",
        tally,
        (first_tally, second_tally) if first_tally.game_count + second_tally.game_count else None,
        rating,
        rival_rating,
        history,
        _load_habits(player, name) if first_tally.game_count + second_tally.game_count else (),
    )


def _load_habits(player: PlayerProfile, world: str) -> Sequence[HabitReport]:
    if not (environment := find_loaded_environment(world)):
        return ()
    return load_plugin(environment.type_name).list_habits(player, environment)
