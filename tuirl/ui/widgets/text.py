"""Small widgets and text helpers that all screens share."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

Renderable = Content | str
"""Styled or plain text. A `str` is never parsed as markup, so it can contain names and paths."""

DIRECTION_KEYS = {
    "up": ("up", "w", "k"),
    "right": ("right", "d", "l"),
    "down": ("down", "s", "j"),
    "left": ("left", "a", "h"),
}
"""The key names for each direction."""


def to_content(text: Renderable) -> Content:
    return Content(text) if isinstance(text, str) else text


def join_lines(*parts: Renderable) -> Content:
    return Content("\n").join(to_content(part) for part in parts)


def measure_wrapped_height(content: Content, width: int) -> int:
    """Return the line count of `content` when wrapped to `width`."""
    return content.get_height({}, max(1, width))


def fit_paragraphs(paragraphs: Iterable[Renderable], size: Size) -> Content:
    """Join the non-empty `paragraphs`, with blank lines between them if those fit in `size`."""
    contents = [content for content in map(to_content, paragraphs) if content]
    spaced_text = Content("\n\n").join(contents)
    is_fitting = measure_wrapped_height(spaced_text, size.width) <= size.height
    return spaced_text if is_fitting else join_lines(*contents)


def justify_line(left: Renderable, right: Renderable, width: int) -> Content:
    """Return a line of `width` cells with `left` and `right` at its ends.

    `left` is truncated to fit.
    """
    right_content = to_content(right)
    left_width = max(0, width - right_content.cell_length - 1)
    return to_content(left).truncate(left_width, ellipsis=True, pad=True) + " " + right_content


class Panel(Widget):
    """Displays the result of `render_callback(size)`.

    `refresh()` renders it again without a layout pass.
    """

    def __init__(
        self, render_callback: Callable[[Size], Renderable], *, id: str | None = None
    ) -> None:
        super().__init__(id=id)
        self.render_callback = render_callback
        self._displayed_content = Content()

    def render(self) -> Content:
        self._displayed_content = to_content(self.render_callback(self.content_size))
        return self._displayed_content

    def refresh_if_changed(self) -> None:
        """Repaint only if the content differs, because building it costs far less than
        painting it.
        """
        if self.display and not to_content(self.render_callback(self.content_size)).is_same(
            self._displayed_content
        ):
            self.refresh()


class KeyHint(NamedTuple):
    name: str
    display: str
    description: str

    @staticmethod
    def format_key_name(name: str) -> str:
        return {"enter": "⏎", "escape": "esc"}.get(name, name)


class KeyBar(Widget):
    """Displays as many clickable hints for the enabled keys as fit in one line."""

    def __init__(self, get_key_hints: Callable[[], list[KeyHint]]) -> None:
        super().__init__()
        self.get_key_hints = get_key_hints
        self._click_targets: list[tuple[range, str]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        hints = self.get_key_hints()
        while sum(len(hint.display + hint.description) + 3 for hint in hints) > self.size.width + 1:
            # The last two hints, help and back, are removed last.
            del hints[-3 if len(hints) > 2 else 0]
        row, self._click_targets = Content(), []
        for name, display, description in hints:
            start = row.cell_length
            row += Content.assemble(" ", (display, "bold $text-accent"), f" {description} ")
            self._click_targets.append((range(start, row.cell_length), name))
        return row

    def on_click(self, click: events.Click) -> None:
        for columns, name in self._click_targets:
            if click.x in columns:
                self.app.simulate_key(name)
