"""Renders a comparison's results table and policies."""

from collections.abc import Mapping
from itertools import zip_longest

from rich.cells import cell_len
from rich.text import Text
from textual.content import Content
from textual.widgets import DataTable

from tuirl.experiments.summary import Table
from tuirl.plotting.plot import SERIES_LETTERS
from tuirl.ui.widgets.chart import CURVE_COLORS
from tuirl.ui.widgets.text import join_lines


class ResultsTable(DataTable[Text], can_focus=False):
    displayed_table: Table | None = None

    def set_table(self, table: Table | None) -> None:
        if table == self.displayed_table:
            return
        self.displayed_table, previous_scroll_y = table, self.scroll_y
        self.clear(columns=True)
        headers, rows = table or ((), [])
        # Automatic column widths are applied one frame late, and that frame can remain on screen.
        for column in zip(headers, *rows, strict=True):
            self.add_column(Text(column[0]), width=max(map(cell_len, column)))
        for color, (letter, label, *other_cells) in zip(CURVE_COLORS, rows, strict=False):
            label_cells = (Text(text, f"bold {color}") for text in (letter, label))
            self.add_row(*label_cells, *map(Text, other_cells))
        self.scroll_y = previous_scroll_y


def render_routes(routes_by_label: Mapping[str, list[str]], width: int) -> Content:
    """Render each curve's label above its policy maps, with as many maps per row as fit in
    `width`.
    """
    blocks = []
    for letter, color, (label, route_lines) in zip(
        SERIES_LETTERS, CURVE_COLORS, routes_by_label.items(), strict=False
    ):
        heading = Content.styled(f"{letter} {label}", f"bold {color}")
        for part in "\n".join(route_lines).replace("; ", "\n").split("\n\n"):
            dim_style = "$foreground 30%"
            maps = [
                Content(line).highlight_regex("[█·]+", style=dim_style) for line in part.split("\n")
            ]
            blocks.append([heading, *maps] if len(routes_by_label) > 1 else maps)
    block_width = 2 + max((line.cell_length for block in blocks for line in block), default=0)
    blocks_per_row, rows = max(1, (width + 2) // block_width), []
    for start_index in range(0, len(blocks), blocks_per_row):
        for parts in zip_longest(
            *blocks[start_index : start_index + blocks_per_row], fillvalue=Content("")
        ):
            rows.append(Content("").join(part.truncate(block_width, pad=True) for part in parts))
        rows.append(Content(""))
    return join_lines(*rows)
