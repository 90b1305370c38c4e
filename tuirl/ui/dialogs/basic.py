"""Modal dialogs. Each is dismissed with a typed result, or with None if it is cancelled."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from tuirl.errors import TuirlError
from tuirl.ui.widgets.text import DIRECTION_KEYS, Renderable, join_lines, to_content


def parse_path_input(text: str) -> Path:
    """Return the absolute path for `text`, without the quotes that file managers add to a pasted
    path.
    """
    return Path(os.path.expanduser(text.strip().strip("'\""))).absolute()  # noqa: PTH111 - never raises


class MenuItem[T](NamedTuple):
    label: Renderable
    detail: Renderable
    value: T


class MenuOptionList(OptionList):
    """An option list that uses the games' up and down keys."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(",".join(DIRECTION_KEYS[direction]), f"cursor_{direction}", show=False)
        for direction in ("up", "down")
    ]


class Dialog[T](ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "cancel")]

    def dismiss_if_active(self, result: T | None) -> None:
        if self.is_active:  # Key auto-repeat can call this twice.
            self.dismiss(result)

    def action_cancel(self) -> None:
        self.dismiss_if_active(None)

    def create_frame(self, title: str, key_hints: str) -> Vertical:
        frame = Vertical(classes="dialog")
        frame.border_title, frame.border_subtitle = Content(title), f"{key_hints} · esc cancel"
        return frame


class MenuDialog[T](Dialog[T]):
    def __init__(
        self,
        title: str,
        items: Sequence[MenuItem[T]],
        intro: Renderable = "",
        highlighted_index: int = 0,
    ) -> None:
        super().__init__()
        self.dialog_title, self.items, self.intro, self.highlighted_index = (
            title,
            items,
            intro,
            highlighted_index,
        )

    def compose(self) -> ComposeResult:
        option_list = MenuOptionList(*(self._render_item(item) for item in self.items))
        option_list.highlighted = self.highlighted_index
        with self.create_frame(self.dialog_title, "↑↓ choose · ⏎ ok"):
            if self.intro:
                yield Static(to_content(self.intro), classes="intro")
            yield option_list

    def _render_item(self, item: MenuItem[T]) -> Content:
        label = to_content(item.label).stylize_before("bold")
        return join_lines(label, Content("  ") + item.detail) if item.detail else label

    def on_unmount(self) -> None:
        # Item values can reference a controller, and a screen is cyclic garbage.
        self.items = ()

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        self.dismiss_if_active(self.items[selected.option_index].value)


class InputDialog[T](Dialog[T]):
    """Prompts for one line of text.

    `parse` returns the result, or raises a TuirlError to display.
    """

    def __init__(
        self, title: str, intro: str, default: str, parse: Callable[[str], T | None]
    ) -> None:
        super().__init__()
        self.dialog_title, self.intro, self.default, self.parse = title, intro, default, parse

    def compose(self) -> ComposeResult:
        with self.create_frame(self.dialog_title, "⏎ ok"):
            yield Static(Content(self.intro), classes="intro")
            yield Input(self.default, compact=True)
            yield Static(classes="validation-message")

    def on_unmount(self) -> None:
        del self.parse  # It can reference a controller, and a screen is cyclic garbage.

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        try:
            self.dismiss_if_active(self.parse(submitted.value))
        except TuirlError as error:
            self.query_one(".validation-message", Static).update(Content(str(error)))
