"""The player's puzzle progress. Star counts are stored as personal bests, by puzzle key."""

from collections.abc import Mapping
from datetime import date, timedelta
from functools import partial
from itertools import count

from tuirl.formatting import format_quantity
from tuirl.gameplay.commands import MenuOption, MenuRequest, OpenRequest
from tuirl.gameplay.profile.store import PlayerStore
from tuirl.games.maze.controllers.levels import format_stars
from tuirl.games.maze.puzzles.book import find_puzzle, load_chapters, load_puzzles
from tuirl.games.maze.puzzles.puzzle import MAX_STARS, Puzzle

MODE, STORE_SCOPE = "puzzle", "maze puzzles"
HOST_ENVIRONMENT = "maze:level:1"
"""Games are logged per agent, so puzzles always open with the agent of this environment."""
EPILOGUE = (
    "You have fenced it in, paid it, scared it and fooled it, and it never once saw a flag. "
    "It only ever did what paid best. Getting that to be what you meant is the whole craft."
)
StarsByKey = Mapping[str, float]


def get_daily_key() -> str:
    return date.today().isoformat()


def is_daily(key: str) -> bool:
    return key not in load_puzzles()


def create_open_request(key: str) -> OpenRequest:
    return OpenRequest(HOST_ENVIRONMENT, MODE, setup={"puzzle": key})


def list_incomplete_keys(stars: StarsByKey, current_key: str = "") -> list[str]:
    """Return the book's keys with no stars, then those with fewer than three.

    Each group starts after `current_key`, which is omitted.
    """
    keys = [*load_puzzles()]
    start_index = keys.index(current_key) + 1 if current_key in keys else 0
    return sorted(
        (
            key
            for key in keys[start_index:] + keys[:start_index]
            if key != current_key and stars.get(key, 0) < MAX_STARS
        ),
        key=lambda key: stars.get(key, 0) > 0,
    )


def get_unsolved_daily_key(stars: StarsByKey, current_key: str = "") -> str:
    """Return the key of the latest daily puzzle that has no stars and is not `current_key`."""
    today = date.fromisoformat(get_daily_key())
    keys = ((today - timedelta(day_count)).isoformat() for day_count in count())
    return next(key for key in keys if key not in stars and key != current_key)


def get_next_key(stars: StarsByKey) -> str:
    return next(iter(list_incomplete_keys(stars)), None) or get_unsolved_daily_key(stars)


def create_next_request(stars: StarsByKey, solved_key: str) -> OpenRequest | MenuRequest:
    """Return the next unsolved puzzle, or the ending if there is none or the last was solved."""
    keys = list_incomplete_keys(stars, solved_key)
    if keys and keys[0] not in stars and solved_key != [*load_puzzles()][-1]:
        return create_open_request(keys[0])
    options = [
        _build_menu_option(find_puzzle(key), stars)
        for key in (*keys, get_unsolved_daily_key(stars, solved_key))
    ]
    book_stars = [int(stars[key]) for key in load_puzzles() if key in stars]
    summary = (
        f"{len(book_stars)} of {len(load_puzzles())} solved, {book_stars.count(MAX_STARS)} at par: "
        f"★{sum(book_stars)}/{MAX_STARS * len(load_puzzles())}. Still open:"
    )
    return MenuRequest("The end of the book", lambda: options, f"{EPILOGUE}\n\n{summary}")


def format_chapter_position(puzzle: Puzzle) -> str:
    if is_daily(puzzle.key):
        return "Daily"
    keys = [other.key for other in load_chapters()[puzzle.chapter]]
    return f"{puzzle.chapter} {keys.index(puzzle.key) + 1}/{len(keys)}"


def format_puzzle_title(puzzle: Puzzle) -> str:
    if is_daily(puzzle.key):
        return puzzle.title
    return f"Puzzle {[*load_puzzles()].index(puzzle.key) + 1}: {puzzle.title}"


def count_streak_days(stars: StarsByKey, key: str) -> int:
    """Return the number of consecutive solved daily puzzles that ends at `key`."""
    day = date.fromisoformat(key)
    return next(
        day_count for day_count in count() if (day - timedelta(day_count)).isoformat() not in stars
    )


def format_share_text(
    puzzle: Puzzle, star_count: int, piece_count: int, attempt_count: int, stars: StarsByKey
) -> str:
    """Return a shareable one-line result that does not reveal the solution."""
    piece_count_text = format_quantity(piece_count, "step" if puzzle.kind == "teach" else "piece")
    text = (
        f"tuirl puzzle {puzzle.key} ({puzzle.kind}) {format_stars(star_count)} "
        f"{piece_count_text}, par {puzzle.par}"
    )
    streak_days = count_streak_days(stars, puzzle.key)
    text += f", on try {attempt_count}" + ", with a hint" * (not star_count)
    return text + f", {streak_days} days running" * (streak_days > 1)


def _build_menu_option(puzzle: Puzzle, stars: StarsByKey, current_key: str = "") -> MenuOption:
    return MenuOption(
        f"{format_stars(int(stars.get(puzzle.key, 0)))} "
        f"{puzzle.kind:<5}  {format_puzzle_title(puzzle):<30} {puzzle.chapter}",
        "",
        partial(create_open_request, puzzle.key),
        puzzle.key == current_key,
    )


def build_menu_options(store: PlayerStore, current_key: str) -> list[MenuOption]:
    stars = store.get_best_scores(STORE_SCOPE)
    return [
        _build_menu_option(puzzle, stars, current_key)
        for puzzle in (find_puzzle(get_daily_key()), *load_puzzles().values())
    ]
