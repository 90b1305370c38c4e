"""The files through which other processes control the night: its lock, state and requests."""

import os
import time
from pathlib import Path

import msgspec

from tuirl.fileio.atomic_write import write_atomically
from tuirl.fileio.filesystem import list_directory, wrap_os_errors
from tuirl.night.state import Night, NightRequest
from tuirl.repository.locks import AgentFileLock

NIGHT_DIRECTORY = "night"
LOCK_NAME = "/night"
"""No agent has this name, because it contains a slash."""


class NightDirectory:
    def __init__(self, saves_directory: Path) -> None:
        self.saves_directory = saves_directory
        self.path = saves_directory / NIGHT_DIRECTORY
        self.state_path = self.path / "state.json"
        self.stop_path = self.path / "stop"
        """Its existence asks the running night to save and exit."""
        self.log_path = self.path / "log.txt"
        """The standard error of the detached process."""

    def create_lock(self) -> AgentFileLock:
        return AgentFileLock(self.saves_directory, LOCK_NAME)

    @property
    def is_running(self) -> bool:
        return self.create_lock().get_owner() is not None

    def read_night(self) -> Night | None:
        """Return the running or latest night, or None if its file is missing or unreadable."""
        # Test the lock first: a night writes its final state before it releases the lock.
        is_running = self.is_running
        if night := _read_json(self.state_path, Night):
            night.is_running = is_running
        return night

    def write_night(self, night: Night) -> None:
        self._write_json(self.state_path, night)

    def write_request(self, request: NightRequest) -> Path:
        path = self.path / f"{time.time_ns()}-{os.getpid()}.request"
        self._write_json(path, request)
        return path

    def list_request_paths(self) -> list[Path]:
        return sorted(list_directory(self.path, ".request"))

    def read_request(self, path: Path) -> NightRequest | None:
        return _read_json(path, NightRequest)

    def _write_json(self, path: Path, value: object) -> None:
        with wrap_os_errors(f"write to {self.path}"):
            self.path.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as file:
            file.write(msgspec.json.encode(value, enc_hook=lambda number: number.item()))


def _read_json[T](path: Path, cls: type[T]) -> T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=cls)
    except OSError, ValueError, msgspec.DecodeError:
        return None
