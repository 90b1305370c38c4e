"""Save and restore the numeric state of wrappers, such as a running mean.

Values learned under `NormalizeObservation` are only valid with the training statistics, so these
are stored with the tables, as JSON in a zero-padded byte array.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from gymnasium import Env, Space
lazy from gymnasium.envs.registration import EnvSpec

from tuirl.array_types import Array
from tuirl.environments.gymnasium.wrappers import is_transparent, list_layers

STATE_BUFFER_BYTES = 2**16
MAX_ARRAY_SIZE = 2048
MAX_DEPTH = 3


class WrapperState:
    """The numeric attributes of the wrappers of one environment."""

    def __init__(self, env: Any) -> None:
        self._wrappers = [
            wrapper for wrapper in list_layers(env)[:-1] if not is_transparent(wrapper)
        ]
        self._initial = self._encode_attributes()

    def save_to_buffer(self, buffer: Array) -> None:
        """Write the changed attributes to `buffer`, omitting the largest if they exceed its
        size.
        """
        if not self._wrappers:
            return
        saved = decode_state(buffer)
        entries = [
            f"{json.dumps(path)}:{text}"
            for path, text in self._encode_attributes().items()
            if path in saved or text != self._initial.get(path)
        ]
        entries.sort(key=len)
        while len(text := "{" + ",".join(entries) + "}") > len(buffer):
            entries.pop()
        # One write under the GIL, as another thread may be reading it for an evaluation.
        buffer.data[:] = text.encode().ljust(len(buffer), b"\0")

    def restore_from_buffer(self, buffer: Array) -> None:
        saved = decode_state(buffer)
        for path, owner, key in list(self._list_attributes()):
            if path in saved:
                value, current = saved[path], owner[key]
                if isinstance(current, np.ndarray) and current.dtype.kind == "f":
                    value = np.array(value, current.dtype)
                owner[key] = np.array(value) if isinstance(value, list) else value

    def _encode_attributes(self) -> dict[str, str]:
        return {
            path: json.dumps(np.asarray(owner[key]).tolist())
            for path, owner, key in self._list_attributes()
        }

    def _list_attributes(self) -> Iterator[tuple[str, dict[str, Any], str]]:
        for index, wrapper in enumerate(reversed(self._wrappers)):
            yield from _iterate_numeric_attributes(
                vars(wrapper), f"{index}.{type(wrapper).__name__}", MAX_DEPTH
            )


def decode_state(buffer: Array) -> dict[str, Any]:
    """Return the values in `buffer` by attribute path. Raise ValueError if it is malformed."""
    try:
        state = json.loads(bytes(buffer.data).rstrip(b"\0") or b"{}")
    except RecursionError:
        state = None
    if not isinstance(state, dict):
        raise ValueError("wrapper_state is not a JSON object")
    return state


def _iterate_numeric_attributes(
    owner: dict[Any, Any], prefix: str, depth: int
) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Yield the path, dictionary and key of each number, small array or None in `owner`."""
    for key, value in owner.items():
        if not isinstance(key, str) or isinstance(value, Env | Space | EnvSpec) or callable(value):
            continue
        if isinstance(value, np.ndarray | np.generic):
            if value.dtype.kind in "biuf" and value.size <= MAX_ARRAY_SIZE:
                yield f"{prefix}.{key}", owner, key
        elif value is None or isinstance(value, int | float):
            yield f"{prefix}.{key}", owner, key
        elif depth > 1:
            members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
            yield from _iterate_numeric_attributes(members, f"{prefix}.{key}", depth - 1)
