"""Transactions that are not yet committed to the store. Delayed ones are also written to files."""

import os
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path
from sqlite3 import Connection, DatabaseError
from typing import Any

import msgspec

from tuirl.errors import TuirlError
from tuirl.fileio.atomic_write import write_atomically
from tuirl.gameplay.profile.salvage import connect_database
from tuirl.gameplay.profile.schema import OPERATIONS, migrate_schema

type Transaction = list[tuple[str, list[Any]]]
"""Each operation's name in `OPERATIONS`, and its arguments."""


class TransactionQueue:
    """Uncommitted transactions.

    Any process may commit one; `applied_transactions` prevents repeats.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.transactions: dict[str, Transaction] = {}
        """The transactions by id. Ids sort in creation order."""
        self._persisted_ids: set[str] = set()
        self._timestamp = 0

    def add_transaction(self, transaction: Transaction) -> None:
        self._timestamp = max(self._timestamp + 1, time.time_ns())
        self.transactions[f"{self._timestamp:020}-{uuid.uuid4().hex}"] = transaction

    def read_files(self) -> bool:
        """Load the transactions of other processes, and return whether there were new ones."""
        previous_count = len(self.transactions)
        with suppress(OSError):  # The files remain, and the next call tries again.
            for filename in os.listdir(self.directory):  # noqa: PTH208 - raises, unlike glob
                key = filename.removesuffix(".json")
                if key != filename and key not in self.transactions:
                    with suppress(OSError, ValueError, LookupError, TypeError, DatabaseError):
                        self.transactions[key] = _read_transaction(self.directory / filename)
                        self._persisted_ids.add(key)
        return len(self.transactions) > previous_count

    def write_files(self) -> bool:
        """Persist the queue, and return whether every transaction is now on disk."""
        try:
            for key in sorted(self.transactions.keys() - self._persisted_ids):
                self.directory.mkdir(exist_ok=True)
                with write_atomically(self.directory / f"{key}.json") as file:
                    file.write(msgspec.json.encode(self.transactions[key]))
                self._persisted_ids.add(key)
        except OSError, TuirlError:
            return False
        return True

    def apply_transactions(self, connection: Connection) -> None:
        for key, transaction in sorted(self.transactions.items()):
            query = "insert or ignore into applied_transactions values (?)"
            if key not in self._persisted_ids or connection.execute(query, (key,)).rowcount:
                _apply_transaction(connection, transaction)

    def clear_transactions(self) -> None:
        for key in self._persisted_ids:
            with suppress(OSError):
                (self.directory / f"{key}.json").unlink()
        self.transactions.clear()
        self._persisted_ids.clear()


def _apply_transaction(connection: Connection, transaction: Transaction) -> None:
    for name, arguments in transaction:
        OPERATIONS[name](connection, *arguments)


def _read_transaction(path: Path) -> Transaction:
    """Return the transaction in `path`.

    Raise if it fails on an empty database, as corrupt ones do.
    """
    transaction: Transaction = msgspec.json.decode(path.read_bytes(), type=Transaction)
    with closing(connect_database()) as connection:
        migrate_schema(connection)
        _apply_transaction(connection, transaction)
    return transaction
