"""One write lock per agent, which the operating system releases when the owning process exits."""

import hashlib
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import filelock

from tuirl.errors import TuirlError
from tuirl.fileio.filesystem import path_exists, wrap_os_errors
from tuirl.repository import names

PURPOSE_TRAINING, PURPOSE_PLAYING, PURPOSE_FILE_OPERATION = (
    "training",
    "open in a game",
    "being moved or copied",
)

LOCK_TIMEOUT_SECONDS = 0.2
"""Long enough to wait for a process that holds the lock only to test whether it is free."""


class AgentLockedError(TuirlError):
    """Another process, or another screen of this process, holds the agent's write lock."""


class AgentFileLock:
    def __init__(self, saves_directory: Path, name: str) -> None:
        self.name = name
        self.saves_directory = saves_directory
        digest = hashlib.sha256(names.normalize_name(name).encode()).hexdigest()[:24]
        self.path = Path(saves_directory, ".locks", digest)
        # A separate file, because Windows does not let other processes read a locked file.
        self.owner_file = Path(saves_directory, ".locks", f"{digest}.txt")
        self._purpose = ""

    @cached_property
    def _lock(self) -> filelock.BaseFileLock:
        return filelock.FileLock(self.path, thread_local=False)

    def acquire(self, purpose: str) -> None:
        self._purpose = purpose
        with wrap_os_errors(f"write to {self.saves_directory}"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(timeout=LOCK_TIMEOUT_SECONDS, poll_interval=0.01)
            except filelock.Timeout:
                raise AgentLockedError(f"{self.name!r} is {self._read_owner_file()}") from None
        with suppress(OSError):  # A full disk must not prevent deleting an agent.
            self.owner_file.write_text(f"{purpose} (process {os.getpid()})", encoding="utf-8")

    def reacquire_if_deleted(self) -> None:
        """Reacquire the lock if its file was deleted, since a deleted lock file excludes no
        writer.
        """
        if self._purpose and not path_exists(self.path):
            self._lock.release()
            self.acquire(self._purpose)

    def release(self) -> None:
        self._purpose = ""
        if self._lock.is_locked:
            with suppress(OSError):
                self.owner_file.unlink()
            self._lock.release()

    def get_owner(self) -> str | None:
        """Return the owner's description, such as `training (process 42)`, or None if unlocked."""
        if not path_exists(self.owner_file):
            return None
        try:
            with self._lock.acquire(blocking=False):
                return None
        except filelock.Timeout:
            return self._read_owner_file()
        except OSError:
            return None

    def _read_owner_file(self) -> str:
        with suppress(OSError):
            if owner := self.owner_file.read_text(encoding="utf-8", errors="replace"):
                return owner
        return "in use by another program"
