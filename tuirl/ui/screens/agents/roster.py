"""Loads and formats the Agents screen's data: the saves, and the live state of background
training.
"""

from rich.cells import cell_len
from textual.content import Content
from textual.geometry import Size

from tuirl.agents.history import CurvePoint
from tuirl.formatting import format_count, format_progress_bar, sanitize_text
from tuirl.gameplay.profile.roster import Roster, RosterRow, build_roster
from tuirl.training import report
from tuirl.ui.screens.host import ScreenHost
from tuirl.ui.widgets.text import join_lines

COLUMN_HEADERS = ("Agent", "World", "Episodes", "Strength", "You", "Learner")
MIN_WIDTH_FOR_ALL_COLUMNS = 110


def load_listing(app: ScreenHost) -> Roster:
    """Return the roster, with the night's progress in place of that of the last checkpoints."""
    roster, night = build_roster(app.player), app.night_monitor.night
    night_runs = {run.agent_id: run for run in night.active_runs} if night else {}
    for member in roster.rows:
        log, run = member.entry.header.run, night_runs.get(member.entry.header.id)
        if member.entry.is_training and log and run and run.seconds > log.seconds:
            log.seconds, log.steps, log.episodes = run.seconds, run.steps, run.episodes
    return roster


def format_rows(listing: Roster, width: int) -> list[list[str]]:
    table = [_format_row(member) for member in listing.rows]
    table += [[name, "", "", "cannot be read", "", ""] for name in listing.load_errors]
    table = [row if width >= MIN_WIDTH_FOR_ALL_COLUMNS else row[:-1] for row in table]
    widths = [
        max(map(cell_len, column)) + 2 for column in zip(COLUMN_HEADERS, *table, strict=False)
    ]
    name_width = max(10, width - 3 - sum(widths[1:]))
    return [[_truncate_text(name, name_width), *other_cells] for name, *other_cells in table]


def render_details(
    listing: Roster, agent_name: str, points: list[CurvePoint] | None, size: Size
) -> Content:
    member = next(
        (candidate for candidate in listing.rows if candidate.entry.name == agent_name), None
    )
    if member is None:
        empty_message = (
            "No agents yet. Play or watch a game to make one, or press i to import a save."
        )
        return Content(sanitize_text(listing.load_errors.get(agent_name, empty_message)))
    entry = member.entry
    title, run = Content.styled(entry.name, "bold"), entry.header.run
    if entry.is_training and run:
        progress_bar = (
            ""
            if run.progress_fraction is None
            else f"{format_progress_bar(run.progress_fraction, 12)} "
        )
        title += Content.styled(
            f"  {progress_bar}{' · '.join(report.format_progress(run))}", "$text-accent"
        )
    elif entry.lock_owner:
        title += Content.styled(f"  {entry.lock_owner}", "$text-muted")
    if points is None:
        return title
    detail_lines = report.format_agent_details(
        entry.header, points, member.results_text, size.width, size.height - 1
    )
    return join_lines(
        *(line.truncate(size.width) for line in [title, *map(_to_printable_content, detail_lines)])
    )


def _format_row(member: RosterRow) -> list[str]:
    entry, record = member.entry, member.tally
    header, run = entry.header, entry.header.run
    summary = header.evaluation.summary if header.evaluation else ""
    if entry.is_training and run:
        summary = f"training: {report.format_progress(run)[0]}"
    score = f"{record.won}-{record.drawn}-{record.lost}" if record.game_count else ""
    environment_name = _truncate_text(header.world, 16)
    return [
        member.label,
        environment_name,
        format_count(header.episodes),
        _truncate_text(summary, 30),
        score,
        header.learner,
    ]


def _to_printable_content(text: str) -> Content:
    return Content(sanitize_text(text))


def _truncate_text(text: str, width: int) -> str:
    return _to_printable_content(text).truncate(width, ellipsis=True).plain
