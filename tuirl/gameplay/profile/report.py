"""The profile as plain text and plots, for `tuirl profile` and for its screen."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from rich.cells import set_cell_size

from tuirl.evaluation.elo import PLACEMENT_GAME_COUNT
from tuirl.formatting import format_quantity, sanitize_text
from tuirl.gameplay.profile.statistics import GameRecord, PlayerStatistics
from tuirl.gameplay.profile.store import Tally
from tuirl.gameplay.profile.worlds import get_world_title
from tuirl.plotting.plot import Plot, Series

NO_GAMES_TEXT = "No finished games yet. Your ratings and records will appear here."
SEAT_LABELS = ("  moving first", "  moving second")
TITLE_WIDTH = 15
RESULT_LABELS = {1: "won", 0: "drew", -1: "lost"}


class ProfileSection(NamedTuple):
    title: str
    lines: list[str]


def build_sections(statistics: PlayerStatistics) -> list[ProfileSection]:
    """Return the non-empty sections of `SECTION_FORMATTERS`, in display order."""
    return [
        ProfileSection(title, [*map(sanitize_text, lines)])
        for title, format_lines in SECTION_FORMATTERS.items()
        if (lines := format_lines(statistics))
    ]


def build_rating_plot(record: GameRecord) -> Plot:
    """Return the user's rating as series A and the rival's as series B, by rated game."""
    history = record.rating_history
    dates = (time.strftime("%b %d", time.localtime(history[index].time)) for index in (0, -1))
    return Plot(
        np.arange(1.0, len(history) + 1),
        [
            Series("you", np.array([point.rating for point in history])),
            Series(record.rival_name, np.array([point.rival_rating for point in history])),
        ],
        f"games, {' to '.join(dict.fromkeys(dates))}",
        "rating",
    )


def describe_estimate(record: GameRecord) -> str:
    """Return a note on the estimated points of the rating history, or "" if it has none."""
    count = sum(point.is_estimated for point in record.rating_history)
    games_text = format_quantity(count, "game")
    return f"For {games_text} from version 0.3, both are estimated from the results." * bool(count)


def _format_streak(statistics: PlayerStatistics) -> list[str]:
    current, longest, total = (format_quantity(count, "day") for count in statistics.streak)
    lines = [f"{current} in a row; longest {longest}", f"{total} played in all"]
    return lines if statistics.streak.day_count else []


def _format_ratings(statistics: PlayerStatistics) -> list[str]:
    lines = []
    for record in statistics.records:
        if record.rating.game_count:
            marker = "?" * (record.rating.game_count < PLACEMENT_GAME_COUNT)
            text = f"you {record.rating.rating:.0f}{marker}"
            if record.rival_rating is not None:
                text += f", {record.rival_name} {record.rival_rating:.0f}"
            lines.append(f"{set_cell_size(record.title, TITLE_WIDTH)} {text}")
    if any(0 < record.rating.game_count < PLACEMENT_GAME_COUNT for record in statistics.records):
        lines.append(f"? is under {PLACEMENT_GAME_COUNT} rated games")
    return lines


def _format_puzzles(statistics: PlayerStatistics) -> list[str]:
    puzzles = statistics.puzzles
    solved_text = f"{puzzles.solved_count} of {len(puzzles.attempts)} solved first time"
    return [f"Puzzle rating {puzzles.format_rating()}", solved_text] if puzzles.attempts else []


def _format_records(statistics: PlayerStatistics) -> list[str]:
    def format_row(label: str, tally: Tally) -> str:
        counts = f"{tally.won:>5} {tally.drawn:>5} {tally.lost:>5}"
        return f"{set_cell_size(label, TITLE_WIDTH)} {counts}"

    lines = []
    for record in statistics.records:
        lines.append(format_row(record.title, record.tally))
        if record.seat_tallies:
            lines += map(format_row, SEAT_LABELS, record.seat_tallies, strict=True)
    return [f"{'':{TITLE_WIDTH}}   won  drew  lost", *lines] if lines else []


def _format_habits(statistics: PlayerStatistics) -> list[str]:
    return [
        f"{record.title}: {report.habit.text}"
        for record in statistics.records
        for report in record.habits
    ]


def _format_recent_games(statistics: PlayerStatistics) -> list[str]:
    return [
        f"{set_cell_size(get_world_title(log.world), TITLE_WIDTH)} "
        f"{RESULT_LABELS[log.result or 0]:<4}  "
        + time.strftime("%b %d %H:%M", time.localtime(log.updated))
        for log in statistics.recent_games
    ]


SECTION_FORMATTERS: dict[str, Callable[[PlayerStatistics], list[str]]] = {
    "Streak": _format_streak,
    "Ratings": _format_ratings,
    "Puzzles": _format_puzzles,
    "Habits": _format_habits,
    "Record": _format_records,
    "Latest games": _format_recent_games,
}
"""By title, the function that returns a section's lines. Longer lines than 34 columns wrap."""
