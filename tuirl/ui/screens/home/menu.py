"""Lays out the home screen's menu, with as much detail as fits."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from rich.cells import cell_len
from textual.content import Content
from textual.geometry import Size

LOGO = ("╺┳╸╻ ╻╻┏━┓╻  ", " ┃ ┃ ┃┃┣┳┛┃  ", " ╹ ┗━┛╹╹┗╸┗━╸")
TITLE_WIDTH = 15
SEPARATOR = " · "


class MenuRow(NamedTuple):
    title: str
    summary: str
    action_labels: Sequence[str] | None = None
    """None for a row that opens a screen."""
    common_action_count: int = 0
    """The number of actions that other rows repeat, which `Density.min_action_count` ignores."""


class Selection(NamedTuple):
    row: int
    column: int = 0


class MenuLine(NamedTuple):
    content: Content = Content()
    click_targets: Sequence[tuple[range, Selection]] = ()
    """Column ranges, each with the item that a click there selects."""


class Density(NamedTuple):
    has_logo: bool
    has_summary_lines: bool
    """Whether each summary has its own line, instead of following the title."""
    has_gaps: bool
    min_action_count: float = 0
    """An unselected row shows its actions only if it has at least this many."""


DENSITIES = [
    Density(has_logo=True, has_summary_lines=True, has_gaps=True),
    Density(has_logo=False, has_summary_lines=True, has_gaps=True),
    Density(has_logo=False, has_summary_lines=False, has_gaps=True),
    Density(has_logo=False, has_summary_lines=False, has_gaps=False),
    Density(has_logo=False, has_summary_lines=False, has_gaps=False, min_action_count=2),
    Density(has_logo=False, has_summary_lines=False, has_gaps=False, min_action_count=math.inf),
]
"""In order of decreasing height."""


def lay_out_menu(rows: Sequence[MenuRow], selection: Selection, size: Size) -> list[MenuLine]:
    """Return the lines of the tallest layout that fits `size`, or the page with `selection`."""
    for density in DENSITIES:
        logo = [MenuLine(Content.styled(f"  {line}", "bold $text-accent")) for line in LOGO]
        lines, selection_end = logo * density.has_logo, 0
        for index, row in enumerate(rows):
            is_screen_group = row.action_labels is None is rows[index - 1].action_labels
            lines += [MenuLine()] * bool(density.has_gaps and lines and not is_screen_group)
            lines += _render_row(row, index, selection, density, size.width)
            selection_end = len(lines) if index == selection.row else selection_end
        if len(lines) <= size.height:
            break
    return lines[max(0, selection_end - size.height) :][: size.height]


def _render_row(
    row: MenuRow, index: int, selection: Selection, density: Density, width: int
) -> list[MenuLine]:
    is_selected, targets = index == selection.row, [(range(width), Selection(index))]
    title = Content.styled(
        f"{'▶' if is_selected else ' '} {row.title:<{TITLE_WIDTH}}",
        "bold $text-accent" if is_selected else "bold",
    )
    if density.has_summary_lines:
        lines = [title, Content(f"  {_fit_summary(row.summary, width - 2)}")]
    else:
        lines = [title + _fit_summary(row.summary, width - title.cell_length)]
    menu_lines = [MenuLine(line, targets) for line in lines]
    if row.action_labels is not None and (
        is_selected or len(row.action_labels) - row.common_action_count >= density.min_action_count
    ):
        selected_column = selection.column if is_selected else None
        menu_lines += _render_actions(row.action_labels, index, selected_column, width)
    return menu_lines


def _fit_summary(summary: str, width: int) -> str:
    """Return the longest sequence of consecutive parts of `summary` that fits in `width`."""
    parts = summary.split(SEPARATOR)
    ranges = combinations(range(len(parts) + 1), 2)
    candidates = (SEPARATOR.join(parts[start:stop]) for start, stop in ranges)
    return max((text for text in candidates if cell_len(text) <= width), key=len, default="")


def _render_actions(
    labels: Sequence[str], row_index: int, selected_column: int | None, width: int
) -> list[MenuLine]:
    """Return all of `labels`, wrapped to `width`. Without labels, the result is one empty line."""
    lines: list[MenuLine] = []
    content = Content(" ")
    targets: list[tuple[range, Selection]] = []
    for column, label in enumerate(labels):
        if targets and content.cell_length + cell_len(f"· {label} ") > width:
            lines.append(MenuLine(content, targets))
            content, targets = Content(" "), []
        content += Content.styled("·" * bool(targets), "$text-muted")
        start = content.cell_length
        style = "bold reverse $text-accent" if column == selected_column else "$text-muted"
        content += Content.styled(f" {label} ", style)
        targets.append((range(start, content.cell_length), Selection(row_index, column)))
    return [*lines, MenuLine(content, targets)]
