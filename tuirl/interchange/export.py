"""Export an agent: its save file, or its table or history as CSV, JSON or `.npy`."""

import csv
import io
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from tuirl.agents.agent import Agent
from tuirl.agents.history import CurvePoint
from tuirl.array_types import Floats
from tuirl.errors import UsageError, create_unknown_name_error
from tuirl.fileio.atomic_write import write_atomically
from tuirl.fileio.filesystem import is_directory

FORMATS = (".npz", ".csv", ".json", ".npy")


def validate_export_path(path: Path, formats: Sequence[str], *, force: bool | None = None) -> None:
    """Raise UsageError if `path` has a suffix outside `formats`, has no directory or exists.

    `force` allows overwriting. It is None if the caller has no such option.
    """
    if path.suffix.lower() not in formats:
        raise create_unknown_name_error("export format", path.suffix or path.name, formats)
    if not is_directory(path.parent):
        raise UsageError(f"there is no directory {path.parent}")
    if is_directory(path):
        raise UsageError(f"{path} is a directory; name a file")
    if os.path.lexists(path) and not force:
        force_hint = "" if force is None else ", or give --force"
        raise UsageError(f"{path} exists already; choose another file{force_hint}")


def export_agent(
    agent: Agent, path: Path, part: str = "table", *, force: bool | None = None
) -> None:
    """Write `agent` in the format of `path`'s suffix. JSON has both parts; CSV has only `part`."""
    validate_export_path(path, FORMATS, force=force)
    if (suffix := path.suffix.lower()) == ".npz":
        agent.save(path)
        return
    if suffix == ".npy":
        values = _get_masked_q_table(agent, part)
        with write_atomically(path) as file:
            np.save(file, values)
        return
    table = agent.learner.export_table() if part == "table" or suffix == ".json" else {}
    parts: dict[str, tuple[Sequence[str], Iterable[Sequence[object]]]] = {
        "table": (list(table), zip(*table.values(), strict=True)),
        "history": (CurvePoint._fields, agent.history),
    }
    if suffix == ".csv":
        text = format_csv(*parts[part])
    else:
        metadata = {
            "world": agent.world.name,
            "learner": agent.entry.name,
            "settings": agent.settings,
        }
        records = {
            name: [dict(zip(columns, row, strict=True)) for row in rows]
            for name, (columns, rows) in parts.items()
        }
        text = json.dumps(metadata | records, ensure_ascii=False)
    with write_atomically(path) as file:
        file.write(text.encode())


def _get_masked_q_table(agent: Agent, part: str) -> Floats:
    """Return the Q table with -inf for illegal actions, so that its argmax is the greedy policy."""
    if part != "table":
        raise UsageError("a .npy file holds a Q table; export the history as .csv")
    if (q := agent.learner.export_q_table()) is None:
        raise UsageError(
            f"{agent.entry.name} keeps no value for each state and action here; export it as .csv"
        )
    return q


def format_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(columns)
    writer.writerows([_escape_formula(cell) for cell in row] for row in rows)
    return buffer.getvalue()


def _escape_formula(cell: object) -> object:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
