"""The help dialog, which `?` opens."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Markdown, Static

from tuirl.ui.widgets.text import KeyHint, join_lines


class HelpDialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,question_mark,q,enter", "dismiss")]

    def __init__(self, markdown: str, key_hints: list[KeyHint]) -> None:
        super().__init__()
        self.markdown = markdown
        self.hints = key_hints

    def compose(self) -> ComposeResult:
        rows = [
            Content.assemble((f"{hint.display:>7}", "bold $text-accent"), f"  {hint.description}")
            for hint in self.hints
        ]
        with VerticalScroll(classes="dialog wide") as frame:
            frame.border_title, frame.border_subtitle = "Help", "↑↓ scroll · esc close"
            yield Markdown(self.markdown, open_links=False)
            yield Static(join_lines(*rows))
