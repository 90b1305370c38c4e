"""A cache of save headers, so that listing the agents opens only the files that have changed."""

import hashlib
import os
import time
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from tuirl.agents.serialization import savefile
from tuirl.agents.serialization.header import SaveHeader
from tuirl.errors import TuirlError
from tuirl.fileio.atomic_write import write_atomically
from tuirl.fileio.filesystem import wrap_os_errors
from tuirl.fileio.paths import get_cache_directory

MIN_FILE_AGE_SECONDS = 2.0
"""The coarsest timestamp resolution (FAT). A newer file can change and keep its timestamp."""
MIN_PERSISTED_MISS_COUNT = 20
"""Fewer misses cost less than writing the cache file."""


class CachedHeader(NamedTuple):
    file_signature: str
    format_version: int
    header_json: bytes


class HeaderCache:
    """The headers of the saves in `directory`, persisted in the cache directory. Thread-safe."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._entries: dict[bytes, CachedHeader] = {}
        self._miss_count = 0

    def read_header(self, path: Path) -> SaveHeader:
        with wrap_os_errors(f"read {path}"):
            status = path.stat()
        key = os.fsencode(path)
        signature = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        entry = self._entries.get(key) or self._persisted_entries.get(key)
        if entry and entry.file_signature == signature:
            self._entries[key] = entry
            # The file may have been cached by another release, so it is validated again.
            with suppress(ValueError):
                return savefile.decode_header(entry.header_json, entry.format_version, path)
        is_cacheable = time.time() - status.st_mtime > MIN_FILE_AGE_SECONDS
        with savefile.open_save(path) as save:
            if is_cacheable:
                self._entries[key] = CachedHeader(signature, save.format_version, save.header_json)
                self._miss_count += 1
            return save.header

    def persist(self) -> None:
        """Write the entries that this process has used, if enough of them are new."""
        if self._miss_count >= MIN_PERSISTED_MISS_COUNT:
            self._miss_count = 0
            with suppress(OSError, TuirlError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with write_atomically(self._path, should_sync=False) as file:
                    file.write(zlib.compress(msgspec.msgpack.encode(self._entries.copy()), 1))

    @cached_property
    def _path(self) -> Path:
        digest = hashlib.sha256(os.fsencode(self._directory)).hexdigest()[:16]
        return get_cache_directory() / f"{digest}.headers"

    @cached_property
    def _persisted_entries(self) -> dict[bytes, CachedHeader]:
        """Empty if the cache file is missing, or fails zlib's checksum."""
        with suppress(OSError, zlib.error, msgspec.DecodeError):
            data = zlib.decompress(self._path.read_bytes())
            return msgspec.msgpack.decode(data, type=dict[bytes, CachedHeader])
        return {}
