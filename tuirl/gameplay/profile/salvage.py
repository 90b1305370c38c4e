"""Detect corruption in the player store, and recover the intact rows of an unreadable file."""

import math
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from tuirl.errors import TuirlError
from tuirl.gameplay.profile.schema import ROW_CONDITIONS, VERSION, migrate_schema

JOURNAL_SUFFIXES = ("-wal", "-journal")
MAX_ROWID = 2**63 - 1
MAX_SEARCH_DEPTH = 10
"""The number of bisections without a readable row after which a rowid range is skipped."""
READ_ERRORS = (sqlite3.DatabaseError, UnicodeDecodeError)
"""An SQLite error message that quotes corrupt bytes raises `UnicodeDecodeError`."""


class CorruptionError(sqlite3.DatabaseError):
    """The database opens, but its pages or rows are invalid."""


def connect_database(location: str | Path = ":memory:") -> sqlite3.Connection:
    """Return a connection to `location` that raises SQLITE_BUSY instead of waiting for a lock."""
    return sqlite3.connect(location, timeout=0, isolation_level=None, check_same_thread=False)


def read_version(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("pragma user_version").fetchone()[0]
    if version > VERSION:
        raise TuirlError(f"{path} is from a newer tuirl, so upgrade this one")
    return version


def validate_snapshot(snapshot: sqlite3.Connection) -> None:
    """Migrate the in-memory `snapshot`. Raises `CorruptionError` unless every row is valid."""
    try:
        if (result := snapshot.execute("pragma integrity_check(1)").fetchone()[0]) != "ok":
            raise CorruptionError(result.splitlines()[-1])
        migrate_schema(snapshot)
        for table, condition in ROW_CONDITIONS.items():
            if not all(row[0] for row in snapshot.execute(f"select {condition}, * from {table}")):
                raise CorruptionError(f"invalid row in table {table}")
    except READ_ERRORS as error:
        raise CorruptionError(str(error).partition(" with text ")[0]) from error


def copy_database_files(source: Path, target: Path) -> None:
    """Copy `source` with its journals, from which SQLite recovers the last committed state."""
    shutil.copyfile(source, target)
    for suffix in JOURNAL_SUFFIXES:
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{source}{suffix}", f"{target}{suffix}")


def salvage_database(path: Path) -> sqlite3.Connection:
    """Return an in-memory database of the valid rows in `path`, which is not locked or modified."""
    with tempfile.TemporaryDirectory(prefix="tuirl-") as directory:
        copy_database_files(path, copy_path := Path(directory, path.name))
        with closing(connect_database(copy_path)) as source:
            with suppress(*READ_ERRORS):
                # Without this, SQLite rejects a truncated file or a partly invalid schema.
                source.execute("pragma writable_schema = on")
                read_version(source, path)
            salvaged = connect_database()
            migrate_schema(salvaged)
            copy_rows(source, salvaged)
    migrate_schema(salvaged)
    return salvaged


def copy_rows(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """Insert each valid row of `source` whose primary key is not in `target`, in rowid order."""
    for table, condition in ROW_CONDITIONS.items():
        for _, is_valid, *row in sorted(_scan_rows(source, table, condition, 1, MAX_ROWID)):
            if is_valid:
                with suppress(UnicodeDecodeError):
                    values = [
                        value.decode() if isinstance(value, bytes) else value for value in row
                    ]
                    placeholders = ", ".join("?" * len(values))
                    target.execute(f"insert or ignore into {table} values ({placeholders})", values)


def _scan_rows(
    source: sqlite3.Connection, table: str, condition: str, low: int, high: int, depth: int = 0
) -> Iterator[Any]:
    """Yield the rows with rowids from `low` to `high`, bisecting around unreadable pages."""
    query = f"select rowid, {condition}, * from {table} where rowid between ? and ? order by 1"
    for order in ("asc", "desc"):
        with suppress(*READ_ERRORS):
            while low <= high:
                source.text_factory = bytes
                try:
                    row = source.execute(f"{query} {order} limit 1", (low, high)).fetchone()
                finally:
                    source.text_factory = str
                if row is None:
                    return
                if not low <= row[0] <= high:
                    raise CorruptionError(f"rowid {row[0]} is out of order")
                low, high = (row[0] + 1, high) if order == "asc" else (low, row[0] - 1)
                depth = 0
                yield row
    if low < high and depth < MAX_SEARCH_DEPTH:
        middle = math.isqrt(low * high)  # The geometric mean finds both small and large rowids.
        yield from _scan_rows(source, table, condition, low, middle, depth + 1)
        yield from _scan_rows(source, table, condition, middle + 1, high, depth + 1)
