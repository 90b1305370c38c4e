"""The repository of saved agents, and the write lock on each save file."""

import glob
import itertools
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tuirl.agents.agent import Agent
from tuirl.agents.history import CurvePoint
from tuirl.agents.serialization import savefile
from tuirl.agents.serialization.header import SaveHeader
from tuirl.agents.serialization.migrations import create_save_directory
from tuirl.agents.serialization.savefile import Snapshot
from tuirl.errors import MissingRulesError, TuirlError, UsageError, create_unknown_name_error
from tuirl.fileio.atomic_write import TEMPORARY_SUFFIX, move_file
from tuirl.fileio.filesystem import list_directory, path_exists, wrap_os_errors
from tuirl.fileio.npz import CorruptSaveError
from tuirl.formatting import format_timestamp
from tuirl.repository import names
from tuirl.repository.game_files import GameFiles
from tuirl.repository.header_cache import HeaderCache
from tuirl.repository.locks import (
    PURPOSE_FILE_OPERATION,
    PURPOSE_PLAYING,
    PURPOSE_TRAINING,
    AgentFileLock,
    AgentLockedError,
)

PREVIOUS_DIRECTORY, DAMAGED_DIRECTORY, TRASH_DIRECTORY = "previous", "damaged", "trash"
LOCK_REQUEST_TIMEOUT_SECONDS = 10.0


@dataclass(frozen=True)
class AgentEntry:
    """A saved agent's metadata, read without loading its arrays."""

    name: str
    path: Path
    header: SaveHeader
    lock_owner: str | None

    @property
    def is_training(self) -> bool:
        return bool(self.lock_owner and self.lock_owner.startswith(PURPOSE_TRAINING))

    @property
    def trained_at(self) -> float:
        """The Unix time of the last save by a training run, or 0 if there is none."""
        return self.header.run.updated_at if self.header.run else 0.0


@dataclass(frozen=True)
class AgentListing:
    entries: list[AgentEntry]
    errors: dict[str, str]
    """The error message for each unreadable save file, by agent name."""


class AgentRepository:
    """A directory of saved agents."""

    def __init__(self, directory: Path, notify: Callable[[str], object] = lambda _: None) -> None:
        self.directory = directory
        self.notify = notify
        """Callback that receives messages for the user, such as a recovery notice."""
        self._header_cache = HeaderCache(directory)
        self.read_header = self._header_cache.read_header

    @property
    def game_files(self) -> GameFiles:
        return GameFiles(self.directory)

    def load_file(self, path: Path, code: object = None) -> Agent:
        """Load the save at `path`, with the rules of a user's game from a file that they opened."""
        try:
            return Agent.load(path, code)
        except MissingRulesError as error:
            environment_name = error.environment_name
        return Agent.load(path, code, self.game_files.reopen_environment(environment_name))

    def get_path(self, name: str, subdirectory: str = "") -> Path:
        return Path(self.directory, subdirectory, f"{name}.npz")

    def list_names(self) -> list[str]:
        agent_names = [
            path.stem for path in list_directory(self.directory, ".npz") if path.name[0] != "."
        ]
        return sorted(agent_names, key=names.normalize_name)

    def find_name(self, name: str) -> str | None:
        """Return the saved agent's name that matches `name`, spelled as in its file name,
        or None.
        """
        matches = [
            saved_name
            for saved_name in self.list_names()
            if names.normalize_name(saved_name) == names.normalize_name(name)
        ]
        return name if name in matches else next(iter(matches), None)

    def resolve_name(self, name: str) -> str:
        """Return the saved agent's name that matches `name`, or raise `UsageError`."""
        if saved_name := self.find_name(name):
            return saved_name
        if not self.list_names():
            raise UsageError(f"unknown agent {name!r}; there are none yet in {self.directory}")
        raise create_unknown_name_error("agent", name, self.list_names())

    def list_agents(self, agent_names: Iterable[str] | None = None) -> AgentListing:
        listing = AgentListing([], {})
        for name in (
            self.list_names()
            if agent_names is None
            else sorted(agent_names, key=names.normalize_name)
        ):
            try:
                listing.entries.append(self.read_entry(name))
            except TuirlError as error:
                listing.errors[name] = str(error)
        self._header_cache.persist()
        return listing

    def read_entry(self, name: str) -> AgentEntry:
        path, lock_owner = self.get_path(name), self.get_lock_owner(name)
        try:
            header = self.read_header(path)
        except CorruptSaveError:
            if not path_exists(self.get_path(name, PREVIOUS_DIRECTORY)):
                raise
            header = self.read_header(self.get_path(name, PREVIOUS_DIRECTORY))
            self.notify(f"{name}.npz is damaged; its previous save is listed, and will be used")
        return AgentEntry(name, path, header, lock_owner)

    def read_history(self, name: str) -> list[CurvePoint]:
        """Return the learning curve of agent `name` without loading its arrays; empty if
        unreadable.
        """
        with suppress(TuirlError), savefile.open_save(self.get_path(name)) as save:
            return save.read_history()
        return []

    def load(self, name: str, code: object = None) -> Agent:
        """Load agent `name` for reading.

        Files change only if a corrupt save has to be recovered.

        `code` is the class or file of a student's learner, without which the agent cannot learn.
        """
        name = self.resolve_name(name)
        try:
            return self.load_file(self.get_path(name), code)
        except CorruptSaveError as corruption_error:
            try:
                save_lock = self.acquire_lock(name, "being recovered")
            # Locked or read-only: load the backup without restoring it.
            except TuirlError:
                if not path_exists(self.get_path(name, PREVIOUS_DIRECTORY)):
                    raise corruption_error from None
                self.notify(f"{corruption_error}; using its previous save")
                return self.load_file(self.get_path(name, PREVIOUS_DIRECTORY), code)
            with save_lock:
                return save_lock.load(code)

    def acquire_lock(self, name: str, purpose: str) -> SaveLock:
        """Acquire the exclusive write lock on agent `name`, which need not exist yet."""
        return SaveLock(self, self.find_name(name) or names.validate_name(name), purpose)

    def request_lock(self, name: str, purpose: str) -> SaveLock:
        """Acquire the lock on agent `name`, asking a game that has it open to release it."""
        deadline = time.monotonic() + LOCK_REQUEST_TIMEOUT_SECONDS
        with ExitStack() as exit_stack:
            request_lock = None
            while True:
                try:
                    return self.acquire_lock(name, purpose)
                except AgentLockedError:
                    owner = self.get_lock_owner(name) or ""
                    is_transient = owner.startswith((PURPOSE_PLAYING, PURPOSE_FILE_OPERATION))
                    if (owner and not is_transient) or time.monotonic() > deadline:
                        raise
                if not request_lock:
                    request_lock = self._create_request_lock(name)
                    request_lock.acquire(purpose)
                    exit_stack.callback(request_lock.release)

    def get_lock_owner(self, name: str) -> str | None:
        return AgentFileLock(self.directory, name).get_owner()

    def is_lock_requested(self, name: str) -> bool:
        """Return whether a process is waiting in `request_lock` for agent `name`."""
        return self._create_request_lock(name).get_owner() is not None

    def _create_request_lock(self, name: str) -> AgentFileLock:
        return AgentFileLock(self.directory, f"{name}/request")

    def acquire_unique_lock(self, requested_name: str, purpose: str) -> SaveLock:
        """Lock an unused name: `requested_name`, with a numeric suffix if that is in use."""
        for suffix_number in itertools.count(1):
            name = names.sanitize_name(
                requested_name, f" {suffix_number}" if suffix_number > 1 else ""
            )
            if not self.is_name_in_use(name):
                with suppress(AgentLockedError):
                    save_lock = self.acquire_lock(name, purpose)
                    if not save_lock.has_save:
                        return save_lock
                    save_lock.release()
        raise AssertionError

    def is_name_in_use(self, name: str) -> bool:
        return bool(self.find_name(name) or self.get_lock_owner(name))

    def move_to_subdirectory(self, source: Path, subdirectory: str, name: str) -> Path:
        """Move `source` into `subdirectory` under `name` plus a timestamp, and return the
        new path.
        """
        target = self.get_path(f"{name}.{time.time_ns()}", subdirectory)
        with wrap_os_errors(f"move {source}"):
            move_file(source, target)
        return target


class SaveLock:
    """An exclusive write lock on one save file, through which the file is loaded and saved."""

    def __init__(self, repository: AgentRepository, name: str, purpose: str) -> None:
        self.repository = repository
        create_save_directory(repository.directory)
        self._lock = AgentFileLock(repository.directory, name)
        self._lock.acquire(purpose)
        self.name = repository.find_name(name) or name
        self.path, self.backup_path = (
            repository.get_path(self.name),
            repository.get_path(self.name, PREVIOUS_DIRECTORY),
        )
        for temporary_path in repository.directory.glob(
            f".{glob.escape(self.path.name)}.????????{TEMPORARY_SUFFIX}"
        ):
            with suppress(OSError):
                temporary_path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        self._lock.release()

    @property
    def has_save(self) -> bool:
        return path_exists(self.path)

    def load(self, code: object = None) -> Agent:
        """Load the agent. Move a corrupt save to `DAMAGED_DIRECTORY` and restore its backup."""
        try:
            return self.repository.load_file(self.path, code)
        except CorruptSaveError as corruption_error:
            has_backup = path_exists(self.backup_path)
            quarantine_path = self.repository.move_to_subdirectory(
                self.path, DAMAGED_DIRECTORY, self.name
            )
            message = f"{corruption_error}; the file was moved to {quarantine_path}"
        if not has_backup:
            raise CorruptSaveError(f"{message}, and there is no earlier save")
        with wrap_os_errors(f"restore {self.backup_path}"):
            move_file(self.backup_path, self.path)
        save_time = format_timestamp(self.path.stat().st_mtime)
        self.repository.notify(f"{message}, and the previous save, of {save_time}, is used")
        return self.load(code)

    def save(self, snapshot: Snapshot) -> None:
        """Write `snapshot`, recreating the saves directory if it was removed."""
        create_save_directory(self.repository.directory)
        self._lock.reacquire_if_deleted()
        if not self.has_save and path_exists(self.backup_path):
            # The backup belongs to an earlier agent of this name, whose save was deleted manually.
            self.repository.move_to_subdirectory(self.backup_path, TRASH_DIRECTORY, self.name)
        snapshot.write(self.path, backup_path=self.backup_path)

    def save_with_fallback(self, snapshot: Snapshot) -> None:
        """Write `snapshot` as a final save, falling back to a temporary directory.

        After a fallback, raise a `TuirlError` that names the temporary path.
        """
        try:
            self.save(snapshot)
        except TuirlError as error:
            try:
                path = Path(tempfile.mkdtemp(prefix="tuirl-"), self.path.name)
                snapshot.write(path)
            except OSError, TuirlError:
                raise TuirlError(f"{error}; {self.describe_last_save()}") from error
            raise TuirlError(
                f"{error}; the agent is in {path}, for `tuirl agents import`"
            ) from error

    def describe_last_save(self) -> str:
        """Return a message about the state of the last save, for use after a failed write."""
        try:
            return "the last save is whole" if self.has_save else "there is no earlier save"
        except TuirlError:
            return "no earlier save was changed"
