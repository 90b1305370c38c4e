"""Parses a bracketed paste as one event, whatever escape sequences its text contains."""

import re
from collections.abc import Iterator

from textual import events
from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.message import Message

CONTROL_SEQUENCE = re.compile(
    r"""
      \x1b \[ [0-?]* [ -/]* [@-~]               # CSI, such as a colour code
    | \x1b \] [^\x07\x1b]* (?: \x07 | \x1b\\ )  # OSC, such as a hyperlink
    | \x1b [ -/]* [0-~]                         # any other escape sequence
    | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]     # control characters, except tab, LF and CR
    """,
    re.VERBOSE,
)


class PasteParser(XTermParser):
    """`XTermParser` emits an unknown escape sequence as key events, even inside a paste.

    This subclass buffers the pasted text itself, so the base class sees only the two delimiters.
    """

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._recent_input = ""
        self._paste_buffer: list[str] | None = None

    def feed(self, data: str) -> Iterator[Message]:
        if not data:  # End of file.
            yield from super().feed(data)
        for character in data:
            self._recent_input = (self._recent_input + character)[-len(BRACKETED_PASTE_END) :]
            if self._paste_buffer is None:
                yield from super().feed(character)
                if self._recent_input == BRACKETED_PASTE_START:
                    self._paste_buffer = []
                continue
            self._paste_buffer.append(character)
            if self._recent_input == BRACKETED_PASTE_END:
                text = "".join(self._paste_buffer).removesuffix(BRACKETED_PASTE_END)
                self._paste_buffer = None
                list(super().feed(BRACKETED_PASTE_END))  # Discards the base class's empty paste.
                yield events.Paste(CONTROL_SEQUENCE.sub("", text))
