"""Read `.npy` and `.npz` files with size checks, and write archives with packed sparse arrays."""

import errno
import io
import math
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np
from numpy.lib import format as npy

from tuirl.array_types import Array
from tuirl.errors import TuirlError
from tuirl.fileio.filesystem import wrap_os_errors

MIN_PACKED_BYTES = 2**20
"""Smaller arrays are stored as one dense member, which other programs read more easily."""
SHAPE_SUFFIX, MASK_SUFFIX, VALUES_SUFFIX = ".shape", ".mask", ".values"
"""Suffixes of a packed array's members: its shape, a bit mask, and the values at the set bits."""
MAX_EXPANSION_BYTES = 64 * 2**20
"""The most by which the decompressed members of unknown size may exceed the file size."""
MAX_CAUSE_LENGTH = 120


class CorruptSaveError(TuirlError):
    """The file is truncated, corrupt or not a save."""


def pack_array(name: str, array: Array) -> dict[str, Array]:
    """Return the archive members that store `array`. They share no memory with `array`."""
    if array.nbytes >= MIN_PACKED_BYTES and array.dtype.kind in "fiu":
        flat = array.ravel()
        nonzero_mask = flat.view(f"u{flat.itemsize}") != 0  # Compare bits, to preserve -0.0.
        if 2 * np.count_nonzero(nonzero_mask) < flat.size:
            return {
                name + SHAPE_SUFFIX: np.array(array.shape, np.int64),
                name + MASK_SUFFIX: np.packbits(nonzero_mask),
                name + VALUES_SUFFIX: flat.take(np.flatnonzero(nonzero_mask)),
            }
    return {name: array.copy()}


def validate_finite(name: str, array: Array) -> None:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name.removesuffix(VALUES_SUFFIX)} is not finite")


def write_archive(file: BinaryIO, members: Mapping[str, Array]) -> None:
    """Write `members` to `file`.

    Only masks are deflated: numeric data compresses poorly and slowly.
    """
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        for name, array in members.items():
            archive.compression = zipfile.ZIP_DEFLATED if name.endswith(MASK_SUFFIX) else 0
            with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_npy(
    file: IO[bytes], validate_header: Callable[[tuple[int, ...], np.dtype], None]
) -> Array:
    """Read the `.npy` array in `file`, never unpickling. Malformed data raises ValueError.

    `validate_header(shape, dtype)` runs before any allocation, and must raise if the array is too
    large.
    """
    with wrap_parse_errors():
        is_version_1 = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        validate_header(shape, dtype)
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


class ArchiveReader:
    """An `.npz` reader that validates each size before allocating.

    Malformed data raises ValueError.
    """

    def __init__(self, file: BinaryIO, *, require_finite: bool) -> None:
        self._should_require_finite = require_finite
        self._remaining_bytes = os.fstat(file.fileno()).st_size + MAX_EXPANSION_BYTES
        with wrap_parse_errors():
            self._zip = zipfile.ZipFile(file)
        # A zip directory has no checksum, and a corrupt comment length hides later members.
        if any(entry.comment for entry in self._zip.infolist()):
            raise ValueError("the ZIP directory is corrupt")
        self._members = {name.removesuffix(".npy") for name in self._zip.namelist()}
        self.has_arrays = any(name.endswith(".npy") for name in self._zip.namelist())
        self.array_names = sorted(
            name.removesuffix(VALUES_SUFFIX)
            for name in self._members
            if not name.endswith((SHAPE_SUFFIX, MASK_SUFFIX))
        )

    def read_array(self, name: str) -> Array:
        """Read array `name`, of any shape and non-object dtype, within a limit based on the file
        size.
        """
        if name + VALUES_SUFFIX not in self._members:
            return self._read_member(name)
        shape, values = self._read_shape(name), self._read_member(name + VALUES_SUFFIX)
        # A mask has one bit per element, and deflates by a factor of at most 1000.
        if math.prod(shape) * values.itemsize > 16 * self._remaining_bytes:
            raise ValueError(f"{name} is larger than the file allows")
        array = np.zeros(shape, values.dtype)
        self._scatter_values(name, values, array)
        return array

    def has_array(self, name: str) -> bool:
        return name in self._members or name + VALUES_SUFFIX in self._members

    def read_into(self, name: str, array: Array) -> None:
        """Fill `array` from the stored array `name`, which must have the same shape and dtype."""
        if name + VALUES_SUFFIX not in self._members:
            array[...] = self._read_member(name, array.shape, array.dtype)
            return
        values = self._read_member(name + VALUES_SUFFIX)
        validate_array_layout(name, self._read_shape(name), values.dtype, array.shape, array.dtype)
        if array.any():  # Pages that are never written use no memory.
            array[...] = 0
        self._scatter_values(name, values, array)

    def _read_shape(self, name: str) -> tuple[int, ...]:
        shape = self._read_member(name + SHAPE_SUFFIX)
        if shape.dtype != np.int64 or shape.ndim != 1 or not 0 < len(shape) < 32:
            raise ValueError(f"{name} has no shape")
        return tuple(shape.tolist())

    def _scatter_values(self, name: str, values: Array, array: Array) -> None:
        mask = self._read_member(name + MASK_SUFFIX, ((array.size + 7) // 8,), np.dtype(np.uint8))
        indices = np.flatnonzero(np.unpackbits(mask, count=array.size).view(bool))
        if indices.shape != values.shape:
            raise ValueError(f"{name} does not have a value for each bit of its mask")
        array.put(indices, values)

    def _read_member(
        self, name: str, shape: tuple[int, ...] | None = None, dtype: np.dtype | None = None
    ) -> Array:
        if name not in self._members:
            raise ValueError(f"missing: {name}")

        def validate_header(actual_shape: tuple[int, ...], actual_dtype: np.dtype) -> None:
            if shape is not None:
                validate_array_layout(name, actual_shape, actual_dtype, shape, dtype)
            else:
                self._reserve_bytes(name, actual_shape, actual_dtype)

        with wrap_parse_errors():
            entry = self._zip.getinfo(f"{name}.npy")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{name} is compressed in an unknown way")
            with self._zip.open(entry) as member:
                array = read_npy(member, validate_header)
                if member.read(1):  # Reading to the end also verifies the checksum.
                    raise ValueError(f"{name} is too long")
        if self._should_require_finite:
            validate_finite(name, array)
        return array

    def _reserve_bytes(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
        if dtype.hasobject:
            raise ValueError(f"{name} is object, not numbers")
        size = math.prod(shape) * dtype.itemsize
        if not 0 <= size <= self._remaining_bytes:
            raise ValueError(f"{name} is larger than the file allows")
        self._remaining_bytes -= size


@contextmanager
def open_archive(path: Path, *, require_finite: bool = True) -> Iterator[ArchiveReader]:
    with wrap_os_errors(f"read {path}"), _ErrorWrappingReader(io.FileIO(path)) as file:
        with wrap_corruption_errors(path):
            contents = ArchiveReader(file, require_finite=require_finite)
        yield contents


@contextmanager
def wrap_corruption_errors(path: Path) -> Iterator[None]:
    """Convert a ValueError from validating the contents of `path` to `CorruptSaveError`.

    I/O errors and programming errors propagate, since they do not indicate corruption.
    """
    try:
        yield
    except ValueError as error:
        cause = " ".join(str(error).split())[:MAX_CAUSE_LENGTH]
        raise CorruptSaveError(f"{path.name} is damaged or not a save ({cause})") from error


class _ErrorWrappingReader(io.BufferedReader):
    """A reader that raises `TuirlError`, since zipfile reports an OSError as "not a zip file"."""

    def read(self, size: int | None = -1, /) -> bytes:
        with wrap_os_errors(f"read {self.name}"):
            return super().read(size)


@contextmanager
def wrap_parse_errors() -> Iterator[None]:
    """Convert the various exceptions of zipfile, zlib and numpy on malformed data to ValueError."""
    try:
        yield
    except TuirlError, MemoryError:
        raise
    except Exception as error:
        # A corrupt offset causes EINVAL on seek. Any other OSError may be transient.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        raise ValueError(str(error) or type(error).__name__) from error


def validate_array_layout(name: str, shape: object, dtype: object, *expected: object) -> None:
    """Raise ValueError if the `shape` and `dtype` of array `name` differ from `expected`."""
    if (shape, dtype) != expected:
        raise ValueError(f"{name} is {dtype} {shape}, not {expected[1]} {expected[0]}")
