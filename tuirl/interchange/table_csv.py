"""Parse a Q table in delimited text, as written by NumPy, pandas, R, a spreadsheet or tuirl."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.errors import UsageError, truncate_text
from tuirl.formatting import format_quantity

NUMBER_PATTERN = re.compile(r"[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.I)
THOUSANDS_PATTERN = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
SAMPLE_LINE_COUNT = 200


class Row(NamedTuple):
    line_number: int
    cells: list[str]


def parse_table(
    text: str, environment: MdpEnvironment, action_order: Sequence[int]
) -> tuple[Floats, str]:
    """Return the values by state and action, with NaN where missing, and a layout description.

    `action_order[i]` is the action that the file has at index `i`, unless it names the actions.
    """
    state_count, action_count = environment.mdp.state_count, environment.mdp.action_count
    rows = _tokenize_rows(text)
    action_names = [name.casefold() for name in environment.action_names]
    for row_index, row in enumerate(rows[:SAMPLE_LINE_COUNT]):
        headers = [re.sub(r"^q[ _(]|\)$", "", cell.casefold()) for cell in row.cells]
        data_rows = (
            data_row
            for data_row in islice(rows, row_index + 1, None)
            if data_row.cells != row.cells
        )
        if {"state", "action"} <= set(headers) and (value_headers := {"value", "q"} & set(headers)):
            columns = [headers.index(name) for name in ("state", "action", min(value_headers))]
            table = _parse_entry_rows([*data_rows], columns, environment, action_order)
            return table, "a row for each state and action"
        if set(action_names) <= set(headers) and not all(
            map(NUMBER_PATTERN.fullmatch, action_names)
        ):
            return _parse_state_rows(
                [*data_rows], [headers.index(name) for name in action_names], headers, environment
            )

    body = [row for row in rows if not _is_header(row, rows)]
    if not body:
        raise UsageError("the table has no rows of numbers")
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    if (len(body), width) == (action_count, state_count) and state_count != action_count:
        return _parse_values(body, range(state_count), state_count)[
            np.argsort(action_order)
        ].T, "a row for each action"
    if width not in (action_count, action_count + 1):
        raise _create_shape_error(len(body), width, environment)
    headers = rows[0].cells if len(rows[0].cells) == width and rows[0] is not body[0] else []
    columns = (width - action_count + np.argsort(action_order)).tolist()
    return _parse_state_rows(body, columns, headers or [""] * width, environment)


def _tokenize_rows(text: str) -> list[Row]:
    """Split `text` into rows, dropping comment prefixes and empty rows and columns."""
    lines = [line.removeprefix("#") for line in text.replace("−", "-").splitlines()]
    sample = [line for line in lines if line.strip()][-SAMPLE_LINE_COUNT:]
    delimiters = (
        candidate
        for candidate in "\t;|,"
        if 2 * sum(candidate in line for line in sample) > len(sample)
    )
    if (delimiter := next(delimiters, " ")) == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise UsageError(f"line {reader.line_num}: {error}") from None
    rows = [row for row in rows if any(row.cells)]
    # Ignore single-cell titles when determining the non-empty columns.
    table_rows = [row for row in rows if sum(map(bool, row.cells)) > 1] or rows
    used_columns = {column for row in table_rows for column, cell in enumerate(row.cells) if cell}
    return [
        Row(
            row.line_number,
            [cell for column, cell in enumerate(row.cells) if column in used_columns],
        )
        for row in rows
        if table_rows is rows
        or sum(map(bool, row.cells)) > 1
        or NUMBER_PATTERN.fullmatch("".join(row.cells))
    ]


def _is_header(row: Row, rows: list[Row]) -> bool:
    """Return whether `row` is text, or the `0,1,2,3` column labels that pandas writes."""
    nonempty_cells = [cell for cell in row.cells if cell]
    if not any(map(NUMBER_PATTERN.fullmatch, nonempty_cells[1:] or nonempty_cells)):
        return True
    if row.line_number > rows[min(len(rows) - 1, 3)].line_number:
        return False
    if 2 * sum(not NUMBER_PATTERN.fullmatch(cell) for cell in nonempty_cells) > len(nonempty_cells):
        return True
    integers = [_parse_integer(cell) for cell in nonempty_cells if NUMBER_PATTERN.fullmatch(cell)]
    has_fractions = any(not cell.lstrip("-").isdecimal() for cell in rows[-1].cells[1:])
    is_enumeration = row is rows[0] and integers == list(range(len(integers)))
    return (
        is_enumeration and len(integers) > 1 and (has_fractions or len(integers) < len(row.cells))
    )


def _parse_integer(cell: str) -> int | None:
    """Return the integer in `cell`, accepting forms such as `3.0` and `3e+00`, or None."""
    with suppress(ValueError, OverflowError):
        if (number := float(cell.replace(",", "."))) == int(number):
            return int(number)
    return None


def _parse_state_rows(
    body: list[Row], columns: list[int], headers: list[str], environment: MdpEnvironment
) -> tuple[Floats, str]:
    state_count, values = environment.mdp.state_count, _parse_values(body, columns, len(headers))
    label_columns = [column for column in range(len(headers)) if column not in columns]
    if label_columns:
        label_column = headers.index("state") if "state" in headers else label_columns[0]
        table = np.full((state_count, len(columns)), np.nan)
        state_indices = _parse_label_column(body, label_column, "state", environment)
        _reject_duplicates(state_indices, body)
        table[state_indices] = values
        return table, "a row for each state, which it names"
    if len(body) != state_count:
        raise _create_shape_error(len(body), len(columns), environment)
    first_column = values[:, np.argmin(columns)]
    if state_count > 3 and (np.diff(first_column) == 1).all() and first_column[0] in (0, 1):
        # The first column is an index.
        raise _create_shape_error(len(body), len(columns) - 1, environment)
    return values, "a row for each state"


def _parse_entry_rows(
    body: list[Row], columns: list[int], environment: MdpEnvironment, action_order: Sequence[int]
) -> Floats:
    values = _parse_values(body, columns[2:], max(columns) + 1, allow_extra_cells=True)[:, 0]
    states = _parse_label_column(body, columns[0], "state", environment)
    actions = _parse_label_column(body, columns[1], "action", environment, action_order)
    _reject_duplicates(list(zip(states, actions, strict=True)), body)
    table = np.full((environment.mdp.state_count, environment.mdp.action_count), np.nan)
    table[states, actions] = values
    return table


def _parse_label_column(
    body: list[Row], column: int, axis: str, environment: MdpEnvironment, order: Sequence[int] = ()
) -> list[int]:
    """Return the state or action index that each row of `body` has in `column`."""
    cells = [row.cells[column] for row in body]
    indices = resolve_labels(set(cells), axis, environment, order)
    for row, cell in zip(body, cells, strict=True):
        if cell not in indices:
            raise UsageError(
                f"line {row.line_number}: {describe_unknown_label(cell, axis, environment)}"
            )
    return [indices[cell] for cell in cells]


def resolve_labels(
    cells: set[str], axis: str, environment: MdpEnvironment, order: Sequence[int] = ()
) -> dict[str, int]:
    """Map the valid `cells` to states or actions: by name, by number from 0, or all from 1.

    If `order` is given, number `i` stands for `order[i]`.
    """
    count = environment.mdp.action_count if axis == "action" else environment.mdp.state_count
    names = (
        environment.action_names
        if axis == "action"
        else map(environment.get_state_name, range(count))
    )
    by_name = {_normalize_name(name): number for number, name in enumerate(names)}
    labels = {cell: _normalize_label(cell) for cell in cells}
    if not (unique_labels := set(labels.values())) <= by_name.keys():
        base_index = int(unique_labels == {str(number + 1) for number in range(count)})
        by_number = {str(key): index for key, index in enumerate(order or range(count), base_index)}
        by_name = by_number if unique_labels <= by_number.keys() else by_number | by_name
    return {cell: by_name[label] for cell, label in labels.items() if label in by_name}


def describe_unknown_label(label: str, axis: str, environment: MdpEnvironment) -> str:
    example = environment.action_names[0] if axis == "action" else environment.get_state_name(0)
    return (
        f"{truncate_text(label)!r} is no {axis} of {environment.name}, which has "
        f"{format_quantity(environment.mdp.state_count, 'state')} and "
        f"{format_quantity(environment.mdp.action_count, 'action')}; "
        f"expected an index or a name such as {example!r}"
    )


def _normalize_label(cell: str) -> str:
    number = None if "," in cell else _parse_integer(cell)
    return _normalize_name(cell.removeprefix("'")) if number is None else str(number)


def _normalize_name(name: str) -> str:
    return "".join(name.casefold().split())


def _reject_duplicates(keys: list[int] | list[tuple[int, int]], body: list[Row]) -> None:
    first_line_numbers: dict[object, int] = {}
    for key, row in zip(keys, body, strict=True):
        if first_line_numbers.setdefault(key, row.line_number) != row.line_number:
            raise UsageError(f"line {row.line_number} duplicates line {first_line_numbers[key]}")


def _parse_values(
    body: list[Row], columns: list[int] | range, width: int, *, allow_extra_cells: bool = False
) -> Floats:
    for row in body:
        if len(row.cells) < width or (len(row.cells) > width and not allow_extra_cells):
            raise UsageError(
                f"line {row.line_number} has {format_quantity(len(row.cells), 'cell')}, not {width}"
            )
    cells = [(row.line_number, row.cells[column]) for row in body for column in columns]
    comma_cells = [(line_number, cell) for line_number, cell in cells if "," in cell]
    has_decimal_comma = not all(THOUSANDS_PATTERN.fullmatch(cell) for _, cell in comma_cells)
    if comma_cells and not has_decimal_comma and not any("." in cell for _, cell in cells):
        line_number, cell = comma_cells[0]
        raise UsageError(f"line {line_number}: the comma in {cell} may mark decimals or thousands")
    values = []
    for line_number, cell in cells:
        normalized = cell.replace(",", "." if has_decimal_comma else "")
        if has_decimal_comma and cell.rfind(",") > cell.rfind("."):
            normalized = cell.replace(".", "").replace(",", ".")
        try:
            values.append(float(normalized) if cell else math.nan)
        except ValueError:
            raise UsageError(
                f"line {line_number}: {truncate_text(cell)!r} is not a number"
            ) from None
    return np.array(values).reshape(len(body), len(columns))


def _create_shape_error(
    row_count: int, column_count: int, environment: MdpEnvironment
) -> UsageError:
    return UsageError(
        f"the table has {format_quantity(row_count, 'row')} of "
        f"{format_quantity(column_count, 'value')}, but {environment.name} has "
        f"{format_quantity(environment.mdp.state_count, 'state')} and "
        f"{format_quantity(environment.mdp.action_count, 'action')}"
    )
