"""Atomic file replacement: a crash leaves either the old or the new file intact."""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
lazy import fcntl

from tuirl.fileio.filesystem import path_exists, wrap_os_errors

TEMPORARY_SUFFIX = ".tmp"
MAX_STEM_LENGTH = 56
"""Characters of a file name used in its temporary file's name, which must fit in 255 bytes."""


@contextmanager
def write_atomically(
    path: Path, *, backup_path: Path | None = None, should_sync: bool = True
) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` once it is flushed to disk.

    If `backup_path` is set, the replaced file is preserved there. If `should_sync` is False,
    nothing is flushed, so power loss may corrupt `path`, which suits only a checksummed cache.
    """
    temporary_path = path.with_name(
        f".{path.name[:MAX_STEM_LENGTH]}.{uuid.uuid4().hex[:8]}{TEMPORARY_SUFFIX}"
    )
    with wrap_os_errors(f"write {path}"):
        try:
            with temporary_path.open("xb") as file:
                yield file
                if should_sync:
                    file.flush()
                    _sync_file(file.fileno())
            if backup_path and path_exists(path):
                _link_or_copy_file(path, backup_path)
            move_file(temporary_path, path)
            if should_sync:
                _sync_directory(path.parent)
        finally:
            with suppress(OSError):
                temporary_path.unlink()


def move_file(source: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    # Retry: on Windows a rename fails while a reader or virus scanner has the file open.
    for _ in range(20):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.05)
    source.replace(target)


def _link_or_copy_file(source: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    target.unlink(missing_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:  # FAT and some network drives have no hard links.
        shutil.copyfile(source, target)


def _sync_file(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # On macOS, fsync does not flush the drive's cache.
        with suppress(OSError):  # Network drives do not support F_FULLFSYNC.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _sync_directory(directory: Path) -> None:
    """Flush `directory` so that a rename survives power loss. This has no effect on Windows."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            _sync_file(descriptor)
        finally:
            os.close(descriptor)
