"""A row-and-column layout of MDP states, shared by text output, screens and plots."""

from collections.abc import Sequence
from typing import NamedTuple

from tuirl.array_types import Ints

ARROWS = {"up": "↑", "right": "→", "down": "↓", "left": "←"}
WALL = "W"


class Grid(NamedTuple):
    states: Ints
    """State indices by [row, column]; -1 for a cell without a state."""
    title: str = ""
    row_labels: tuple[str, ...] = ()
    """One label per row, or empty."""
    column_labels: tuple[str, ...] = ()
    axis_labels: tuple[str, str] = ("", "")
    """The labels of the column axis and the row axis."""
    markers: tuple[str, ...] = ()
    """One character per cell, by row: W for a wall, a space for no marker; others are displayed."""

    def format_table(self, state_texts: Sequence[str]) -> list[str]:
        """Return table lines showing `state_texts[state]` in each cell, or its marker if that is
        empty.
        """
        markers = self.markers or [" " * self.states.shape[1]] * len(self.states)
        table = [
            [
                (state_texts[state] if state >= 0 else "") or marker.replace(WALL, "█")
                for state, marker in zip(states, row, strict=True)
            ]
            for states, row in zip(self.states.tolist(), markers, strict=True)
        ]
        labels = [*self.row_labels] or [""] * len(table)
        if self.column_labels:
            table, labels = [[*self.column_labels], *table], ["", *labels]
        width = max(len(cell) for row in table for cell in row)
        margin = max(map(len, labels)) + 2 * bool(self.row_labels)
        lines = [
            (label.ljust(margin) + " ".join(cell.rjust(width) for cell in row)).rstrip()
            for label, row in zip(labels, table, strict=True)
        ]
        x_label, y_label = self.axis_labels
        heading = "; ".join(
            filter(None, (self.title, y_label and f"{y_label} down, {x_label} across"))
        )
        return [heading, *lines] if heading else lines


def format_grids(grids: Sequence[Grid], state_texts: Sequence[str]) -> list[str]:
    """Return the tables of `grids`, filled with `state_texts` and separated by blank lines."""
    return [line for grid in grids for line in ("", *grid.format_table(state_texts))][1:]
