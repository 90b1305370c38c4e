"""Parse a Q table in JSON: indexed by state and then action, or as `agents export` writes it."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.errors import UsageError, truncate_text
from tuirl.formatting import format_quantity
from tuirl.interchange.table_csv import describe_unknown_label, resolve_labels

TABLE_KEYS = ("q", "qtable", "q_table", "table")
"""The keys under which a JSON object may hold the table beside other data."""
RECORD_KEYS = {"state", "action", "value"}

type Entry = tuple[str, str | int, object]
"""A state label, an action label or column index, and a value."""


def load_json_table(text: str) -> Any:
    """Return the JSON array or object that holds the table. All its numbers are floats."""
    try:
        document = json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        position = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"invalid JSON at {position}: {error.msg}") from None
    except RecursionError:
        raise UsageError("the JSON is nested too deeply") from None
    if isinstance(document, dict):
        keys = [key for key in document if key.lower() in TABLE_KEYS]
        document = document[keys[0]] if len(keys) == 1 else document
    if not isinstance(document, list | dict) or not document:
        raise UsageError("expected a non-empty JSON array or object, indexed by state")
    return document


def has_labels(document: Any) -> bool:
    """Return whether `document` identifies states or actions by key, and not only by position."""
    return isinstance(document, dict) or any(isinstance(row, dict) for row in document)


def parse_json_array(document: list[Any]) -> Floats:
    """Convert nested JSON arrays to an array of the same shape."""
    cells = np.array(document, object)
    if any(isinstance(cell, list) for cell in cells.ravel()):
        raise UsageError("the rows of the JSON array differ in length")
    return np.array([*map(_parse_value, cells.ravel())]).reshape(cells.shape)


def parse_json_objects(
    document: Any, environment: MdpEnvironment, action_order: Sequence[int]
) -> Floats:
    """Return the values by state and action, with NaN where `document` has none."""
    entries = _list_entries(document, environment)
    # A position in an array is an index, even where the states' names are numbers too.
    if isinstance(document, list) and not _has_records(document):
        states = {str(index): index for index in range(environment.mdp.state_count)}
    else:
        states = resolve_labels({state for state, _, _ in entries}, "state", environment)
    action_labels = {action for _, action, _ in entries if isinstance(action, str)}
    actions = resolve_labels(action_labels, "action", environment, action_order)
    table = np.full(environment.mdp.legal.shape, np.nan)
    assigned = np.zeros(table.shape, bool)
    for state, action, value in entries:
        if state not in states:
            raise UsageError(describe_unknown_label(state, "state", environment))
        if isinstance(action, str) and action not in actions:
            raise UsageError(describe_unknown_label(action, "action", environment))
        index = states[state], actions[action] if isinstance(action, str) else action_order[action]
        if assigned[index]:
            raise UsageError(f"state {truncate_text(state)} has two values for action {action}")
        table[index], assigned[index] = _parse_value(value), True
    return table


def _has_records(document: Any) -> bool:
    return isinstance(document, list) and all(
        isinstance(row, dict) and row.keys() >= RECORD_KEYS for row in document
    )


def _list_entries(document: Any, environment: MdpEnvironment) -> list[Entry]:
    if _has_records(document):
        return [(str(row["state"]), str(row["action"]), row["value"]) for row in document]
    entries: list[Entry] = []
    for state, row in document.items() if isinstance(document, dict) else enumerate(document):
        if isinstance(row, dict):
            entries += [(str(state), action, value) for action, value in row.items()]
        elif isinstance(row, list) and len(row) == environment.mdp.action_count:
            entries += [(str(state), column, value) for column, value in enumerate(row)]
        else:
            raise UsageError(
                f"entry {truncate_text(state)!r} is "
                f"{truncate_text(json.dumps(row))}; expected a state "
                f"with an array of {format_quantity(environment.mdp.action_count, 'value')} "
                "or an object by action"
            )
    return entries


def _parse_value(value: object) -> float:
    if value is None:
        return math.nan
    if not isinstance(value, float):
        raise UsageError(f"{truncate_text(json.dumps(value))} is not a number")
    return value
