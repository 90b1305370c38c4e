"""File tests that distinguish a missing path from one that cannot be read.

`Path.exists`, `Path.is_file`, `Path.is_dir` and `Path.glob` report every `OSError` as absence. Use
these functions for the user's files: they raise `TuirlError` unless the path is really missing.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tuirl.errors import TuirlError

MISSING_PATH_ERRNOS = frozenset({errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL})
"""Errors that prove that no file has the name. Windows gives EINVAL for a forbidden character."""


@contextmanager
def wrap_os_errors(operation: str) -> Iterator[None]:
    """Convert an `OSError` to a one-line `TuirlError` that begins "cannot `operation`"."""
    try:
        yield
    except OSError as error:
        raise TuirlError(f"cannot {operation}: {error.strerror or error}") from error


def path_exists(path: str | Path) -> bool:
    """Return whether `path` exists, or raise `TuirlError` if that cannot be determined."""
    return _read_mode(path) is not None


def is_regular_file(path: str | Path) -> bool:
    return stat.S_ISREG(_read_mode(path) or 0)


def is_directory(path: str | Path) -> bool:
    return stat.S_ISDIR(_read_mode(path) or 0)


def list_directory(directory: Path, suffix: str = "") -> list[Path]:
    """Return the sorted entries whose names end in `suffix`; none if `directory` is missing."""
    with wrap_os_errors(f"read {directory}"):
        try:
            directory.stat()
        except FileNotFoundError, NotADirectoryError:
            return []
        # The "." component makes the call fail without search permission too.
        names = os.listdir(f"{directory}/.")  # noqa: PTH208
    return [directory / name for name in sorted(names) if name.endswith(suffix)]


def _read_mode(path: str | Path) -> int | None:
    """Return `st_mode`, following symbolic links, or None if `path` is missing."""
    with wrap_os_errors(f"read {path}"):
        try:
            return Path(path).stat().st_mode if path else None
        except ValueError:  # The name contains a null character or cannot be encoded.
            return None
        except OSError as error:
            if error.errno in MISSING_PATH_ERRNOS:
                return None
            raise
