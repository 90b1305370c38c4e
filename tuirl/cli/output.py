"""Terminal output that ignores write errors, so that a closed pipe does not abort training."""

import io
import json
import os
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import TextIO

import click
lazy from rich.cells import cell_len, set_cell_size

from tuirl.formatting import sanitize_text


def configure_stream_encodings() -> None:
    """Use UTF-8 for redirected stdout and stderr, because legacy code pages lack the chart
    glyphs.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


def write_text(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        # Redirect to the null device, because Python's flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_diagnostic(line: str) -> None:
    """Print `line` to stderr."""
    write_text(sys.stderr, f"{sanitize_text(line)}\n")


def print_result(fields: Mapping[str, object], lines: Iterable[str]) -> None:
    """Print `fields` as one JSON object if `--json` is set, and `lines` otherwise."""
    if stdout := click.get_current_context().meta.get("json_stream"):
        write_text(stdout, json.dumps(fields, default=lambda number: number.item()) + "\n")
    else:
        write_text(sys.stdout, "".join(f"{sanitize_text(line).rstrip()}\n" for line in lines))


def format_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Return the lines of a plain table. Cells are never truncated, so that names can be copied."""
    table = [[*map(sanitize_text, row)] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip_longest(*table, fillvalue="")]
    return ["  ".join(map(set_cell_size, row, widths, strict=False)).rstrip() for row in table]


def get_output_width() -> int:
    """Return the number of terminal columns available for charts."""
    return min(100, shutil.get_terminal_size().columns - 1)
