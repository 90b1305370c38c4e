"""Benchmark result rows and their Markdown output."""

from collections.abc import Iterable
from typing import NamedTuple


class ResultRow(NamedTuple):
    description: str
    measured: str


def print_table(rows: Iterable[ResultRow]) -> None:
    """Print `rows` as a Markdown table, flushing each row as soon as it is measured."""
    print("| what | measured |\n|---|---|")
    for row in rows:
        print(f"| {row.description} | {row.measured} |", flush=True)
