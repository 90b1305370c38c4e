"""Load the bundled puzzles: an ordered collection, and one puzzle for each day."""

import tomllib
from datetime import date
from functools import cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from tuirl.errors import UsageError
from tuirl.games.maze.puzzles.puzzle import Puzzle

DATA_DIRECTORY = Path(__file__).with_name("data")
DAILY_PUZZLES_PATH = DATA_DIRECTORY / "dailies.jsonl"
"""One JSON line per day of the year, with the fields that override a template."""
TEMPLATES_PATH = DATA_DIRECTORY / "daily-patterns.toml"


@cache
def load_puzzles() -> dict[str, Puzzle]:
    """Return the bundled puzzles by key, in the order of the book."""
    paths = {path.stem[3:]: path for path in sorted(DATA_DIRECTORY.glob("[0-9][0-9]-*.toml"))}
    return {
        key: msgspec.convert(tomllib.loads(path.read_text("utf-8")) | {"key": key}, Puzzle)
        for key, path in paths.items()
    }


@cache
def load_chapters() -> dict[str, list[Puzzle]]:
    """Return the bundled puzzles by chapter title, in the order of the book."""
    chapters = groupby(load_puzzles().values(), attrgetter("chapter"))
    return {title: [*puzzles] for title, puzzles in chapters}


def load_daily_puzzle(day: date) -> Puzzle:
    lines = DAILY_PUZZLES_PATH.read_text("utf-8").splitlines()
    overrides = msgspec.json.decode(lines[day.toordinal() % len(lines)])
    return build_from_template(
        overrides | {"key": day.isoformat(), "title": f"Puzzle of {day.day} {day:%B}"}
    )


def build_from_template(overrides: dict[str, Any]) -> Puzzle:
    return msgspec.convert(_load_templates()[overrides["kind"]] | overrides, Puzzle)


@cache
def _load_templates() -> dict[str, Any]:
    return tomllib.loads(TEMPLATES_PATH.read_text("utf-8"))


def find_puzzle(key: str) -> Puzzle:
    """Return the bundled puzzle `key`, or the daily puzzle if `key` is a date such as
    2027-01-31.
    """
    try:
        return load_puzzles().get(key) or load_daily_puzzle(date.fromisoformat(key))
    except ValueError:
        raise UsageError(f"there is no puzzle {key!r}") from None
