"""Parse and format maze files, which consist of option lines and a grid of cells."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tuirl.environments.maze.maze import (
    CLIFF,
    FLOOR,
    MAX_SIDE,
    OBSTACLE,
    PIT,
    WALL,
    Maze,
    MazeError,
)
from tuirl.environments.maze.parser.legend import Legend, infer_legend
from tuirl.environments.maze.parser.options import OPTION_NAMES, MazeSections, classify_lines
from tuirl.environments.maze.parser.tokenizer import (
    LineError,
    NumberedLines,
    Row,
    is_digit_drawing,
    tokenize_grid,
    validate_width,
)
from tuirl.errors import TuirlError, UsageError
from tuirl.fileio.decoding import decode_text
from tuirl.formatting import sanitize_text

MAX_BYTES = 2_000_000
ROW_LIST_MAZE_NAME = "my maze"
"""The name of a maze that is built from a list of rows."""
MAZE_SUFFIXES = ("", ".txt", ".csv", ".tsv", ".maze", ".map", ".lay")
SUPPORTED_FORMATS_MESSAGE = (
    "a world file is a maze as text or CSV, or an MDP as .npz with arrays P and R"
)
ASCII_TRANSLATION = str.maketrans(
    dict(zip("\u00a0\u2212\u2013\u201c\u201d\u2018\u2019", " --\"\"''", strict=True))
    | {"\u2026": "..."}
    | dict.fromkeys("\ufeff\u200b\ufe0f\x1a", "")
)
"""Maps typographic characters to ASCII, and removes invisible ones."""
CELL_TYPE_NAMES = {WALL: "wall", FLOOR: "floor", OBSTACLE: "mud", PIT: "pit", CLIFF: "cliff"}


def read_maze(path: Path) -> Maze:
    name = sanitize_text(path.name)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TuirlError(f"cannot read {sanitize_text(str(path))}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        limit = f"{MAX_SIDE}x{MAX_SIDE} cells and {MAX_BYTES:,} bytes"
        raise UsageError(f"{name} is too large: a maze is at most {limit}")
    if (text := decode_text(data)) is None:
        raise UsageError(f"{name} is not a text file; {SUPPORTED_FORMATS_MESSAGE}")
    try:
        return parse_maze(name, text)
    except UsageError as error:
        if path.suffix.lower() in MAZE_SUFFIXES or SUPPORTED_FORMATS_MESSAGE in str(error):
            raise
        message = f"{name} is not in a supported format: {SUPPORTED_FORMATS_MESSAGE}"
        raise UsageError(f"{message} (parsed as a maze: {error})") from None


def parse_maze_rows(rows: Iterable[Any]) -> Maze:
    """Build a maze from `rows`: strings, or lists of cells."""
    row_list = [*rows]
    if all(isinstance(row, str) for row in row_list):
        return parse_maze(ROW_LIST_MAZE_NAME, "\n".join(row.rstrip("\r\n") for row in row_list))
    for row in row_list:
        if not isinstance(row, Iterable):
            raise UsageError(f"a row of a maze is a string or a list of cells, not {row!r}")
    return parse_maze(ROW_LIST_MAZE_NAME, repr([[*map(_format_cell, row)] for row in row_list]))


def _format_cell(value: object) -> str:
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    return {"True": "1", "False": "0", "None": ""}.get(text, text)


def parse_maze(name: str, text: str) -> Maze:
    line_numbers: dict[int | str, int] = {}
    legend = None
    try:
        _reject_unsupported_formats(text)
        sections = classify_lines(re.sub(r"\x1b\[[\d;]*m", "", text).translate(ASCII_TRANSLATION))
        line_numbers = sections.line_numbers
        rows = _parse_grid(sections.grid)
        line_numbers |= {row_index: row.line_number for row_index, row in enumerate(rows)}
        cells, walls = (
            [cell for row in rows for cell in row.cells],
            sections.options.pop("wall", ""),
        )
        legend = infer_legend(cells, len(rows[0].cells), sections.options, walls)
        maze = Maze(name, legend.build_rows(), **_merge_options(sections, legend))
    except LineError as error:
        raise UsageError(sanitize_text(f"{name}, line {error.line_number}: {error}")) from None
    except MazeError as error:
        terrain_note = (
            f" ({_describe_terrain(legend)})" if legend and "reached" in str(error) else ""
        )
        line_number = line_numbers.get(error.location, 1)
        raise UsageError(
            sanitize_text(f"{name}, line {line_number}: {error}{terrain_note}")
        ) from None
    return maze.set_parse_summary(_format_parse_summary(maze, legend))


def _reject_unsupported_formats(text: str) -> None:
    if re.match(r"\s*type\s+octile", text):
        message = "a Moving AI map has its ends in a .scen file, and diagonal moves"
        raise LineError(f"{message}; keep only the grid, and mark S and G in it", 1)
    if re.match(r'\s*\{\s*"', text):
        raise LineError(f"a JSON object is not supported; {SUPPORTED_FORMATS_MESSAGE}", 1)
    if all(re.search(rf"^[ \t]*{key}[ \t]*:", text, re.M) for key in ("states", "actions", "T")):
        raise LineError(
            f"Cassandra's MDP and POMDP format is not supported; {SUPPORTED_FORMATS_MESSAGE}", 1
        )


def _parse_grid(lines: NumberedLines) -> list[Row]:
    """Return the rectangular grid in `lines`, without any size header."""
    limit_message = f"a maze is at most {MAX_SIDE}x{MAX_SIDE}"
    nonblank_line_numbers = [
        line_number for line_number, line in lines.items() if line.strip(",;\t ")
    ]
    if len(nonblank_line_numbers) > MAX_SIDE + 4:
        raise LineError(f"too many rows: {limit_message}", nonblank_line_numbers[MAX_SIDE])
    rows = _parse_grid_after_size_header(lines, nonblank_line_numbers) or tokenize_grid(lines)
    if not rows or not rows[0].cells:
        raise LineError("there is no grid of cells", 1)
    for line, cells in rows:
        validate_width(len(cells), line)
        if len(cells) != (width := len(rows[0].cells)):
            raise LineError(f"this row has {len(cells)} cells, but the first has {width}", line)
    return rows


def _parse_grid_after_size_header(
    lines: NumberedLines, nonblank_line_numbers: list[int]
) -> list[Row]:
    """Return the grid below a size header, or an empty list if `lines` has no such header."""
    if (
        len(
            {
                re.sub(r"\w", "0", lines[line_number].strip())
                for line_number in nonblank_line_numbers
            }
        )
        < 2
    ):
        return []
    if is_digit_drawing(lines) and not set(lines[nonblank_line_numbers[0]]) & set("23"):
        return []
    declared_sides: list[int] = []
    for line_number in nonblank_line_numbers[:-1]:
        size_match = re.fullmatch(
            r"([1-9]\d{0,2}|0)(?:(?:\s*+[,;xX×]|\s)\s*+(\d{1,3}))?",
            lines[line_number].strip(",;\t "),
        )
        if not size_match:
            break
        declared_sides += [int(side) for side in size_match.groups() if side]
        if len(declared_sides) > 2:
            message = "these numbers could be row and column or x and y; mark S and G in the grid"
            raise LineError(message, line_number)
        rows = tokenize_grid(
            {
                other_line_number: line
                for other_line_number, line in lines.items()
                if other_line_number > line_number
            }
        )
        actual_sides = {len(rows), len(rows[0].cells)} if rows else set()
        # Some headers count rooms only, so that a side of n has 2n + 1 cells.
        if any(
            set(candidate) == actual_sides
            for candidate in (declared_sides, [2 * side + 1 for side in declared_sides])
        ):
            next_line = lines[
                nonblank_line_numbers[nonblank_line_numbers.index(line_number) + 1]
            ].strip()
            if len(declared_sides) == 2 or next_line != str(declared_sides[0]):
                return rows
    if set("".join(map(str, declared_sides))) - set("01"):
        size_text = " by ".join(map(str, declared_sides))
        raise LineError(
            f"the size is given as {size_text}, but the grid below differs",
            nonblank_line_numbers[0],
        )
    return []


def _merge_options(sections: MazeSections, legend: Legend) -> dict[str, Any]:
    prizes = dict(legend.default_options.get("prizes", ()))
    for (row, column), reward in sections.rewards.items():
        if column >= legend.width:
            raise MazeError(f"a reward at ({row},{column}) is not on an open cell", "prizes")
        prizes[row * legend.width + column] = reward
    return legend.default_options | sections.options | {"prizes": tuple(prizes.items())}


def _describe_terrain(legend: Legend) -> str:
    has_numbered_exits = legend.convention == "Berkeley's"
    cell_types = (
        cell_type
        for cell_type in CELL_TYPE_NAMES
        if legend.format_symbols(cell_type) and not (has_numbered_exits and cell_type == PIT)
    )
    return ", ".join(
        f"{CELL_TYPE_NAMES[cell_type]} {legend.format_symbols(cell_type)}"
        for cell_type in cell_types
    )


def _format_parse_summary(maze: Maze, legend: Legend) -> str:
    options_text = f"slip {maze.slip:.3g}, step {maze.step:g}"
    options_text += ", an exit pays on the step out" if maze.exits else f", goal {maze.goal:g}"
    convention_prefix = f"{legend.convention} rules: " if legend.convention else ""
    parts = (
        f"{maze.width}x{maze.height}",
        _describe_terrain(legend),
        legend.endpoint_description,
        convention_prefix + options_text,
    )
    return f"Read {maze.name} as " + "; ".join(filter(None, parts))


def format_maze(maze: Maze) -> str:
    """Return the text that `parse_maze` reads as `maze`, omitting options that have default
    values.
    """
    lines = []
    for key in OPTION_NAMES:
        value = getattr(maze, key)
        # In a grid without walls, X is parsed as a wall unless a `pit` option is present.
        if value != getattr(Maze, key) or (key == "pit" and PIT in maze.cells):
            with suppress(TypeError):
                value = " ".join(map(str, value))
            lines.append(f"{key}: {'yes' if value is True else value}")
    lines += [f"reward {maze.get_state_name(state)}: {reward}" for state, reward in maze.prizes]
    return "\n".join([*lines, *maze.rows]) + "\n"
