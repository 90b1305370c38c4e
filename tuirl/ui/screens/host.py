"""The interface through which screens use the application, which imports them."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

lazy from numpy.random import Generator

lazy from tuirl.gameplay.commands import OpenRequest
lazy from tuirl.gameplay.profile.player import PlayerProfile
lazy from tuirl.night.state import NightRequest
lazy from tuirl.repository.repository import AgentRepository
lazy from tuirl.ui.night_monitor import NightMonitor


class ScreenHost(Protocol):
    """The shared state and operations of `TuirlApp`."""

    save_directory: Path
    night_monitor: NightMonitor
    is_opening_screen: bool

    @property
    def player(self) -> PlayerProfile: ...

    @property
    def repository(self) -> AgentRepository: ...

    @property
    def rng(self) -> Generator: ...

    def show_message(self, message: str) -> None: ...

    def share_text(self, text: str, *, should_show: bool = False) -> None: ...

    def start_night(self, create_request: Callable[[], NightRequest]) -> None: ...

    def stop_night(self) -> None: ...

    async def open_game(self, create_request: Callable[[], OpenRequest]) -> None: ...

    async def open_screen(self, screen_reference: str) -> None: ...
