"""HTML tables and images for Jupyter. Images require matplotlib; tables do not."""

import base64
from collections.abc import Callable, Iterable, Sequence
from html import escape

lazy from matplotlib.figure import Figure

from tuirl.errors import UsageError
from tuirl.plotting import require_matplotlib
from tuirl.plotting.figure import render_figure


def render_table_html(
    headers: Sequence[str], rows: Iterable[Sequence[str]], caption: str = ""
) -> str:
    def render_row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    head = f"<thead>{render_row('th', headers)}</thead>" if headers else ""
    body = "".join(render_row("td", row) for row in rows)
    return f"<p><b>{escape(caption)}</b></p>" * bool(caption) + f"<table>{head}{body}</table>"


def render_figure_html(figure_factory: Callable[[], Figure]) -> str:
    try:
        require_matplotlib()
    except UsageError as error:
        return f"<p>{escape(str(error))}</p>"
    plot_figure = figure_factory()
    data = base64.b64encode(render_figure(plot_figure, ".png", dpi=144)).decode()
    width, alt_text = round(96 * plot_figure.get_figwidth()), escape(plot_figure.get_suptitle())
    return f'<img src="data:image/png;base64,{data}" width="{width}" alt="{alt_text}">'
