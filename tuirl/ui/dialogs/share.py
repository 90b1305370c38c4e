"""The dialog that shows a copied line, for terminals that block clipboard writes."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tuirl.ui.dialogs.basic import Dialog

INSTRUCTIONS = (
    "If your terminal blocks the clipboard, select the line with Shift and the mouse. "
    "It is also printed when you quit. Run it, or paste it into tuirl."
)


class ShareDialog(Dialog[None]):
    """Spans the terminal without side borders, so that a selection contains only the line."""

    BINDINGS: ClassVar[list[BindingType]] = [("enter,q", "cancel")]

    def __init__(self, line: str) -> None:
        super().__init__()
        self.line = line

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog full-width") as frame:
            frame.border_title, frame.border_subtitle = "Copied", "esc close"
            yield Static(Content.styled(self.line, "bold"), classes="intro")
            yield Static(Content.styled(INSTRUCTIONS, "$text-muted"))
