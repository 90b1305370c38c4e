"""The base class of full screens: a title line, a key bar, help, and a minimum-size notice."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, ClassVar, cast

from textual import actions, events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.screen import Screen
from textual.widget import Widget

from tuirl.ui.widgets.text import KeyBar, KeyHint, Panel, Renderable, justify_line, to_content
lazy from tuirl.ui.dialogs.help import HelpDialog
lazy from tuirl.ui.screens.host import ScreenHost

MIN_TERMINAL_SIZE = Size(64, 20)


class BaseScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark", "show_help", "help", key_display="?"),
        Binding("escape", "go_back", "back", key_display="esc"),
    ]
    HELP: ClassVar[str]
    """The help text, in Markdown. The key table is appended to it."""
    ALLOW_SELECT = False

    @property
    def tuirl_app(self) -> ScreenHost:
        return cast("ScreenHost", self.app)

    def compose_body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def get_heading(self) -> tuple[Renderable, Renderable]:
        """Return the left-aligned and right-aligned parts of the title line."""
        raise NotImplementedError

    def reload(self) -> None:
        """Read the displayed saves again, if there are any. Called when the night changes them."""

    def save_and_close(self) -> None:
        """Save and release the screen's open agents, if there are any. Called on exit."""

    def spawn_worker(
        self,
        coroutine_function: Callable[..., Awaitable[None]],
        *args: object,
        exclusive_group: str = "",
    ) -> None:
        """Run `coroutine_function(*args)` in a worker.

        The worker is cancelled when the screen closes or another starts with the same
        `exclusive_group`.
        """
        job: Any = partial(coroutine_function, *args)
        self.run_worker(job, group=exclusive_group, exclusive=bool(exclusive_group))

    def compose(self) -> ComposeResult:
        yield Panel(self._render_heading, id="heading")
        yield from self.compose_body()
        yield KeyBar(self.get_key_hints)
        yield Panel(self._render_size_notice, id="size-notice")

    def on_resize(self, resize: events.Resize) -> None:
        is_too_small = (
            resize.size.width < MIN_TERMINAL_SIZE.width
            or resize.size.height < MIN_TERMINAL_SIZE.height
        )
        self.set_class(is_too_small, "-too-small")

    def get_key_hints(self, *, verbose: bool = False) -> list[KeyHint]:
        """Return hints for the enabled bindings: the screen's own first, then the inherited ones.

        A binding with a tooltip and `show=False` is included only if `verbose` is true.
        """
        hints: dict[str, KeyHint] = {}
        for cls in type(self).__mro__[: type(self).__mro__.index(Screen)]:
            for binding in Binding.make_bindings(vars(cls).get("BINDINGS", [])):
                is_listed = binding.show or (verbose and binding.tooltip)
                if is_listed and self.check_action(*actions.parse(binding.action)[1:]):
                    description = (verbose and binding.tooltip) or binding.description
                    hint = KeyHint(binding.key, self.app.get_key_display(binding), description)
                    hints.setdefault(binding.action, hint)
        return list(hints.values())

    def is_key_bound(self, key: str) -> bool:
        return key in self.active_bindings

    def get_help_text(self) -> str:
        return self.HELP

    def action_show_help(self) -> None:
        self.app.push_screen(HelpDialog(self.get_help_text(), self.get_key_hints(verbose=True)))

    async def action_go_back(self) -> None:
        if self.is_active:
            self.app.pop_screen()

    def _render_heading(self, size: Size) -> Content:
        left, right = self.get_heading()
        return justify_line(to_content(left).stylize_before("bold"), right, size.width)

    def _render_size_notice(self, _: Size) -> str:
        return (
            "Too small. Enlarge the terminal to "
            f"{MIN_TERMINAL_SIZE.width}x{MIN_TERMINAL_SIZE.height} or more."
        )
