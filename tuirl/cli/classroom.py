"""`tuirl check` and `tuirl match`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from tuirl.cli.compare import COUNT_OPTION_KWARGS, interrupt_on_signals
from tuirl.cli.monitor import ProgressLine
from tuirl.cli.options import (
    NameArgumentCommand,
    add_headless_options,
    create_parser_callback,
    load_environment,
    open_player,
)
from tuirl.cli.output import format_table, print_diagnostic, print_result
from tuirl.errors import UsageError
from tuirl.fileio.filesystem import is_regular_file
from tuirl.formatting import format_quantity, parse_duration
lazy from tuirl.agents.specs import expand_submission_path, split_spec
lazy from tuirl.classroom import check as checking
lazy from tuirl.classroom.check import Mismatch
lazy from tuirl.classroom.entrants import is_game_file, load_entrants, prepare_entrants, select_game
lazy from tuirl.classroom.tournament import Standing, Tournament
lazy from tuirl.fileio.atomic_write import write_atomically
lazy from tuirl.gameplay.agent_names import find_save_name
lazy from tuirl.interchange.export import format_csv, validate_export_path

MAX_GAMES = 10**9


@click.command("check")
@click.argument("files", nargs=-1, required=True, metavar="FILE.py...")
@click.option(
    "--like",
    default="q-learning",
    metavar="LEARNER",
    help="q-learning (default), sarsa, expected-sarsa, n-step-sarsa, monte-carlo or double-q.",
)
@add_headless_options
def check_learner(files: Sequence[str], like: str) -> None:
    """Compare your learner's updates with the textbook algorithm's.

    Shows the first update that differs, with both values, and exits with 1. A directory stands for
    the files in it.
    """
    files = [file for name in files for file in expand_submission_path(name, (".py",))]
    for file in files:
        if not is_regular_file(split_spec(file)[0]):
            raise UsageError(f"there is no learner file {file}")
    with interrupt_on_signals():
        mismatches = {file: checking.check_learner(file, like) for file in files}
    results = [
        {"file": file, "matches": not mismatch, "mismatch": mismatch and vars(mismatch)}
        for file, mismatch in mismatches.items()
    ]
    all_match = not any(mismatches.values())
    lines = (
        line
        for file, mismatch in mismatches.items()
        for line in _format_check_result(file, like, mismatch)
    )
    print_result({"like": like, "matches": all_match, "files": results}, lines)
    sys.exit(0 if all_match else 1)


def _format_check_result(
    file: str, reference_name: str, mismatch: Mismatch | None
) -> Iterator[str]:
    if not mismatch:
        yield f"{file} matches {reference_name}: in every update, in its ties and in its exploring."
        return
    yield f"{file} differs from {reference_name}: {mismatch.what}"
    values_text = (
        ""
        if mismatch.found is None
        else f"textbook {mismatch.expected:g}, yours {mismatch.found:g}"
    )
    yield from (f"  {line}" for line in [*(mismatch.lines or [values_text]), mismatch.hint] if line)


@click.command("match", cls=NameArgumentCommand)
@click.argument("entries", nargs=-1, required=True)
@click.option("--games", default="100", help="For each pair (default: 100).", **COUNT_OPTION_KWARGS)
@click.option("--world", help="The game (default: the saved agents' own, or tictactoe).")
@click.option(
    "--episodes",
    default="20k",
    help="Games that a file trains (default: 20k).",
    **COUNT_OPTION_KWARGS,
)
@click.option(
    "--limit",
    default="2m",
    metavar="TIME",
    callback=create_parser_callback(parse_duration),
    help="A file that trains for longer forfeits (default: 2m).",
)
@click.option(
    "--seed",
    default="0",
    help="For training and for the games (default: 0).",
    **COUNT_OPTION_KWARGS,
)
@click.option("--out", type=Path, metavar="FILE", help="Also write the standings as FILE.csv.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@add_headless_options
def run_tournament(
    entries: Sequence[str],
    games: int,
    world: str | None,
    episodes: int,
    limit: float,
    seed: int,
    out: Path | None,
    force: bool,
) -> None:
    """Play a round robin of agents, learner files and fixed players.

    An entry is a saved agent's name, an .npz or .py file, a directory of those, or random,
    short-sighted, perfect or uct:N (tree search with N playouts). An entry that fails or times out
    forfeits. No agent learns from the games. A game's own FILE.py may come first, as --world.
    """
    if out:
        validate_export_path(out, (".csv",), force=force)
    if world is None and entries and is_game_file(entries[0]):
        world, *entries = entries
    player, environment = open_player(), load_environment(world) if world else None
    entries = [find_save_name(player, entry, environment) or entry for entry in entries]
    entrants = load_entrants(entries, player.repository)
    game = select_game(entrants, environment)
    max_games = MAX_GAMES // (len(entrants) * (len(entrants) - 1) // 2)
    for name, value, max_value in (("games", games, max_games), ("episodes", episodes, MAX_GAMES)):
        if not 1 <= value <= max_value:
            raise UsageError(f"{name} must be from 1 to {max_value:,}, not {value:,}")
    if seed > 10**18:
        raise UsageError(f"seed must be from 0 to 10^18, not {seed:,}")

    tournament = Tournament(game, entrants, games, seed)
    with interrupt_on_signals(), ProgressLine() as progress_line:
        progress_line.update(0, "Training the files")
        for fraction in prepare_entrants(entrants, game, episodes, seed, limit):
            progress_line.update(fraction, f"Training the files: {fraction:.0%}")
        for fraction in tournament.play_games():
            progress_line.update(fraction, f"Playing: {fraction:.0%}")
    standings = tournament.compute_standings()
    fields = {
        "world": game.name,
        "games": games,
        "standings": [standing._asdict() for standing in standings],
    }
    heading = f"{game.name}: {format_quantity(games, 'game')} for each pair; a draw counts a half"
    print_result(fields, [heading, "", *_format_standings(standings)])
    if out:
        with write_atomically(out) as file:
            file.write(
                format_csv(
                    Standing._fields[:-1], (standing[:-1] for standing in standings)
                ).encode()
            )
        print_diagnostic(f"Wrote {out}.")


def _format_standings(standings: Sequence[Standing]) -> list[str]:
    scores = [standing.score for standing in standings]
    rows = [
        (
            str(1 + scores.index(standing.score)),
            standing.name,
            f"{standing.score:.3f}",
            "forfeit" if standing.forfeit else f"{standing.low:.3f} to {standing.high:.3f}",
            *(f"{game_count:,}" for game_count in (standing.won, standing.drawn, standing.lost)),
        )
        for standing in standings
    ]
    notes = [
        f"{standing.name} forfeits: {standing.forfeit}"
        for standing in standings
        if standing.forfeit
    ]
    headers = ("", "entry", "score", "95% interval", "won", "drawn", "lost")
    return [*format_table(headers, rows), *(["", *notes] if notes else [])]
