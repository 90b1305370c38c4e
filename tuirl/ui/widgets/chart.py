"""Renders a plot as colored text."""

from itertools import groupby

from textual.content import Content
from textual.geometry import Size

from tuirl.plotting import terminal
from tuirl.plotting.plot import Plot
from tuirl.ui.widgets.text import join_lines

CURVE_COLORS = (
    *("#4fd0ff", "#ff9e4a", "#5fc97a", "#e870c8", "#6f9dff", "#d4bf3f"),
    *("#f2666b", "#a98cff", "#b5895a", "#9aa5b1", "#8fae2a", "#d98f9f"),
)
"""One color for each curve letter.

They are fixed, because a theme has too few distinguishable colors.
"""


def render_curves(plot: Plot, size: Size, *, can_tint: bool) -> Content:
    """Render `plot` at `size`.

    Bands are background tints if `can_tint` is true, and dots otherwise.
    """
    rows = []
    for cells in terminal.render_cells(plot, size.width, size.height):
        parts = []
        for (curve, band), run in groupby(cells, lambda cell: (cell.curve_index, cell.band_index)):
            text = "".join(cell.glyph for cell in run)
            style = "$text-muted" if curve == terminal.NO_SERIES else f"bold {CURVE_COLORS[curve]}"
            if can_tint and band != terminal.NO_SERIES:
                text, style = (
                    text.replace(terminal.BAND_GLYPH, " "),
                    f"{style} on {CURVE_COLORS[band]} 16%",
                )
            parts.append((text, style))
        rows.append(Content.assemble(*parts))
    return join_lines(*rows)
