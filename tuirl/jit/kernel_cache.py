"""The disk cache of compiled kernels, with one file per fingerprint.

numba's cache misses edits to callees, and its index can end up pointing to another kernel's code.
Here no file references another, so a race or a failed write cannot mismatch them.
"""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from tuirl.errors import TuirlError
from tuirl.fileio.atomic_write import write_atomically
from tuirl.fileio.paths import get_cache_directory
from tuirl.jit.fingerprint import compute_fingerprint

CHECKSUM_BYTES = 32


class KernelCache(NullCache):  # type: ignore[misc]
    """Treats a read error or bad checksum as a cache miss, and ignores write errors."""

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            data = self._get_cache_path(signature, context).read_bytes()
        except OSError:
            return None
        checksum, payload = data[:CHECKSUM_BYTES], data[CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(payload).digest():
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Write `compiled` to the cache, unless it uses non-tuirl classes or process-specific
        addresses.
        """
        is_importable = all(
            cls.__module__.startswith("tuirl.") for cls in _iter_tuple_classes(signature)
        )
        if not is_importable or compiled.library.has_dynamic_globals:
            return
        path = self._get_cache_path(signature, compiled.target_context)
        payload = dumps(compiled._reduce())
        with suppress(OSError, TuirlError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(path, should_sync=False) as file:
                file.write(hashlib.sha256(payload).digest() + payload)

    def _get_cache_path(self, signature: Any, context: Any) -> Path:
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        options = numba.config.BOUNDSCHECK, str(numba.config.OPT), context.codegen().magic_tuple()
        key = compute_fingerprint(
            self.kernel, [*_iter_tuple_classes(signature)], str(signature), versions, options
        )
        return get_cache_directory() / f"{self.kernel.__name__}-{key}.kernel"


def _iter_tuple_classes(numba_types: Any) -> Iterator[type]:
    """Yield the NamedTuple classes in `numba_types`, recursively."""
    for numba_type in numba_types:
        if isinstance(numba_type, numba.types.BaseNamedTuple):
            yield numba_type.instance_class
        if isinstance(numba_type, numba.types.BaseTuple):
            yield from _iter_tuple_classes(numba_type.types)
