"""`tuirl games`."""

import click

from tuirl.cli.options import add_headless_options, open_player
from tuirl.cli.output import format_table, print_result
from tuirl.formatting import format_number, format_timestamp
lazy from tuirl.gameplay.profile.store import TWO_PLAYER_MODE

MAX_LISTED_GAMES = 40
RESULT_LABELS = {1: "won", 0: "drew", -1: "lost", None: "finished"}


@click.command("games")
@add_headless_options
def list_games() -> None:
    """List your games, the newest first."""
    player = open_player()
    names = {agent_info.header.id: agent_info.entry.name for agent_info in player.list_agents()}
    logs = player.store.list_games()
    for ordinal, log in enumerate(sorted(logs, key=lambda log: log.number or 0), 1):
        log.number = ordinal
    records, rows = [], []
    for log in logs:
        log.agent = names.get(log.agent_id, log.agent)
        records.append({key: value for key, value in vars(log).items() if key != "agent_id"})
        # A maze puzzle has its own learners, and version 0.3 logged a solved one as a win.
        is_puzzle = log.world == "maze puzzles"
        result = "solved" if is_puzzle else RESULT_LABELS[log.result]
        result, agent_name = "gave up" if log.abandoned else result, "" if is_puzzle else log.agent
        is_assisted = not (log.rated or log.has_opening or log.mode == TWO_PLAYER_MODE)
        result = result if log.finished else "unfinished"
        result += ", with help" * is_assisted + ", from a position" * log.has_opening
        score = "" if log.score is None else format_number(log.score)
        rows.append([format_timestamp(log.updated), log.world, log.mode, agent_name, result, score])
    table = format_table(
        ["played", "world", "mode", "agent", "result", "score"], rows[:MAX_LISTED_GAMES]
    )
    overflow_lines = [f"and {len(rows) - MAX_LISTED_GAMES:,} more, which --json lists"] * (
        len(rows) > MAX_LISTED_GAMES
    )
    print_result(
        {"games": records},
        [*table, *overflow_lines] if rows else ["No games yet. Start one with: tuirl"],
    )
