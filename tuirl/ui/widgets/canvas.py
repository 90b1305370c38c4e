"""The widget that games are rendered on. It repaints only the lines that changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.color import Color
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

CellStyle = str | Style
"""A Textual style string, such as `bold $text-accent on $error 25%`, or a resolved `Style`."""
StyledLine = list[tuple[str, CellStyle]]
RIGHT_MOUSE_BUTTON = 3


class CellGrid:
    """A mutable grid of styled characters, for drawing by coordinates instead of line by line."""

    def __init__(self, width: int, height: int, glyph: str = " ", style: CellStyle = "") -> None:
        self.width, self.height = width, height
        self.rows: list[StyledLine] = [[(glyph, style)] * width for _ in range(height)]

    def write_text(self, x: int, y: int, text: str, style: CellStyle = "") -> None:
        """Write `text` at column `x` of row `y`, shifted or truncated to stay within the grid."""
        # A wide character covers two cells.
        cells = [(part, style) for glyph in text for part in (glyph, "")[: cell_len(glyph)]]
        if len(cells) > self.width:
            cells = cells[: self.width - (cells[self.width][0] == "")]
        x = max(0, min(x, self.width - len(cells)))
        if 0 <= y < self.height:
            self.rows[y][x : x + len(cells)] = cells

    def write_centered(
        self, y: int, text: str, style: CellStyle = "", center_x: int | None = None
    ) -> None:
        center_column = self.width // 2 if center_x is None else center_x
        self.write_text(center_column - cell_len(text) // 2, y, text, style)

    def to_lines(self) -> list[StyledLine]:
        return [
            [
                ("".join(map(itemgetter(0), run)), style)
                for style, run in groupby(row, itemgetter(1))
            ]
            for row in self.rows
        ]


class PointerEvent(NamedTuple):
    x: int
    y: int
    is_pressed: bool = False
    """Whether this event is a button press."""
    is_dragged: bool = False
    is_right_button: bool = False
    wheel_direction: str = ""
    """`up` or `down` for a scroll event, otherwise empty."""


class Canvas(Widget):
    @dataclass
    class PointerInput(Message):
        pointer: PointerEvent

    class Resized(Message):
        pass

    def __init__(self, render_callback: Callable[[Size], Sequence[StyledLine]]) -> None:
        super().__init__()
        self.render_callback = render_callback
        self._lines: Sequence[StyledLine] = []
        self._resolved_styles: dict[CellStyle, Style] = {}

    def redraw(self) -> None:
        if not self.size.area:
            return
        previous_lines, self._lines = self._lines, self.render_callback(self.size)
        for y, (previous_line, current_line) in enumerate(zip_longest(previous_lines, self._lines)):
            if previous_line != current_line:
                self.refresh(Region(0, y, self.size.width, 1))

    def on_resize(self) -> None:
        self.redraw()
        self.post_message(self.Resized())

    def resolve_color(self, name: str) -> Color:
        """Return the color that `name`, such as `$surface` or `$foreground 45%`, resolves to on
        this canvas.
        """
        return Color.from_rich_color(self._resolve_style(name).color)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._resolved_styles.clear()

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else []
        strip = Strip(
            [Segment(text, self._resolve_style(cell_style)) for text, cell_style in line if text]
        )
        return strip.adjust_cell_length(self.size.width, self._resolve_style(""))

    def _resolve_style(self, cell_style: CellStyle) -> Style:
        if (style := self._resolved_styles.get(cell_style)) is None:
            if isinstance(cell_style, str):
                style = (self.visual_style + self.app.stylesheet.parse_style(cell_style)).rich_style
            else:
                style = self._resolve_style("") + cell_style
            self._resolved_styles[cell_style] = style
        return style

    def on_mouse_down(self, mouse: events.MouseDown) -> None:
        self._post_pointer_event(
            PointerEvent(
                mouse.x,
                mouse.y,
                is_pressed=True,
                is_right_button=mouse.button == RIGHT_MOUSE_BUTTON,
            )
        )

    def on_mouse_move(self, mouse: events.MouseMove) -> None:
        held_button = mouse.button
        self._post_pointer_event(
            PointerEvent(
                mouse.x,
                mouse.y,
                is_dragged=bool(held_button),
                is_right_button=held_button == RIGHT_MOUSE_BUTTON,
            )
        )

    def on_mouse_scroll_up(self, mouse: events.MouseScrollUp) -> None:
        self._post_pointer_event(PointerEvent(mouse.x, mouse.y, wheel_direction="up"))

    def on_mouse_scroll_down(self, mouse: events.MouseScrollDown) -> None:
        self._post_pointer_event(PointerEvent(mouse.x, mouse.y, wheel_direction="down"))

    def _post_pointer_event(self, pointer: PointerEvent) -> None:
        self.post_message(self.PointerInput(pointer))
