"""Tokenize the grid lines of a maze file: ASCII art, delimited text or a list literal."""

import ast
import csv
import re
import textwrap
import warnings
from itertools import count
from string import ascii_uppercase
from typing import NamedTuple

from tuirl.environments.maze.maze import MAX_SIDE
from tuirl.errors import UsageError

BLANK = " "
EXPLICIT_FLOOR_SYMBOLS = frozenset("._0FM·")
"""In a grid that contains one of these, blanks do not denote floor cells."""
MARKERS = frozenset("SGEFTDABP$23MXC")
"""The characters other than walls and floor that a drawing may contain."""
NUMBER_PATTERN = re.compile(r"[-+]?(\d++[.,]?\d*|[.,]\d+)(E[-+]?\d+)?")
EDGE_WALL_PATTERN = re.compile(r"([+O.])([- ]{1,4}\1){2,}|([+O])-{2,4}\3")
"""Matches the top line of a maze whose walls are drawn between cells, such as +--+--+."""


class LineError(UsageError):
    def __init__(self, message: object, line_number: int) -> None:
        super().__init__(str(message))
        self.line_number = line_number


class Row(NamedTuple):
    line_number: int
    cells: list[str]


NumberedLines = dict[int, str]
"""Maps a line number to its text."""


def tokenize_grid(lines: NumberedLines) -> list[Row]:
    """Split `lines` into cells, each an uppercase character, `BLANK` or a normalized number."""
    nonblank_line_numbers = [line_number for line_number, line in lines.items() if line.strip()]
    if not nonblank_line_numbers:
        return []
    if "[" in lines[nonblank_line_numbers[0]] or re.fullmatch(
        r"\s*\(?([\"'])[^\"']*\1,?\s*", lines[nonblank_line_numbers[0]]
    ):
        rows = _parse_list_literal(lines, nonblank_line_numbers[0])
        if rows is not None:
            return rows
    lines = {line_number: line.upper() for line_number, line in lines.items()}
    for delimiter in "\t;,":
        if rows := _parse_delimited(lines, delimiter):
            return rows
    lines = {line_number: re.sub(r"[\[\]{}\"']", "", line) for line_number, line in lines.items()}
    if not any(line.strip() for line in lines.values()):
        return []
    if (
        EDGE_WALL_PATTERN.fullmatch(top_line := lines[nonblank_line_numbers[0]].strip())
        and "-" in top_line
    ):
        return _parse_edge_walls(
            {line_number: lines[line_number] for line_number in nonblank_line_numbers}
        )
    return (
        _parse_ascii_art(lines)
        if is_digit_drawing(lines)
        else _parse_space_separated(lines) or _parse_ascii_art(lines)
    )


def is_digit_drawing(lines: NumberedLines) -> bool:
    """Return whether a single digit, 0 or 1, denotes walls, so that spaces are floor cells."""
    rows = [line.rstrip().upper() for line in lines.values() if line.strip()]
    if set("".join(rows)) - MARKERS - {BLANK} not in ({"0"}, {"1"}):
        return False
    widths = [len(row) for row in rows]
    # Separators are single spaces between single cells, or are in the same columns in every row.
    return (
        widths.count(max(widths)) > 1
        and any(BLANK in row.strip() for row in rows)
        and any(re.search(r"\S\S|\S {3}", row) for row in rows)
        and len({re.sub(r"\S", "0", row.strip()) for row in rows}) > 1
    )


def validate_width(cell_count: int, line_number: int) -> None:
    if cell_count > MAX_SIDE:
        limit_message = f"a maze is at most {MAX_SIDE}x{MAX_SIDE}"
        raise LineError(f"this row has {cell_count:,} cells: {limit_message}", line_number)


def normalize_cell(text: str) -> str:
    text = text.strip().upper()
    return (
        f"{float(text.replace(',', '.')):z.15g}"
        if NUMBER_PATTERN.fullmatch(text)
        else text or BLANK
    )


def _is_cell(text: str) -> bool:
    return len(text) == 1 or bool(NUMBER_PATTERN.fullmatch(text))


def _parse_list_literal(lines: NumberedLines, first_line_number: int) -> list[Row] | None:
    """Parse a Python or JSON list of strings or lists without executing it.

    Return None on failure.
    """
    text = "\n".join(lines.values())
    literal = text[text.find("[") : text.rfind("]") + 1] if "[" in text else f"[{text}]"
    # Prevent implicit string concatenation.
    if re.search(r"[\"'][^\S\n]*\n\s*[\"']", literal):
        literal = re.sub(r"([\"'])\s*\n", r"\1,\n", literal)
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(literal)
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return None
    if not isinstance(value, list | tuple):
        return None
    if len(value) == 1 and isinstance(value[0], tuple):
        value = value[0]
    if all(isinstance(row, str) for row in value):
        rows = [row.upper() for row in value]
        return (
            None
            if rows and "[" in "".join(rows)
            else tokenize_grid(dict(enumerate(rows, first_line_number)))
        )
    if all(isinstance(row, list | tuple) for row in value):
        return [
            Row(line_number, [normalize_cell(str(element)) for element in row])
            for line_number, row in enumerate(value, first_line_number)
        ]
    return None


def _parse_delimited(lines: NumberedLines, delimiter: str) -> list[Row]:
    """Parse `lines` as CSV with `delimiter`.

    Return an empty list if they are not in that format.
    """
    if any(delimiter not in line for line in lines.values() if len(line.strip()) > 1):
        return []
    rows = []
    for line_number, line in lines.items():
        if delimiter in line or line.strip():
            unbracketed = re.sub(r"[\[\]{}']", "", line)
            try:
                fields = next(
                    csv.reader([unbracketed], delimiter=delimiter, skipinitialspace=True), []
                )
            except csv.Error as error:
                raise LineError(error, line_number) from None
            rows.append(Row(line_number, [normalize_cell(field) for field in fields]))
    rows = _strip_index_labels(rows)
    symbols = {cell for row in rows for cell in row.cells}
    cell_counts = [sum(cell != BLANK and _is_cell(cell) for cell in row.cells) for row in rows]
    if max(cell_counts, default=0) < 2 and (
        not all(map(_is_cell, symbols)) or all(len(row.cells) < 2 for row in rows)
    ):
        return []
    if not symbols & EXPLICIT_FLOOR_SYMBOLS:
        # One trailing empty row can be a corridor. Two or more are spreadsheet padding.
        if all(set(row.cells) == {BLANK} for row in rows[-2:]):
            while rows and set(rows[-1].cells) == {BLANK}:
                rows.pop()
        return _pad_rows(rows) if rows and BLANK in symbols else rows
    # Floor cells are explicit, so empty rows and columns are spreadsheet padding.
    rows = [row for row in rows if set(row.cells) != {BLANK}]
    used_columns = {
        column for row in rows for column, cell in enumerate(row.cells) if cell != BLANK
    }
    return [
        Row(line_number, [cell for column, cell in enumerate(cells) if column in used_columns])
        for line_number, cells in rows
    ]


def _strip_index_labels(rows: list[Row]) -> list[Row]:
    """Remove a header row or a first column that only enumerates the columns or rows."""

    def is_enumeration(labels: list[str]) -> bool:
        sequences = (map(str, count(0)), map(str, count(1)), ascii_uppercase)
        return len(labels) > 2 and any(
            labels == [label for label, _ in zip(sequence, labels, strict=False)]
            for sequence in sequences
        )

    if rows and is_enumeration([cell for cell in rows[0].cells if cell != BLANK]):
        rows = rows[1:]
    if is_enumeration([cell for row in rows for cell in row.cells[:1]]):
        rows = [Row(line_number, cells[1:]) for line_number, cells in rows]
    return rows


def _parse_space_separated(lines: NumberedLines) -> list[Row]:
    """Parse a grid with explicit floor cells.

    Return an empty list if spaces are not just separators.
    """
    token_rows = [
        Row(line_number, line.split()) for line_number, line in lines.items() if line.strip()
    ]
    separated_rows = [Row(line, [*map(normalize_cell, cells)]) for line, cells in token_rows]
    if all(len(row.cells) > 1 and all(map(_is_cell, row.cells)) for row in separated_rows):
        rows, has_regular_spacing = (
            separated_rows,
            not any(re.search(r"\S {3,}\S", line) for line in lines.values()),
        )
    else:
        rows = [Row(line, [*"".join(cells)]) for line, cells in token_rows]
        has_regular_spacing = all(len(row.cells) == 1 for row in token_rows)
    if not any(EXPLICIT_FLOOR_SYMBOLS.intersection(row.cells) for row in rows):
        return []
    is_rectangular = len({len(row.cells) for row in rows}) == 1
    return rows if is_rectangular or has_regular_spacing else []


def _parse_ascii_art(lines: NumberedLines) -> list[Row]:
    """Parse a grid in which a space is a floor cell."""
    width = max(len(line) for line in lines.values() if line.strip())
    grid_lines = {
        line_number: line
        for line_number, line in lines.items()
        if line.strip() or len(line) == width
    }
    stripped_lines = [line.strip() for line in grid_lines.values() if line.strip()]
    corners = {
        stripped_lines[0][0],
        stripped_lines[0][-1],
        stripped_lines[-1][0],
        stripped_lines[-1][-1],
    }
    has_frame = (
        len(stripped_lines) > 2 and not corners & set("SGEAB") and len(stripped_lines[0]) > 2
    )
    if has_frame or not any(BLANK in line for line in grid_lines.values()):
        # Blanks outside a frame are only indentation.
        grid_lines = {
            line_number: line.rstrip() for line_number, line in grid_lines.items() if line.strip()
        }
        grid_lines = dict(
            zip(
                grid_lines, textwrap.dedent("\n".join(grid_lines.values())).split("\n"), strict=True
            )
        )
    if has_frame and not any(line[1::2].strip() for line in grid_lines.values()):
        grid_lines = {line_number: line[::2] for line_number, line in grid_lines.items()}
    for line_number, line in grid_lines.items():
        if "\t" in line:
            raise LineError(
                "a tab among spaces could be any number of cells; use spaces", line_number
            )
    rows = [Row(line_number, [*line]) for line_number, line in grid_lines.items()]
    return _pad_rows(rows) if any(BLANK in row.cells for row in rows) else rows


def _pad_rows(rows: list[Row]) -> list[Row]:
    """Pad `rows` to equal width with blanks, because editors strip trailing whitespace."""
    width, line_number = max((len(row.cells), row.line_number) for row in rows)
    validate_width(width, line_number)
    return [
        Row(row_line_number, cells + [BLANK] * (width - len(cells)))
        for row_line_number, cells in rows
    ]


def _parse_edge_walls(lines: NumberedLines) -> list[Row]:
    """Parse the +--+--+ format. Each corner, wall segment and room becomes one cell."""
    first_line = next(iter(lines.values()))
    top_line, dedented_lines = (
        first_line.strip(),
        [line[len(first_line) - len(first_line.lstrip()) :] for line in lines.values()],
    )
    cell_width = top_line.index(top_line[0], 1)
    validate_width(2 * (len(top_line) // cell_width) + 1, next(iter(lines)))
    rows = []
    for row_index, (line_number, line) in enumerate(zip(lines, dedented_lines, strict=True)):
        line, cells = line.ljust(len(top_line)), []
        for corner_column in range(0, len(top_line), cell_width):
            segment = line[corner_column + 1 : corner_column + cell_width].strip()
            cells += [line[corner_column] if row_index % 2 else "#", segment[:1] or BLANK]
        rows.append(Row(line_number, ["#" if cell in "-|" else cell for cell in cells[:-1]]))
    return rows
