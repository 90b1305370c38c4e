"""Read FILE.npz: the arguments of `tuirl.mdp` as arrays, with P dense or in coordinate format."""

import math
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tuirl.array_types import Array
from tuirl.environments.finite.array_mdp.environment import (
    MAX_OUTCOMES,
    MAX_STATES,
    ArrayEnvironment,
    validate_mdp_size,
)
from tuirl.environments.finite.array_mdp.matrices import mdp
from tuirl.errors import UsageError
from tuirl.fileio import npz
from tuirl.formatting import format_quantity

OPTIONAL_ARRAY_NAMES = ("start", "terminal", "legal", "state_names", "action_names", "gamma")
COORDINATE_ARRAY_NAMES = ("action", "state", "successor")
"""The arrays that hold the indices of each probability when P is one-dimensional."""
MAX_ARRAY_BYTES = 2**31
"""The limit on the uncompressed size of one array."""


def read_mdp(path: Path) -> ArrayEnvironment:
    try:
        arrays = _read_arrays(path)
        transitions, rewards = (
            _convert_coordinate_arrays(arrays)
            if arrays["P"].ndim == 1
            else (arrays["P"], arrays["R"])
        )
        options: dict[str, Any] = {
            name: arrays[name] for name in OPTIONAL_ARRAY_NAMES if name in arrays
        }
        environment = mdp(transitions, rewards, name=path.name, **options)
    except UsageError as error:
        raise UsageError(f"{path.name}: {error}") from error
    tables = environment.tables
    start_states = np.flatnonzero(tables.start)
    start_description = (
        f"state {environment.get_state_name(start_states[0])}"
        if len(start_states) == 1
        else f"any of {len(start_states):,}"
    )
    ignored = [
        name
        for name in arrays["names"]
        if name not in ("P", "R", *OPTIONAL_ARRAY_NAMES, *COORDINATE_ARRAY_NAMES)
    ]
    return environment.set_parse_summary(
        f"{path.name}: {format_quantity(len(tables.start), 'state')} "
        f"({tables.terminal.sum():,} terminal), "
        f"{format_quantity(tables.legal.shape[1], 'action')}; episodes start in {start_description}"
        + f"; ignored: {', '.join(ignored[:5])}"
        * bool(ignored)
    )


def _read_arrays(path: Path) -> dict[str, Array]:
    try:
        with npz.wrap_parse_errors(), zipfile.ZipFile(path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            if "header" in names and "P" not in names:
                raise UsageError("this is a saved agent, not a world; see `tuirl agents import`")
            if not {"P", "R"} <= {*names}:
                names_text = ", ".join(names[:8])[:100] or "nothing"
                raise UsageError(
                    f"a world needs arrays named P and R, and the file contains {names_text}"
                )
            requested_names = [
                name
                for name in ("P", "R", *OPTIONAL_ARRAY_NAMES, *COORDINATE_ARRAY_NAMES)
                if name in names
            ]
            arrays = {"names": np.array(names)}
            for name in requested_names:
                with archive.open(f"{name}.npy") as member:
                    arrays[name] = npz.read_npy(member, partial(_validate_array_header, name))
            return arrays
    except UsageError:
        raise
    except OSError as error:
        raise UsageError(f"cannot read the file ({error.strerror or error})") from error
    except (ValueError, MemoryError) as error:
        reason = " ".join(str(error).split())[:100] or type(error).__name__
        raise UsageError(f"not a valid .npz file ({reason})") from error


def _validate_array_header(name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    """Raise UsageError if array `name` is pickled or too large."""
    if dtype.hasobject:
        raise UsageError(
            f"{name} is pickled, which could run code; save sparse matrices as the arrays "
            "action, state, successor and P, or give them to tuirl.mdp in Python"
        )
    if name == "P" and len(shape) == 3:
        validate_mdp_size(shape[1], shape[0])
    if name == "P" and len(shape) == 1 and shape[0] > MAX_OUTCOMES:
        validate_mdp_size(0, 0, shape[0])
    if (byte_count := math.prod(shape) * dtype.itemsize) > MAX_ARRAY_BYTES:
        raise UsageError(
            f"{name} takes {byte_count / 2**30:,.1f} GiB, and the "
            f"limit is {MAX_ARRAY_BYTES >> 30}; list only "
            "the entries that are not 0, as the arrays action, state, successor and P"
        )


def _convert_coordinate_arrays(arrays: dict[str, Array]) -> tuple[list[Any], Any]:
    """Return P as sparse matrices, and R likewise if it has one reward for each entry."""
    probabilities, rewards = arrays["P"], arrays["R"]
    for name in COORDINATE_ARRAY_NAMES:
        indices = arrays.get(name)
        if (
            indices is None
            or indices.shape != probabilities.shape
            or indices.dtype.kind not in "iu"
        ):
            raise UsageError(
                f"P lists {len(probabilities):,} probabilities, so {name} needs as many integers"
            )
        if not len(indices) or not 0 <= indices.min() <= indices.max() < 10 * MAX_STATES:
            raise UsageError(f"{name} must hold numbers from 0 to below {MAX_STATES:,}")
    if probabilities.dtype.kind not in "biuf" or rewards.dtype.kind not in "biuf":
        raise UsageError("P and R must hold real numbers")
    action, state, next_state = (arrays[name] for name in COORDINATE_ARRAY_NAMES)
    state_count, action_count = int(max(state.max(), next_state.max())) + 1, int(action.max()) + 1
    validate_mdp_size(state_count, action_count)

    def build_stacked_matrix(values: Array) -> Any:
        rows = action.astype(np.int32) * state_count + state.astype(np.int32)
        entries = values.astype(float, copy=False), (rows, next_state.astype(np.int32))
        return sparse.csr_array(entries, shape=(action_count * state_count, state_count))

    def split_by_action(matrix: Any) -> list[Any]:
        return [
            matrix[offset : offset + state_count]
            for offset in range(0, action_count * state_count, state_count)
        ]

    transitions = build_stacked_matrix(probabilities)
    if rewards.shape != probabilities.shape:
        return split_by_action(transitions), rewards
    # Duplicate entries sum their probabilities and take the weighted mean of their rewards.
    mean_rewards = build_stacked_matrix(probabilities * rewards)
    mean_rewards.data = np.divide(
        mean_rewards.data,
        transitions.data,
        out=np.zeros(transitions.nnz),
        where=transitions.data != 0,
    )
    return split_by_action(transitions), split_by_action(mean_rewards)
