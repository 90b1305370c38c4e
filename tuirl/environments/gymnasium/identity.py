"""Test whether an environment object equals the one that its registered id creates."""

import random
from contextlib import closing
from types import FunctionType
from typing import Any

import numpy as np
lazy from gymnasium import Env

from tuirl.environments.gymnasium.copy import copy_environment
from tuirl.environments.gymnasium.spaces import Space
from tuirl.environments.gymnasium.survey import sample_random_steps
from tuirl.environments.gymnasium.wrappers import get_step_limit, is_transparent, list_layers

PROBE_STEP_COUNT = 200
MAX_DEPTH = 6
IGNORED_ATTRIBUTES = frozenset(
    {"env", "spec", "_cached_spec", "render_mode", "_np_random", "_np_random_seed"}
    | {"_ezpickle_args", "_ezpickle_kwargs", "_saved_kwargs"}
)


def matches_registered(env: Any, registered: Any) -> bool:
    """Return whether `env` and `registered` have equal layers, step limits and attributes.

    Only `registered` is stepped. Attributes that stepping changes are state, not configuration, and
    are ignored.
    """
    with closing(copy_environment(env)) as duplicate:
        actual = _snapshot_layers(duplicate)
    expected = _snapshot_layers(registered)
    for _ in sample_random_steps(
        registered, Space.from_gymnasium(registered.action_space, "actions"), PROBE_STEP_COUNT
    ):
        pass
    stepped = _snapshot_layers(registered)
    return get_step_limit(env) == get_step_limit(registered) and all(
        actual.get(key) == expected.get(key) or stepped.get(key) != expected.get(key)
        for key in actual.keys() | expected.keys()
    )


def _snapshot_layers(env: Any) -> dict[tuple[int, str], Any]:
    env.reset(seed=0)
    layers = [layer for layer in list_layers(env) if not is_transparent(layer)]
    return {
        (index, name): _snapshot_value(value, MAX_DEPTH)
        for index, layer in enumerate(layers)
        for name, value in (vars(layer) | {"__class__": type(layer)}).items()
        if name not in IGNORED_ATTRIBUTES
    }


def _snapshot_value(value: Any, depth: int) -> Any:
    """Convert `value` to built-in types that compare by content, down to `depth` levels."""
    if value is None or isinstance(value, type | str | bytes | set | frozenset):
        return value
    if isinstance(value, int | float | np.generic | np.ndarray):
        array = np.asarray(value)
        return array.shape, array.dtype.str, array.tobytes()
    if not depth or isinstance(value, Env | random.Random):
        return type(value)
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, _snapshot_value([value.__defaults__, *cells], depth - 1)
    if isinstance(value, list | tuple):
        return [_snapshot_value(item, depth - 1) for item in value]
    items = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return type(value), {
        key: _snapshot_value(item, depth - 1)
        for key, item in items.items()
        if key not in IGNORED_ATTRIBUTES
    }
