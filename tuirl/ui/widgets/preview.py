"""The canvas that draws a `Preview` with its game's renderer."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from textual.geometry import Size

from tuirl import registry
from tuirl.ui.filters import is_16_color_terminal
from tuirl.ui.widgets.canvas import Canvas, CellGrid, StyledLine
lazy from tuirl.gameplay.preview import Preview

type PreviewRenderer = Callable[[Any, Size, bool], Sequence[StyledLine]]
"""Draws a model at a size. The last argument is true if the terminal has at most 16 colors."""


def render_text_preview(lines: list[str], size: Size, _is_plain: bool) -> list[StyledLine]:
    """Draw `lines` as one centered block."""
    cells = CellGrid(*size)
    left = max(0, size.width - max(map(len, lines), default=0)) // 2
    for y, line in enumerate(lines, max(0, size.height - len(lines)) // 2):
        cells.write_text(left, y, line[: size.width - left], "$text-primary")
    return cells.to_lines()


class PreviewCanvas(Canvas):
    def __init__(self) -> None:
        super().__init__(self._render_preview)
        self._renderer: PreviewRenderer = render_text_preview
        self._model: Any = []

    async def show_preview(self, preview: Preview) -> None:
        renderer = await asyncio.to_thread(registry.import_object, preview.renderer)
        self._renderer, self._model = renderer, preview.model
        if self.is_attached:
            self.redraw()

    def _render_preview(self, size: Size) -> Sequence[StyledLine]:
        return self._renderer(
            self._model, size, self.app.no_color or is_16_color_terminal(self.app)
        )
