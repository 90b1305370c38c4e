"""`tuirl profile`."""

import click

from tuirl.cli.options import add_headless_options, open_player
from tuirl.cli.output import get_output_width, print_result
lazy from tuirl.gameplay.profile import report
lazy from tuirl.gameplay.profile.statistics import GameRecord, load_statistics
lazy from tuirl.gameplay.profile.store import Tally
lazy from tuirl.plotting.terminal import cells_to_lines, render_cells

CHART_HEIGHT = 10


@click.command("profile")
@add_headless_options
def show_profile() -> None:
    """Show your ratings, streak of days, habits, and record by game and by seat."""
    player = open_player()
    player.load_played_games()
    statistics, lines = load_statistics(player), list[str]()
    for section in report.build_sections(statistics):
        lines += [section.title, *(f"  {line}" for line in section.lines), ""]
    for record in statistics.records:
        for habit, preview, diagram in record.habits:
            lines += [f"A habit in {record.title}: {habit.text}", *diagram, preview.caption, ""]
        if len(record.rating_history) > 1:
            cells = render_cells(report.build_rating_plot(record), get_output_width(), CHART_HEIGHT)
            lines.append(f"Rating in {record.title}: A you, B {record.rival_name} as it played")
            lines += [*cells_to_lines(cells), *filter(None, [report.describe_estimate(record)]), ""]
    fields = {
        "streak": statistics.streak._asdict(),
        "games": [*map(_get_record_fields, statistics.records)],
        "puzzle_rating": statistics.puzzles.rating.rating if statistics.puzzles.attempts else None,
    }
    print_result(fields, lines[:-1] if statistics.records else [*lines, report.NO_GAMES_TEXT])


def _get_tally_fields(tally: Tally) -> dict[str, int]:
    return {"won": tally.won, "drawn": tally.drawn, "lost": tally.lost}


def _get_record_fields(record: GameRecord) -> dict[str, object]:
    return {
        "world": record.world,
        "title": record.title,
        **_get_tally_fields(record.tally),
        "seats": record.seat_tallies and [*map(_get_tally_fields, record.seat_tallies)],
        "rating": record.rating.rating if record.rating.game_count else None,
        "rated_games": record.rating.game_count,
        "rival_rating": record.rival_rating,
        "habits": [report.habit._asdict() for report in record.habits],
        "history": [point._asdict() for point in record.rating_history],
    }
