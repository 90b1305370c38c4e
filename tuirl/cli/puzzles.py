"""`tuirl puzzles`."""

from datetime import date

import click
lazy import msgspec

from tuirl.cli.options import add_headless_options, open_player
from tuirl.cli.output import print_result
from tuirl.cli.screens import open_screen
from tuirl.registry.board_screens import PUZZLE_SCREEN_REFERENCE
lazy from tuirl.gameplay.puzzles.collection import PuzzleCollection
lazy from tuirl.gameplay.puzzles.finder import QUICK_SCAN, list_unscanned_games, scan_game


@click.command("puzzles")
@add_headless_options
def open_puzzles() -> None:
    """Solve puzzles from your own board games. With --json, list them."""
    if "json_stream" not in click.get_current_context().meta:
        open_screen(PUZZLE_SCREEN_REFERENCE)
        return
    player = open_player()
    player.load_played_games()
    store = player.store
    for log in list_unscanned_games(store, QUICK_SCAN):
        scan_game(store, log)
    collection = PuzzleCollection(store)
    due_puzzles = {puzzle.id: puzzle for puzzle in collection.list_due_puzzles(date.today())}
    records = [
        msgspec.to_builtins(puzzle)
        | {
            "due": puzzle.id in due_puzzles,
            "review_date": msgspec.to_builtins(collection.get_review_date(puzzle)),
            "attempts": [attempt.is_solved for attempt in collection.attempts.get(puzzle.id, [])],
        }
        for puzzle in (due_puzzles | collection.puzzles).values()
    ]
    rating = collection.rating.rating if collection.attempts else None
    print_result({"puzzles": records, "rating": rating}, [])
