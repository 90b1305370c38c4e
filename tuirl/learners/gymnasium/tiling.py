"""Map an observation to table rows: a single row, or with tile coding one row per tiling.

Tilings are grids over the same dimensions, each offset by a fraction of a tile (Sutton and Barto,
section 9.5.4). If a grid over all dimensions would be too large, each tiling covers a subset of
them.
"""

import math
from typing import Any, Self

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.gymnasium.sampled import MAX_TABLE_ENTRIES, SampledEnvironment
from tuirl.environments.gymnasium.spaces import MAX_MAGNITUDE
from tuirl.errors import UsageError
from tuirl.jit.decorators import jitable
from tuirl.jit.records import ExtensibleNamedTuple

MAX_TILES_PER_TILING = 20_000
MAX_CONTINUOUS_DIMENSIONS = 4
"""Maximum number of continuous dimensions in one tiling."""
MAX_BOUND_RATIO = 1000
"""A dimension whose bounds exceed the observed range by this factor is treated as unbounded."""
MAX_NORMALIZED_VALUE = 1 - 1e-9


class TileCoder(ExtensibleNamedTuple):
    """A set of tilings. The first five fields are indexed by dimension, the others by tiling."""

    centres: Floats
    radii: Floats
    squash_flags: Floats
    """1 for an unbounded dimension, else 0.

    Such a dimension is squashed into a finite range, of which the observed values span the middle
    70%.
    """
    cell_counts: Floats
    discrete_mask: Bools
    tile_offsets: Floats
    strides: Ints
    """0 for a dimension that a tiling does not cover."""
    row_offsets: Ints
    """The first row of each tiling, followed by the total row count."""

    @jitable
    def compute_position(self, value: Any, dimension: Any) -> Any:
        """Return the distance of `value` from the lower bound, in tiles.

        `dimension` is an index, or in uncompiled code also a slice.
        """
        normalized = np.minimum(
            np.maximum((value - self.centres[dimension]) / self.radii[dimension], -1e9), 1e9
        )
        normalized = normalized / np.sqrt(
            1 + self.squash_flags[dimension] * normalized * normalized
        )
        return (
            (1 + np.minimum(np.maximum(normalized, -1.0), MAX_NORMALIZED_VALUE))
            / 2
            * self.cell_counts[dimension]
        )

    @jitable
    def write_rows(self, observation: Floats, rows: Ints) -> None:
        """Write the active row of each tiling for `observation` into `rows`."""
        for tiling in range(len(rows)):
            rows[tiling] = self.row_offsets[tiling]
        for dimension in range(len(observation)):
            value = observation[dimension]
            if not abs(value - self.centres[dimension]) <= (
                self.radii[dimension] if self.discrete_mask[dimension] else math.inf
            ):
                raise ValueError("an observation is outside observation_space")
            position = self.compute_position(value, dimension)
            for tiling in range(len(rows)):
                tile = int(position + self.tile_offsets[tiling, dimension])
                rows[tiling] += tile * self.strides[tiling, dimension]

    def compute_rows(self, observations: Floats) -> Ints:
        """Return the active rows for an array of `observations`; a vectorized `write_rows`."""
        positions = self.compute_position(observations, slice(None))[..., None, :]
        tiles = (positions + self.tile_offsets).astype(np.int64)
        rows: Ints = (tiles * self.strides).sum(axis=-1) + self.row_offsets[:-1]
        return rows

    def compute_cell_centres(self, dimension: int, count: int) -> Floats:
        """Return `count` values of `dimension`, evenly spaced across its tiles."""
        normalized = (np.arange(count) + 0.5) / count * 2 - 1
        normalized /= np.sqrt(1 - self.squash_flags[dimension] * normalized * normalized)
        cell_centres: Floats = self.centres[dimension] + self.radii[dimension] * normalized
        return cell_centres.round() if self.discrete_mask[dimension] else cell_centres

    @classmethod
    def from_environment(
        cls,
        environment: SampledEnvironment,
        tile_count: int,
        tiling_count: int,
        *,
        is_tabular: bool,
    ) -> Self:
        """Create the tilings for `environment`.

        If `is_tabular`, create one unshifted grid over all dimensions.
        """
        dimensions = environment.observations.dimensions
        _, low, high, discrete_mask = (np.array(column) for column in zip(*dimensions, strict=True))
        observed_centres, spreads = (
            np.array(environment.rollout_statistics.centres),
            np.array(environment.rollout_statistics.spreads),
        )
        unbounded_mask = (np.maximum(-low, high) >= MAX_MAGNITUDE) | (
            high - low > MAX_BOUND_RATIO * 2 * spreads
        )
        squash_mask = ~discrete_mask & (unbounded_mask | (high == low))
        centres = np.where(squash_mask, observed_centres, (low + high) / 2)
        radii = np.where(squash_mask, spreads, (high - low + discrete_mask) / 2)
        cell_counts = np.where(discrete_mask, high - low + 1, tile_count)
        # Odd displacements prevent diagonal alignment of the tilings (Miller and Glanz, 1996).
        displacements = 2 * np.cumsum(~discrete_mask) - 1
        tile_offsets = (
            np.outer(np.arange(tiling_count), displacements)
            % tiling_count
            / tiling_count
            * ~discrete_mask
        )
        grid_shape = (cell_counts + (~discrete_mask & (tiling_count > 1))).astype(np.int64).tolist()
        dimension_subsets = (
            [[*range(len(grid_shape))]]
            if is_tabular
            else _select_dimension_subsets(grid_shape, discrete_mask.tolist(), tiling_count)
        )
        sizes = [
            math.prod(grid_shape[dimension] for dimension in subset) for subset in dimension_subsets
        ]
        if sum(sizes) * environment.actions.size > MAX_TABLE_ENTRIES:
            raise UsageError(
                f"a table for {environment.name} would exceed {MAX_TABLE_ENTRIES:,} entries"
            )
        strides = np.zeros(tile_offsets.shape, np.int64)
        for tiling, subset in enumerate(dimension_subsets):
            strides[tiling, subset[::-1]] = np.cumprod(
                [1, *(grid_shape[dimension] for dimension in subset[:0:-1])]
            )
        return cls(
            centres,
            radii,
            1.0 * squash_mask,
            cell_counts,
            discrete_mask,
            tile_offsets,
            strides,
            np.cumsum([0, *sizes]),
        )


def _select_dimension_subsets(
    grid_shape: list[int], discrete_mask: list[bool], tiling_count: int
) -> list[list[int]]:
    """Return the dimensions of each tiling, greedily choosing the least used and least often
    paired.

    The layout of saved tables depends on the result, so it must not change.
    """
    pair_counts, subsets = np.zeros((len(grid_shape), len(grid_shape)), int), []
    for _ in range(tiling_count):
        subset: list[int] = []
        while candidates := [
            candidate
            for candidate in range(len(grid_shape))
            if candidate not in subset
            and (
                not subset
                or math.prod(grid_shape[dimension] for dimension in (*subset, candidate))
                <= MAX_TILES_PER_TILING
            )
            and sum(not discrete_mask[dimension] for dimension in (*subset, candidate))
            <= MAX_CONTINUOUS_DIMENSIONS
        ]:
            subset.append(
                min(
                    candidates,
                    key=lambda candidate: pair_counts[candidate, [candidate, *subset]].sum(),
                )
            )
        pair_counts[np.ix_(subset, subset)] += 1
        subsets.append(sorted(subset))
    return subsets
