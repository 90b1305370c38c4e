"""The Textual application. Slow imports are deferred, so that they do not delay the first frame."""

import asyncio
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

from textual import _xterm_parser, events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.driver import Driver
from textual.filter import LineFilter
from textual.screen import Screen
from textual.theme import BUILTIN_THEMES
lazy from numpy.random import Generator, default_rng

from tuirl import registry
from tuirl.errors import TuirlError
from tuirl.ui.filters import ControlCharacterFilter, SixteenColorFilter, is_16_color_terminal
from tuirl.ui.keyboard import normalize_case, translate_to_qwerty
from tuirl.ui.night_monitor import POLL_INTERVAL_SECONDS, NightMonitor
from tuirl.ui.paste import PasteParser
from tuirl.ui.screens.base import BaseScreen
from tuirl.ui.screens.home.screen import HomeScreen
lazy from tuirl.gameplay.agent_selection import create_controller
lazy from tuirl.gameplay.commands import OpenRequest
lazy from tuirl.gameplay.controller import GameController
lazy from tuirl.gameplay.profile.player import PlayerProfile
lazy from tuirl.night.state import NightRequest
lazy from tuirl.repository.repository import AgentRepository
lazy from tuirl.ui.dialogs.share import ShareDialog
lazy from tuirl.ui.job_control import suspend_process_group

THEME = replace(BUILTIN_THEMES["tokyo-night"], name="tuirl", foreground="#dbe0f7")
GAME_SCREEN_REFERENCE = "ui.screens.game.screen:GameScreen"


class TuirlApp(App[None]):
    CSS_PATH = "tuirl.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", priority=True),
        Binding("ctrl+z", "suspend_process", priority=True),
    ]

    def __init__(
        self,
        save_directory: Path,
        initial_controller: GameController | None = None,
        rng: Generator | None = None,
    ) -> None:
        requested_theme = os.environ.get("TEXTUAL_THEME", "")
        super().__init__()
        self.register_theme(THEME)
        self.theme = requested_theme if requested_theme in self.available_themes else THEME.name
        self.animation_level = "none"
        self.filters = [
            ControlCharacterFilter(),
            *[SixteenColorFilter()] * is_16_color_terminal(self),
        ]
        self.save_directory = save_directory
        self.initial_controller = initial_controller
        self.night_monitor = NightMonitor(save_directory, self.show_message, self._reload_screen)
        self.exit_messages: list[str] = []
        """Lines to print to stderr after the last frame."""
        self.is_opening_screen = self.is_exiting = False
        self._rng = rng
        self._shown_messages: set[str] = set()

    @cached_property
    def player(self) -> PlayerProfile:
        player = (
            self.initial_controller.session.player
            if self.initial_controller
            else PlayerProfile(AgentRepository(self.save_directory))
        )
        player.repository.notify = self.show_message_once
        return player

    @property
    def repository(self) -> AgentRepository:
        return self.player.repository

    @cached_property
    def rng(self) -> Generator:
        """The random generator that all game controllers share."""
        return default_rng(self._rng)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self.filters]

    def get_driver_class(self) -> type[Driver]:
        # The driver module, which the base method imports, has no hook for another parser.
        _xterm_parser.XTermParser = PasteParser  # type: ignore[misc]
        return super().get_driver_class()

    async def on_event(self, event: events.Event) -> None:
        """Make key bindings independent of Caps Lock and of the keyboard layout.

        Text inputs read `event.character`, which is unchanged.
        """
        if isinstance(event, events.Key) and not event.is_forwarded:
            key = normalize_case(event.key)
            qwerty_key = translate_to_qwerty(key)
            event.key = key if key == qwerty_key or self._is_key_bound(key) else qwerty_key
        await super().on_event(event)

    def _list_full_screens(self) -> list[BaseScreen]:
        """Return the screen stack without its dialogs."""
        return [screen for screen in self.screen_stack if isinstance(screen, BaseScreen)]

    def _find_active_full_screen(self) -> BaseScreen | None:
        """Return the active screen, or None if it is a dialog."""
        return next((screen for screen in self._list_full_screens() if screen is self.screen), None)

    def _is_key_bound(self, key: str) -> bool:
        screen = self._find_active_full_screen()
        return screen.is_key_bound(key) if screen else key in self.screen.active_bindings

    def action_suspend_process(self) -> None:
        if sys.platform != "win32" and not self.is_headless:
            with self.suspend():
                suspend_process_group()

    def get_css_variables(self) -> dict[str, str]:
        # Textual derives these two from a background color, so in inline styles they resolve to
        # white.
        variables = super().get_css_variables()
        variables |= {"text": variables["foreground"], "text-muted": variables["foreground-muted"]}
        self.theme_variables = variables
        return variables

    def get_default_screen(self) -> Screen[None]:
        return HomeScreen(is_behind_game=self.initial_controller is not None)

    def on_mount(self) -> None:
        self.set_interval(POLL_INTERVAL_SECONDS, self.night_monitor.poll)
        if self.initial_controller:
            self.player  # noqa: B018 - the first access connects the repository's notifications
            self.push_screen(registry.import_object(GAME_SCREEN_REFERENCE)(self.initial_controller))
            # The screen now owns the controller, and releases it on unmount.
            self.initial_controller = None

    def exit(self, *args: Any, **kwargs: Any) -> None:
        self.is_exiting = True
        super().exit(*args, **kwargs)

    def show_message(self, message: str) -> None:
        """Show `message` as a toast, or queue it for printing if the app is not running.

        Thread-safe.
        """
        if self.is_running and not self.is_exiting:
            self.notify(message, markup=False, timeout=3 + len(message) / 20)
        else:
            self.exit_messages.append(f"tuirl: {message}")

    def show_message_once(self, message: str) -> None:
        if message not in self._shown_messages or self.is_exiting:
            self._shown_messages.add(message)
            self.show_message(message)

    def share_text(self, text: str, *, should_show: bool = False) -> None:
        """Copy `text` to the clipboard, and print it on exit because some terminals block clipboard
        writes.
        """
        self.copy_to_clipboard(text)
        self.exit_messages += [text] * (text not in self.exit_messages)
        if should_show:
            self.push_screen(ShareDialog(text))
        else:
            self.show_message(
                "Copied, if your terminal allows that. It is also printed when you quit."
            )

    def start_night(self, create_request: Callable[[], NightRequest]) -> None:
        """Start or extend the night. `create_request` is called on a worker thread."""
        self.run_worker(self.night_monitor.start(create_request))

    def stop_night(self) -> None:
        self.run_worker(self.night_monitor.stop())

    def _reload_screen(self) -> None:
        if screen := self._find_active_full_screen():
            screen.reload()

    async def open_game(self, create_request: Callable[[], OpenRequest]) -> None:
        """Open the game screen for the result of `create_request`, which is called on a worker
        thread.
        """

        def create_screen_factory() -> Callable[[], Screen[None]]:
            return partial(
                registry.import_object(GAME_SCREEN_REFERENCE),
                create_controller(self.player, create_request(), self.rng),
            )

        await self._load_and_push_screen(create_screen_factory)

    async def open_screen(self, screen_reference: str) -> None:
        await self._load_and_push_screen(lambda: registry.import_object(screen_reference))

    async def _load_and_push_screen(
        self, create_screen_factory: Callable[[], Callable[[], Screen[None]]]
    ) -> None:
        if self.is_opening_screen:
            return
        self.is_opening_screen = True
        try:
            await self.push_screen((await asyncio.to_thread(create_screen_factory))())
        except TuirlError as error:
            self.show_message(str(error))
        finally:
            self.is_opening_screen = False

    def save_and_close(self) -> None:
        """Save all open agents and close the player store. Idempotent."""
        self.is_exiting = True
        for screen in self._list_full_screens():
            screen.save_and_close()
        if "player" in vars(self):
            self.player.store.close()

    def on_unmount(self) -> None:
        self.save_and_close()
