"""The SQLite file of the player store. No call blocks on a lock, and no write is dropped.

Queries run on an in-memory snapshot of the file, with any queued transactions applied. A write is
committed before it returns if the file is writable; otherwise it is queued and retried.
"""

import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from tuirl.errors import TuirlError
from tuirl.fileio.atomic_write import write_atomically
from tuirl.gameplay.profile.salvage import (
    JOURNAL_SUFFIXES,
    READ_ERRORS,
    CorruptionError,
    connect_database,
    copy_database_files,
    copy_rows,
    read_version,
    salvage_database,
    validate_snapshot,
)
from tuirl.gameplay.profile.schema import VERSION, migrate_schema
from tuirl.gameplay.profile.transaction_queue import Transaction, TransactionQueue
from tuirl.repository.repository import DAMAGED_DIRECTORY

QUEUE_DIRECTORY = "pending"
RETRY_INTERVAL_SECONDS = 0.25
ACCESS_ERRORS = (OSError, *READ_ERRORS)


class Database:
    """A thread-safe SQLite database whose file is created by the first write."""

    def __init__(self, path: Path, notify: Callable[[str], object]) -> None:
        self.path, self.notify = path, notify
        self._lock = threading.RLock()
        self._queue = TransactionQueue(path.parent / QUEUE_DIRECTORY)
        self._open_transaction: Transaction | None = None
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._data_version: int | None = None
        """The connection's `pragma data_version` when the snapshot was loaded."""
        self._snapshot = connect_database()
        migrate_schema(self._snapshot)
        self._overlay: sqlite3.Connection | None = None
        """A cached copy of the snapshot with the queue applied."""
        self._is_loaded = self._has_warned = False
        self._retry_timer: threading.Timer | None = None
        self._batch_reader_ids: list[int] = []

    def __del__(self) -> None:
        self._disconnect_file()
        self._discard_overlay()
        self._snapshot.close()

    def fetch_rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock:
            if threading.get_ident() not in self._batch_reader_ids:
                self._synchronize_file()
            if self._queue.transactions and not self._overlay:
                self._snapshot.backup(overlay := connect_database())
                self._queue.apply_transactions(overlay)
                self._overlay = overlay
            return (self._overlay or self._snapshot).execute(query, parameters).fetchall()

    @contextmanager
    def batch_reads(self) -> Iterator[None]:
        """Check the file for other processes' writes on entry, instead of before each query."""
        with self._lock:
            self._synchronize_file()
            self._batch_reader_ids.append(threading.get_ident())
        try:
            yield
        finally:
            with self._lock:
                self._batch_reader_ids.remove(threading.get_ident())

    def apply_operation(self, operation: str, *arguments: object) -> None:
        """Apply `schema.OPERATIONS[operation]` to `arguments`, which must be JSON values."""
        with self.batch_writes():
            assert self._open_transaction is not None
            self._open_transaction.append((operation, list(arguments)))

    @contextmanager
    def batch_writes(self) -> Iterator[None]:
        """Commit the block's writes atomically on exit. Reads in the block do not see them."""
        with self._lock:
            if self._open_transaction is not None:
                yield
                return
            transaction = self._open_transaction = []
            try:
                yield
            finally:
                self._open_transaction = None
            if transaction:
                self._queue.add_transaction(transaction)
                self._discard_overlay()
                self._synchronize_file()

    def close(self) -> None:
        """Try to commit the queue, and release the file. The next read or write reopens it."""
        with self._lock:
            if self._queue.transactions:
                with suppress(TuirlError):  # A newer version's file, which was reported already.
                    self._synchronize_file()
            if self._retry_timer:
                self._retry_timer.cancel()
                self._retry_timer = None
            self._disconnect_file()

    def _synchronize_file(self) -> None:
        if self._queue.read_files():
            self._discard_overlay()
        try:
            try:
                self._exchange_changes()
            except READ_ERRORS as error:
                if not _is_corruption(error):
                    raise
                self._repair_file(error)
                self._exchange_changes()
        except ACCESS_ERRORS as error:
            self._handle_failure(error)

    def _exchange_changes(self) -> None:
        if connection := self._connect_file():
            self._refresh_snapshot(connection)
            if self._queue.transactions:
                self._commit_queue(connection)
                self._refresh_snapshot(connection)

    def _connect_file(self) -> sqlite3.Connection | None:
        """Return the file's connection, or None if there is no file and nothing to write."""
        inode = self._read_inode()
        if inode != self._inode:  # The file was removed, or replaced by a repair.
            self._disconnect_file()
        if not self._connection and (inode is not None or self._queue.transactions):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            _disable_wal(self.path)
            self._connection = connect_database(self.path)
            self._inode = self._read_inode() if inode is None else inode
        return self._connection

    def _read_inode(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None

    def _disconnect_file(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._data_version = None

    def _refresh_snapshot(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("begin")  # `backup` would wait for a read lock; this holds one.
            version = read_version(connection, self.path)
            data_version = connection.execute("pragma data_version").fetchone()[0]
            if version == 0 or data_version == self._data_version:
                return
            connection.backup(snapshot := connect_database())
        try:
            validate_snapshot(snapshot)
        except CorruptionError:
            snapshot.close()
            raise
        self._set_snapshot(snapshot)
        self._data_version = data_version

    def _commit_queue(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("begin immediate")
            if (version := read_version(connection, self.path)) < VERSION:
                migrate_schema(connection)
            if version == 0:  # A new file. If it replaces a removed one, it gets that one's rows.
                copy_rows(self._snapshot, connection)
            self._queue.apply_transactions(connection)
        self._queue.apply_transactions(self._snapshot)
        self._queue.clear_transactions()
        self._discard_overlay()
        self._has_warned = False

    def _repair_file(self, error: Exception) -> None:
        """Replace the file by its valid rows and the snapshot's, and keep a copy in `damaged/`."""
        self._disconnect_file()
        directory = self.path.parent / DAMAGED_DIRECTORY
        directory.mkdir(exist_ok=True)
        with filelock.FileLock(self.path.parent / ".locks" / self.path.name, timeout=0):
            if self._read_inode() != self._inode:  # Another process has repaired it.
                return
            backup_path = directory / f"{time.time_ns()}.{self.path.name}"
            with closing(salvage_database(self.path)) as salvaged:
                copy_rows(self._snapshot, salvaged)
                game_count = salvaged.execute("select count(*) from games").fetchone()[0]
                try:
                    with write_atomically(self.path) as file:
                        file.write(salvaged.serialize())
                        copy_database_files(self.path, backup_path)
                        for suffix in JOURNAL_SUFFIXES:
                            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
                except TuirlError as write_error:
                    raise OSError(str(write_error)) from write_error
        self.notify(
            f"{self.path.name} is damaged ({error}); the file was moved to {backup_path}, "
            f"and its readable rows are kept (games: {game_count})"
        )

    def _handle_failure(self, error: Exception) -> None:
        is_locked = _get_error_code(error) == sqlite3.SQLITE_BUSY
        if not (
            is_locked and self._is_loaded
        ):  # A read-only connection stays so until it is reopened.
            self._disconnect_file()
        if not self._is_loaded:
            with suppress(*ACCESS_ERRORS):
                self._set_snapshot(salvage_database(self.path))
        is_persisted = self._queue.write_files()
        if not self._has_warned and not (is_locked and is_persisted):
            if self._queue.transactions:
                self._has_warned = True
                state = (
                    f"are queued in {self._queue.directory}" if is_persisted else "are not saved"
                )
                self.notify(f"Your new games {state}: cannot write {self.path} ({error}).")
            elif not self._is_loaded:
                self._has_warned = True
                self.notify(f"Your games are not shown: cannot read {self.path} ({error}).")
        if self._queue.transactions and not self._retry_timer:
            self._retry_timer = threading.Timer(RETRY_INTERVAL_SECONDS, self._retry_commit)
            self._retry_timer.daemon = True
            self._retry_timer.start()

    def _retry_commit(self) -> None:
        with self._lock, suppress(TuirlError):  # The next read or write raises it again.
            if self._retry_timer is threading.current_thread():
                self._retry_timer = None
                self._synchronize_file()

    def _set_snapshot(self, snapshot: sqlite3.Connection) -> None:
        self._snapshot.close()
        self._snapshot, self._is_loaded = snapshot, True
        self._discard_overlay()

    def _discard_overlay(self) -> None:
        if self._overlay:
            self._overlay.close()
        self._overlay = None


def _disable_wal(path: Path) -> None:
    """Checkpoint a version 1 store's write-ahead log, and switch it to a rollback journal.

    WAL needs shared memory, which network file systems lack; exclusive locking reads it without.
    """
    with suppress(OSError):  # SQLite leaves a read-only log beside a file that was read-only.
        shutil.copymode(path, f"{path}-wal")
    with suppress(*ACCESS_ERRORS), closing(connect_database(path)) as connection:
        connection.execute("pragma locking_mode = exclusive")
        if connection.execute("pragma journal_mode = delete").fetchone() == ("delete",):
            Path(f"{path}-shm").unlink(missing_ok=True)


def _get_error_code(error: Exception) -> int:
    """Return SQLite's primary result code, or 0 for another kind of error."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_corruption(error: Exception) -> bool:
    codes = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return (
        isinstance(error, CorruptionError | UnicodeDecodeError) or _get_error_code(error) in codes
    )
