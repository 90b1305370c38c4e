"""The application's view of the night: it starts and stops the process, and polls its state."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tuirl.errors import TuirlError
lazy from tuirl.night import control
lazy from tuirl.night.state import Night, NightRequest

POLL_INTERVAL_SECONDS = 1.0


class NightMonitor:
    def __init__(
        self, save_directory: Path, notify: Callable[[str], None], on_change: Callable[[], None]
    ) -> None:
        """`on_change` is called when `pending_text` or the set of agents in training changes."""
        self.save_directory, self._notify, self._on_change = save_directory, notify, on_change
        self.night: Night | None = None
        """The running night as last polled, or None if none is running."""
        self.pending_text = ""
        """The status while the night is being started or stopped, and otherwise empty."""

    def is_training(self, save_name: str) -> bool:
        return save_name in self._list_active_names()

    async def poll(self) -> None:
        with suppress(TuirlError):  # The screens report an unreadable saves directory.
            night = await asyncio.to_thread(lambda: control.read_night(self.save_directory))
            self._update_night(night)

    async def start(self, create_request: Callable[[], NightRequest]) -> None:
        """Start or extend the night. `create_request` is called on a worker thread."""
        if await self._call(
            "Starting the night…",
            lambda: control.start_night(self.save_directory, create_request()),
        ):
            self._notify("Training goes on in the background, even if you quit.")

    async def stop(self) -> None:
        if await self._call(
            "Saving and stopping…", lambda: control.stop_night(self.save_directory)
        ):
            self._notify("Training is saved and stopped. To finish it later: tuirl resume")

    async def _call(self, status_text: str, operation: Callable[[], Night | None]) -> Night | None:
        self.pending_text = status_text
        self._on_change()
        try:
            night = await asyncio.to_thread(operation)
        except TuirlError as error:
            self._notify(str(error))
            return None
        else:
            self._update_night(night)
            return night
        finally:
            self.pending_text = ""
            self._on_change()

    def _update_night(self, night: Night | None) -> None:
        previous_names = self._list_active_names()
        for run in night.runs if night else ():
            if run.stop_reason and run.save_name in previous_names:
                self._notify(f"{run.describe_outcome()}.")
        self.night = night if night and night.is_running else None
        if self._list_active_names() != previous_names:
            self._on_change()

    def _list_active_names(self) -> set[str]:
        return {run.save_name for run in self.night.active_runs} if self.night else set()
