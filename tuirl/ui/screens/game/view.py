"""The base class of views.

A view renders one type of game controller, and contains no game rules.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

from textual.geometry import Size

from tuirl.gameplay.commands import Command, Request
from tuirl.gameplay.controller import GameController
from tuirl.ui.filters import is_16_color_terminal
from tuirl.ui.widgets.canvas import Canvas, PointerEvent, StyledLine
from tuirl.ui.widgets.text import Renderable


class View[M: GameController](ABC):
    """Renders a controller.

    `render_canvas` is called first in each frame; the text methods can be called before any frame.
    """

    help_markdown: ClassVar[str]
    """The help text. The key table is appended to it."""

    def __init__(self, controller: M, canvas: Canvas) -> None:
        self.controller = controller
        self.resolve_color = canvas.resolve_color
        self.has_limited_colors = canvas.app.no_color or is_16_color_terminal(canvas.app)
        """True with 16 colors or none.

        Tints are then lost, so glyphs must carry all information.
        """

    @abstractmethod
    def render_canvas(self, size: Size) -> Sequence[StyledLine]: ...

    @abstractmethod
    def get_heading(self) -> tuple[Renderable, Renderable]:
        """Return the left-aligned and right-aligned parts of the title line."""

    @abstractmethod
    def render_prompt(self) -> Renderable:
        """Return up to two lines for below the canvas: the latest event, and the expected input."""

    @abstractmethod
    def render_agent_panel(self, size: Size) -> Renderable:
        """Return the top section of the agent panel.

        `size` is smaller while the inspector or curve is visible.
        """

    def get_help_text(self) -> str:
        return self.help_markdown

    def get_commands(self) -> Iterator[Command]:
        """Yield the controller's commands. Subclasses add display-only commands, such as zoom."""
        yield from self.controller.get_commands()

    def handle_direction(self, direction: str) -> Request:
        return self.controller.handle_direction(direction)

    def handle_pointer(self, pointer: PointerEvent) -> Request:
        """Handle the mouse event `pointer`, whose coordinates are relative to the canvas's top left
        corner.
        """
        return None
