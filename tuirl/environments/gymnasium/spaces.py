"""Gymnasium spaces as plain data, so that an agent can act without Gymnasium installed."""

import hashlib
import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple, Self

import numpy as np
lazy from gymnasium import spaces

from tuirl.array_types import Floats
from tuirl.errors import UsageError

MAX_DIMENSION_COUNT, MAX_ACTION_COUNT = 128, 256
MAX_DISCRETE_LEVELS = 256
"""An integer Box with more values per dimension than this is treated as continuous."""
MAX_MAGNITUDE = 1e9
"""Finite substitute for infinite bounds; larger bounds are clipped to it."""
MAX_HASHED_DIMENSION_COUNT, HASH_BUCKET_COUNT = 1024, 2**18
"""Row count for hashed observations: discrete ones with text or over `MAX_DIMENSION_COUNT`
dimensions.
"""
TEXT_BUCKET_COUNT = 256
"""In an observation with continuous dimensions, text is hashed to a discrete dimension of this
size.
"""
INTEGER_DTYPES = ("bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))


class Dimension(NamedTuple):
    """One scalar component of a flattened observation or action."""

    name: str
    low: float
    high: float
    is_discrete: bool

    @property
    def level_count(self) -> int:
        return int(self.high - self.low) + 1


class SpaceLeaf(NamedTuple):
    """A scalar or array within a nested observation, and its key path."""

    path: tuple[int | str, ...]
    size: int


@dataclass(frozen=True)
class Space:
    """Any nesting of Tuple and Dict around Discrete, MultiDiscrete, MultiBinary, Box and text."""

    parts: tuple[SpaceLeaf, ...]
    dimensions: tuple[Dimension, ...]
    scalar: bool
    """Whether a value of this space is a single scalar."""
    dtype: str = field(default="int64", compare=False)
    """The dtype of actions passed to the environment."""
    text_paths: tuple[tuple[int | str, ...], ...] = ()
    hashed: bool = False
    """Whether the only dimension is a hash of all the parts."""

    def __post_init__(self) -> None:
        sizes = [part.size for part in self.parts]
        is_valid = sizes and min(sizes) > 0 and self.dtype in INTEGER_DTYPES
        is_valid = (
            is_valid
            and (1 if self.hashed else sum(sizes)) == len(self.dimensions) <= MAX_DIMENSION_COUNT
        )
        for name, low, high, is_discrete in self.dimensions:
            is_valid = (
                is_valid and name.isprintable() and -MAX_MAGNITUDE <= low <= high <= MAX_MAGNITUDE
            )
            is_valid = is_valid and (not is_discrete or low % 1 == high % 1 == 0)
        if not is_valid:
            raise UsageError("the observation or action space is malformed")

    @classmethod
    def from_gymnasium(cls, space: Any, role: str) -> Self:
        """Convert the Gymnasium `space`. `role` is `observations` or `actions`."""
        leaves = [*_iterate_leaves(space, (), role)]
        size = sum(low.size for _, low, _, _ in leaves)
        parts = tuple(SpaceLeaf(path, low.size) for path, low, _, _ in leaves)
        text_paths = tuple(path for path, *_ in leaves if _is_text(reduce(getitem, path, space)))
        is_hashable = role == "observations" and all(is_discrete for *_, is_discrete in leaves)
        max_size = MAX_HASHED_DIMENSION_COUNT if is_hashable else MAX_DIMENSION_COUNT
        if not 0 < size <= max_size:
            raise UsageError(
                f"the {role} have {size:,} dimensions; a table takes 1 to {max_size:,}"
            )
        if is_hashable and (text_paths or size > MAX_DIMENSION_COUNT):
            dimension = Dimension("hash", 0.0, HASH_BUCKET_COUNT - 1.0, True)
            return cls(parts, (dimension,), scalar=False, text_paths=text_paths, hashed=True)
        dimensions = [
            Dimension(
                _format_dimension_name(path, index, low.size),
                *_clip_bounds(low.flat[index], high.flat[index]),
                is_discrete,
            )
            for path, low, high, is_discrete in leaves
            for index in range(low.size)
        ]
        scalar = not leaves[0][0] and leaves[0][1].ndim == 0
        dtype = str(space.dtype) if str(space.dtype) in INTEGER_DTYPES else "int64"
        return cls(parts, tuple(dimensions), scalar, dtype, text_paths)

    @property
    def is_discrete(self) -> bool:
        return all(dimension.is_discrete for dimension in self.dimensions)

    @property
    def level_counts(self) -> list[int]:
        return [dimension.level_count for dimension in self.dimensions]

    @property
    def size(self) -> float:
        """The number of distinct values; infinite if any dimension is continuous."""
        return math.prod(self.level_counts) if self.is_discrete else math.inf

    def flatten_into(self, value: Any, output: Floats) -> None:
        if self.hashed:
            output[0] = self._hash_value(value)
            return
        start = 0
        for path, size in self.parts:
            part = reduce(getitem, path, value) if path else value
            if path in self.text_paths:
                part = zlib.crc32(str.encode(part)) % TEXT_BUCKET_COUNT
            output[start : start + size] = part if size == 1 else np.ravel(part)
            start += size

    def _hash_value(self, value: Any) -> int:
        digest = hashlib.blake2b(digest_size=8)
        for path, _ in self.parts:
            part = reduce(getitem, path, value)
            is_text = path in self.text_paths
            digest.update(
                str.encode(part) + b"\0" if is_text else np.asarray(part, "<i8").tobytes()
            )
        return int.from_bytes(digest.digest()) % HASH_BUCKET_COUNT

    def flatten_validated(self, value: Any) -> Floats:
        """Return `value` as a flat array. Raise UsageError if it is not in this space."""
        flat_value = np.empty(len(self.dimensions))
        try:
            self.flatten_into(value, flat_value)
            parts = (reduce(getitem, path, value) for path, _ in self.parts)
            is_valid = [*map(np.size, parts)] == [size for _, size in self.parts] and all(
                (low <= component <= high and component % 1 == 0)
                if is_discrete
                else math.isfinite(component)
                for component, (_, low, high, is_discrete) in zip(
                    flat_value.tolist(), self.dimensions, strict=True
                )
            )
        except TypeError, ValueError, LookupError, OverflowError:
            is_valid = False
        if not is_valid:
            raise UsageError(
                f"{' '.join(repr(value).split())[:60]} is not in the observation space"
            )
        return flat_value

    def decode_action(self, index: int) -> Any:
        """Return the action with flat `index`, in the format that `env.step` accepts."""
        lower_bounds = [int(dimension.low) for dimension in self.dimensions]
        if not self.scalar:
            return np.add(np.unravel_index(index, self.level_counts), lower_bounds).astype(
                self.dtype
            )
        action = index + lower_bounds[0]
        return action if self.dtype == "int64" else np.dtype(self.dtype).type(action)


def _iterate_leaves(
    space: Any, path: tuple[int | str, ...], role: str
) -> Iterator[tuple[Any, ...]]:
    """Yield the key path, lower bounds, upper bounds and discreteness of each leaf of `space`."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        children = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, subspace in children:
            yield from _iterate_leaves(subspace, (*path, key), role)
    elif isinstance(space, spaces.Discrete):
        yield path, np.array(space.start), np.array(space.start + space.n - 1), True
    elif isinstance(space, spaces.MultiDiscrete):
        yield path, space.start, space.start + space.nvec - 1, True
    elif isinstance(space, spaces.MultiBinary):
        yield path, np.zeros(space.shape), np.ones(space.shape), True
    elif isinstance(space, spaces.Box):
        has_few_levels = (space.high.astype(float) - space.low).max(initial=0) < MAX_DISCRETE_LEVELS
        yield path, space.low, space.high, bool(has_few_levels and space.low.dtype.kind in "iub")
    elif role == "observations" and _is_text(space):
        yield path, np.array(0), np.array(TEXT_BUCKET_COUNT - 1), True
    else:
        raise UsageError(f"the {role} contain a {type(space).__name__}, which no table can index")


def _is_text(space: Any) -> bool:
    """Return whether `space` has a string dtype, like Text and MiniGrid's MissionSpace."""
    return space.dtype is not None and space.dtype.kind == "U"


def _format_dimension_name(path: tuple[int | str, ...], index: int, size: int) -> str:
    keys = [*path, index] if size > 1 else path
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    return name[1:] if name.startswith(".") else f"x{name}"


def _clip_bounds(low: float, high: float) -> tuple[float, float]:
    return max(float(low), -MAX_MAGNITUDE), min(float(high), MAX_MAGNITUDE)
