"""Migrations of the save files and maze files that earlier releases wrote."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path

lazy import numpy as np

from tuirl.errors import TuirlError
from tuirl.fileio.atomic_write import write_atomically
from tuirl.fileio.filesystem import (
    is_directory,
    is_regular_file,
    list_directory,
    path_exists,
    wrap_os_errors,
)
from tuirl.fileio.paths import get_saves_directory
lazy from tuirl.agents.serialization.header import SaveHeader
lazy from tuirl.array_types import Array
lazy from tuirl.environments.maze.maze import Maze
lazy from tuirl.environments.maze.parser.reader import read_maze
lazy from tuirl.fileio.npz import validate_array_layout

REQUIRED_ARRAYS = ("clock", "q", "value", "weights")
"""Arrays that a format 1 save must contain if its learner has them."""
MIN_FORMAT_BY_ARRAY = {"policy_weights": 3, "policy_errors": 3}
"""The format version that introduced each array, if above 2. Older saves keep its initial value."""

MAZE_DIRECTORY_NAME = "mazes"
JOURNAL_FILE_NAME = ".mazes-to-migrate"
"""An empty journal marks the directory as migrated."""
LEGACY_OPTION_PATTERN = re.compile(
    r"\s*(slip|step|obstacle|goal|pit|cliff|wind|discount)\s*[:=].*", re.I
)
MAX_FILE_BYTES = 2_000_000


def migrate_header(header: SaveHeader, header_json: bytes, format_version: int) -> None:
    """Set the fields of `header`, decoded from `header_json`, that `format_version` lacks."""
    # The header contains the save time, so its hash differs between a copy and its source.
    header.id = header.id or hashlib.sha256(header_json).hexdigest()[:32]
    if format_version == 1 and (run := header.run) and abs(header.saved_at - run.updated_at) < 1:
        # The header describes the end of the run only if that run wrote this save.
        run.last_step, run.after = header.steps, header.evaluation


def restore_format_1_arrays(
    learner_name: str, arrays: dict[str, Array], saved_arrays: dict[str, Array]
) -> None:
    """Fill a learner's `arrays` from the format 1 `saved_arrays`, or raise ValueError.

    Arrays that the save lacks keep their initial values, and obsolete ones are ignored.
    """
    try:
        saved_arrays = saved_arrays | _convert_format_1_arrays(learner_name, saved_arrays)
    except (LookupError, TypeError) as error:
        raise ValueError(f"the arrays do not match learner {learner_name}: {error}") from error
    for name, array in arrays.items():
        if (saved := saved_arrays.get(name)) is not None:
            validate_array_layout(name, saved.shape, saved.dtype, array.shape, array.dtype)
            array[...] = saved
        elif name in REQUIRED_ARRAYS:
            raise ValueError(f"missing: {name}")


def _convert_format_1_arrays(learner_name: str, saved_arrays: dict[str, Array]) -> dict[str, Array]:
    """Return the arrays whose name or encoding has changed since format 1."""
    if learner_name == "explorer":  # A `successor` of -1 encoded termination.
        has_no_next_state = saved_arrays["successor"] == -1
        return {
            "ends": has_no_next_state & (saved_arrays["times"] > 0),
            "successor": np.where(has_no_next_state, 0, saved_arrays["successor"]),
        }
    # The tabular board learners renamed this array; the n-tuple learner kept the name.
    return {"non_greedy": saved_arrays["careless"]} if "careless" in saved_arrays else {}


def create_save_directory(save_directory: Path) -> None:
    """Create `save_directory` if it is missing, marked as migrated so that its mazes are never
    converted as an earlier release's.
    """
    with wrap_os_errors(f"write to {save_directory}"):
        if not path_exists(save_directory):
            save_directory.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):
                (save_directory / JOURNAL_FILE_NAME).touch()


def read_migrated_maze(path: Path) -> Maze:
    """Read the maze file at `path`, migrating it first if it is in the saves directory."""
    save_directory = get_saves_directory()
    if path.resolve().parent == (save_directory / MAZE_DIRECTORY_NAME).resolve():
        migrate_mazes(save_directory)
    return read_maze(path)


def migrate_mazes(save_directory: Path) -> None:
    """Migrate the mazes in `save_directory`, without creating any directory.

    In tuirl 0.1, # was always mud, X was always a pit, and spaces were ignored. The changes are
    written to a journal, keyed by file hash, before they are applied. A second run therefore
    completes an interrupted one, and skips any file that was written in between.
    """
    journal_path, changes = save_directory / JOURNAL_FILE_NAME, None
    try:
        if path_exists(journal_path):
            changes = json.loads(journal_path.read_bytes() or b"{}")
        elif is_directory(save_directory):
            changes = _plan_changes(save_directory / MAZE_DIRECTORY_NAME)
            _write_text(journal_path, json.dumps(changes) if changes else "")
        if changes:
            for path in _list_files(save_directory / MAZE_DIRECTORY_NAME):
                if text := changes.get(_compute_fingerprint(path)):
                    _write_text(path.resolve(), text)
            _write_text(journal_path, "")
    except (OSError, ValueError, TuirlError) as error:
        if changes:  # A read-only directory is not an error if nothing needs migrating.
            reason = getattr(error, "strerror", error)
            raise TuirlError(
                f"cannot upgrade {save_directory / MAZE_DIRECTORY_NAME}: {reason}"
            ) from None


def _list_files(directory: Path) -> list[Path]:
    """List the files recursively. An unreadable directory raises, so it is migrated later."""
    files = []
    for path in list_directory(directory):
        if is_directory(path) and not path.is_symlink():
            files += _list_files(path)
        elif is_regular_file(path) and path.stat().st_size <= MAX_FILE_BYTES:
            files.append(path)
    return files


def _compute_fingerprint(path: Path) -> str:
    with suppress(OSError):
        return f"{hashlib.sha256(path.read_bytes()).hexdigest()} {path.name}"
    return ""


def _plan_changes(directory: Path) -> dict[str, str]:
    changes = {}
    for path in _list_files(directory):
        with suppress(OSError, UnicodeDecodeError):
            if text := _convert_legacy_text(path.read_text("utf-8-sig")):
                changes[_compute_fingerprint(path)] = text
    return changes


def _convert_legacy_text(text: str) -> str | None:
    """Return `text` in the current syntax, or None if it is not a 0.1 maze or needs no change."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    options = [line for line in lines if LEGACY_OPTION_PATTERN.fullmatch(line)]
    rows = [
        "".join(line.split()).upper() for line in lines if not LEGACY_OPTION_PATTERN.fullmatch(line)
    ]
    cells = "".join(rows)
    if set(cells) - set("SG.#WXC") or len({*map(len, rows)}) != 1 or not {"S", "G"} <= set(cells):
        return None
    if "X" in cells and not any(line.lower().startswith("pit") for line in options):
        options.append("pit: -1")
    elif "#" not in cells and "." in cells:
        return None
    return "\n".join([*options, *(row.replace("#", "M") for row in rows)]) + "\n"


def _write_text(path: Path, text: str) -> None:
    with write_atomically(path) as file:
        file.write(text.encode())
