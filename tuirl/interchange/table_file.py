"""Create an agent from another program's Q table, without executing any code from the file."""

import io
import math
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from tuirl.agents.agent import Agent
from tuirl.array_types import Array, Floats
from tuirl.environments.base import Environment
from tuirl.environments.finite.mdp import MdpEnvironment, require_mdp
from tuirl.errors import UsageError, create_unknown_name_error
from tuirl.fileio import npz
from tuirl.fileio.decoding import decode_text
from tuirl.fileio.filesystem import wrap_os_errors
from tuirl.formatting import format_quantity
from tuirl.interchange.table_csv import parse_table, resolve_labels
from tuirl.interchange.table_json import (
    has_labels,
    load_json_table,
    parse_json_array,
    parse_json_objects,
)

LEARNER_NAME = "q-learning"
MAX_BYTES_PER_VALUE, MAX_OVERHEAD_BYTES = 200, 2**20
"""With `MAX_BYTES_PER_VALUE`, bounds the file size for an environment's table."""
MAX_VALUE = 1e100
ZIP_MAGIC, PICKLE_MAGIC = b"PK", b"\x80"
PICKLE_SUFFIXES = (".pkl", ".pickle", ".p", ".joblib")
TABLE_SUFFIXES = (".npy", ".csv", ".tsv", ".txt", ".json")
SUPPORTED_FORMATS_MESSAGE = "a Q table is read from .npy, .npz, CSV or JSON"


def is_table_file(path: Path) -> bool:
    """Return whether `path` is a Q table rather than a save. Raise UsageError for a pickle."""
    with wrap_os_errors(f"read {path}"), path.open("rb") as file:
        magic = file.read(len(npy.MAGIC_PREFIX))
    if magic.startswith(ZIP_MAGIC):
        with npz.open_archive(path) as members:
            return not {"format", "header"} & set(members.array_names)
    if magic.startswith(PICKLE_MAGIC) or (
        path.suffix.lower() in PICKLE_SUFFIXES and magic != npy.MAGIC_PREFIX
    ):
        raise _create_pickle_error(path, "pickle.load(open(sys.argv[1], 'rb'))")
    return magic == npy.MAGIC_PREFIX or path.suffix.lower() in TABLE_SUFFIXES


def import_q_table(
    path: Path, environment: Environment, actions: Sequence[str] | None = None, **settings: Any
) -> tuple[Agent, str]:
    """Return an evaluated agent with the Q table at `path`, and a one-line parse summary.

    `actions` lists the actions in the file's order. Action names in the file override it.
    """
    environment = require_mdp(
        environment,
        "a Q table is imported for a finite MDP with known "
        f"outcomes, and {environment.name} is not one",
    )
    with wrap_os_errors(f"read {path}"), path.open("rb") as file:
        max_bytes = MAX_OVERHEAD_BYTES + MAX_BYTES_PER_VALUE * environment.mdp.legal.size
        if len(data := file.read(max_bytes + 1)) > max_bytes:
            raise UsageError(f"{path.name} is too large for {_describe_size(environment)}")
    action_order = _parse_action_order(actions, environment)
    if data.startswith(npy.MAGIC_PREFIX):
        table, layout = _reshape_table(_read_npy(data, path), path, environment, action_order)
    elif data.startswith(ZIP_MAGIC):
        table, layout = _reshape_table(_read_npz_table(path), path, environment, action_order)
    elif (text := decode_text(data)) is None:
        raise UsageError(
            f"{path.name} is in an unsupported binary format; {SUPPORTED_FORMATS_MESSAGE}"
        )
    elif path.suffix.lower() == ".json" or re.match(r"\s*(\{|\[\s*[\[{])", text):
        table, layout = _parse_json(text, path, environment, action_order)
    else:
        table, layout = _parse_csv(text, path, environment, action_order)
    # Ignore illegal actions and non-decision states, whose placeholder values vary by program.
    required_mask = environment.mdp.legal & environment.mdp.decision_state_mask[:, None]
    for state, action in np.argwhere(required_mask & ~(np.abs(table) < MAX_VALUE))[:1].tolist():
        value_text = "no value" if np.isnan(table[state, action]) else table[state, action]
        location = (
            f"{environment.action_names[action]} in state {environment.get_state_name(state)}"
        )
        raise UsageError(f"{path.name} has {value_text} for action {location}")
    agent = Agent.create(environment, LEARNER_NAME, **settings)
    agent.q[...] = np.where(required_mask, table, 0)
    agent.add_curve_point()
    action_names = ", ".join(environment.action_names[action] for action in action_order[:12])
    return agent, f"{path.name}: {layout}; the actions are {action_names}"


def _parse_action_order(actions: Sequence[str] | None, environment: MdpEnvironment) -> list[int]:
    if actions is None:
        return list(range(environment.mdp.action_count))
    indices = resolve_labels(set(actions), "action", environment)
    for action in actions:
        if action not in indices:
            raise create_unknown_name_error("action", action.strip(), environment.action_names)
    order = [indices[action] for action in actions]
    if sorted(order) != list(range(environment.mdp.action_count)):
        names = ",".join(environment.action_names[:12])
        raise UsageError(f"--actions must list each action of {environment.name} once: {names}")
    return order


def _read_npy(data: bytes, path: Path) -> Array:
    def validate_header(shape: tuple[int, ...], dtype: np.dtype) -> None:
        if dtype.hasobject:
            raise _create_pickle_error(path, "numpy.load(sys.argv[1], allow_pickle=True).tolist()")
        if not 0 <= math.prod(shape) * dtype.itemsize <= len(data):
            raise ValueError("the data is truncated")

    try:
        return npz.read_npy(io.BytesIO(data), validate_header)
    except UsageError:
        raise
    except (ValueError, MemoryError) as error:
        raise UsageError(f"{path.name} is not a whole .npy file ({error})") from None


def _read_npz_table(path: Path) -> Array:
    with npz.open_archive(path, require_finite=False) as members, npz.wrap_corruption_errors(path):
        preferred_names = [
            name for name in members.array_names if name.lower() in ("q", "qtable", "q_table")
        ]
        if len(names := preferred_names or members.array_names) == 1 and members.has_arrays:
            return members.read_array(names[0])
    if not members.has_arrays:
        raise UsageError(
            f"{path.name} is a ZIP archive with no NumPy arrays, such as a spreadsheet or a "
            f"PyTorch model; {SUPPORTED_FORMATS_MESSAGE}"
        )
    raise UsageError(f"{path.name} has {format_quantity(len(names), 'array')}; name the table `q`")


def _reshape_table(
    table: Array, path: Path, environment: MdpEnvironment, action_order: Sequence[int]
) -> tuple[Floats, str]:
    state_count, action_count = environment.mdp.legal.shape
    columns = np.argsort(action_order)
    if table.dtype.kind not in "fiu":
        raise UsageError(f"{path.name} holds {table.dtype}, not numbers")
    if table.size == state_count * action_count and table.ndim > 1:
        grid_shapes = [
            grid.states.shape for grid in environment.grids if grid.states.size == state_count
        ]
        if (
            table.ndim == 3
            and grid_shapes
            and table.shape[:2] == grid_shapes[0][::-1] != grid_shapes[0]
        ):
            raise UsageError(f"{path.name} has shape {table.shape}; index it by row, then column")
        if table.shape[-1] == action_count:
            return table.reshape(state_count, action_count)[:, columns].astype(
                float
            ), "a row for each state"
        if table.shape == (action_count, state_count):
            return table.T[:, columns].astype(float), "a row for each action"
    raise UsageError(
        f"{path.name} has shape {table.shape}, which does not fit {_describe_size(environment)}"
    )


def _parse_csv(
    text: str, path: Path, environment: MdpEnvironment, action_order: Sequence[int]
) -> tuple[Floats, str]:
    try:
        return parse_table(text, environment, action_order)
    except UsageError as error:
        if path.suffix.lower() in TABLE_SUFFIXES:
            raise UsageError(f"{path.name}: {error}") from None
        message = f"{path.name} is not in a supported format: {SUPPORTED_FORMATS_MESSAGE}"
        raise UsageError(f"{message} (parsed as CSV: {error})") from None


def _parse_json(
    text: str, path: Path, environment: MdpEnvironment, action_order: Sequence[int]
) -> tuple[Floats, str]:
    try:
        document = load_json_table(text)
        if has_labels(document):
            return parse_json_objects(
                document, environment, action_order
            ), "JSON by state and action"
        array = parse_json_array(document)
    except UsageError as error:
        raise UsageError(f"{path.name}: {error}") from None
    return _reshape_table(array, path, environment, action_order)


def _describe_size(environment: MdpEnvironment) -> str:
    state_count, action_count = environment.mdp.legal.shape
    return (
        f"{environment.name}, with {format_quantity(state_count, 'state')} "
        f"and {format_quantity(action_count, 'action')}"
    )


def _create_pickle_error(path: Path, load_expression: str) -> UsageError:
    table_expression = "q['qtable'] if 'qtable' in q else [q[s] for s in sorted(q)]"
    code = (
        f"import sys, pickle, numpy; q = {load_expression}; "
        f"numpy.save('q.npy', ({table_expression}) if isinstance(q, dict) else q)"
    )
    return UsageError(
        f"{path.name} is a pickle, which can run code, so it is not opened. If you trust it, "
        f'make q.npy with: python -c "{code}" {shlex.quote(str(path))}'
    )
