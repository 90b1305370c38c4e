"""Parse the non-grid lines of a maze file: options, sizes, titles and comments."""

import re
from dataclasses import dataclass, field
from typing import Any

from tuirl.environments.maze.maze import REWARD_FIELDS
from tuirl.environments.maze.parser.tokenizer import NUMBER_PATTERN, LineError, NumberedLines
from tuirl.errors import UsageError, create_unknown_name_error

OPTION_NAMES = ("slip", *REWARD_FIELDS, "wind", "discount", "exits")
OPTION_ALIASES = {"mud": "obstacle", "noise": "slip", "gamma": "discount", "walls": "wall"}
SIZE_OPTION_NAMES = ("size", "width", "height", "rows", "cols", "columns")
CELL_LETTERS = frozenset("SGWXCMFHEABPO")
COORDINATE_PATTERN = r"\(?\s*+(\d{1,9})(?:\s*+,|\s)\s*+(\d{1,9})\s*+\)?"
COMMENT_START_PATTERN = r"(?<!\s)\s++(#|//)"
"""The lookbehind allows one attempt for each run of whitespace, so a search takes linear time."""


@dataclass
class MazeSections:
    """The lines of a maze file, classified into grid, options and cell rewards."""

    grid: NumberedLines = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    rewards: dict[tuple[int, int], float] = field(default_factory=dict)
    """Cell rewards by (row, column)."""
    line_numbers: dict[int | str, int] = field(default_factory=dict)


def classify_lines(text: str) -> MazeSections:
    sections, text_line_numbers = MazeSections(), set()
    for line_number, line in enumerate(text.splitlines(), 1):
        # A spreadsheet quotes a line that has a comma, and pads it to the width of the grid.
        stripped_line = line.strip(",;\t ").strip('"')
        has_cells = sum(len(field.strip(' "')) == 1 for field in re.split("[,;\t]", line)) > 1
        if (
            stripped_line == "#" and line_number > 1 and not sections.grid
        ):  # An empty line of an opening comment.
            continue
        try:
            if (_is_comment(stripped_line) and not has_cells) or _parse_option_line(
                sections, stripped_line, line_number
            ):
                continue
        except UsageError as error:
            raise LineError(error, line_number) from None
        if (
            _has_word(stripped_line)
            and not has_cells
            and not re.search(r"[#%.|]{2}|[][]", stripped_line)
        ):
            text_line_numbers.add(line_number)
        sections.grid[line_number] = re.sub(
            COMMENT_START_PATTERN + r" +[^\W\d_]{3,} [\w ,.']*$", "", line
        )
    # Text above or below the grid is discarded. Text inside it is kept, to raise an error later.
    grid_line_numbers = [
        line_number
        for line_number, line in sections.grid.items()
        if line.strip(",;\t ") and line_number not in text_line_numbers
    ]
    width = len(sections.grid[grid_line_numbers[0]].strip()) if grid_line_numbers else 0
    for line_number in sorted(text_line_numbers):
        words = sections.grid[line_number].split()
        is_mistyped_row = len(words) == 1 and len(words[0]) == width and not words[0].istitle()
        if not grid_line_numbers or not (
            is_mistyped_row or grid_line_numbers[0] < line_number < grid_line_numbers[-1]
        ):
            sections.grid.pop(line_number)
            if not sections.grid.get(line_number + 1, "").strip(",;\t"):
                sections.grid.pop(line_number + 1, None)
    return sections


def _has_word(line: str) -> bool:
    words = (set(word) for word in re.findall(r"[^\W\d_]{3,}", line.upper()))
    return any(len(letters) > 1 and letters - CELL_LETTERS for letters in words)


def _is_comment(line: str) -> bool:
    if line.startswith(("//", "```", "sep=")):
        return True
    comment_match = re.match(r"[#%;]+\s*(.*)", line)
    return bool(
        comment_match
        and (_has_word(comment_match[1]) or re.fullmatch(r"\d+ ?[xX] ?\d+", comment_match[1]))
    )


def _parse_option_line(sections: MazeSections, line: str, line_number: int) -> bool:
    """Record `line` in `sections` if it is an option, and return whether it was consumed."""
    if reward_match := re.fullmatch(rf"reward\s*+{COORDINATE_PATTERN}\s*[:=](.*)", line, re.I):
        sections.rewards[int(reward_match[1]), int(reward_match[2])] = _parse_number(
            "a reward", reward_match[3].strip()
        )
        sections.line_numbers["prizes"] = line_number
        return True
    option_match = re.fullmatch(r"([A-Za-z][A-Za-z_ ]{2,30}?)\s*([:=,;\t ])[\s,;]*(.*)", line)
    option_match = (
        re.fullmatch(r"([A-Za-z][A-Za-z_ ]{2,30}?)\s*([:=])[\s,;]*(.*)", line) or option_match
    )
    if not option_match or "[" in option_match[3]:
        return False
    key = OPTION_ALIASES.get(option_match[1].lower(), option_match[1].lower())
    value = (
        option_match[3]
        if key == "wall"
        else re.sub(COMMENT_START_PATTERN + ".*", "", option_match[3]).strip("\"' ")
    )
    if key in ("start", "end", "finish", "exit") and re.fullmatch(COORDINATE_PATTERN, value):
        raise UsageError(f"{value} could be row and column or x and y; mark S and G in the grid")
    if key in SIZE_OPTION_NAMES:
        return True
    has_assignment = option_match[2] in ":="
    if key not in (*OPTION_NAMES, "wall"):
        if has_assignment and NUMBER_PATTERN.fullmatch(value) and " " not in key:
            raise create_unknown_name_error("option", key, OPTION_NAMES)
        return False
    if not has_assignment and not re.fullmatch(r"[-+\d.,;\s]+", value):
        return False
    if key in sections.options:
        raise UsageError(f"{key} was already set on line {sections.line_numbers[key]}")
    sections.options[key], sections.line_numbers[key] = _parse_option_value(key, value), line_number
    return True


def _parse_option_value(key: str, text: str) -> object:
    if key == "wall":
        return re.sub(r"[\s,]", "", text).upper()
    if key == "exits":
        if text.lower() not in ("yes", "no", "true", "false"):
            raise UsageError(f"exits must be yes or no, not {text!r}")
        return text.lower() in ("yes", "true")
    if key == "wind":
        try:
            return tuple(map(int, re.sub("[,;]", " ", text).split()))
        except ValueError:
            raise UsageError(f"wind must be whole numbers such as 0 1 2, not {text!r}") from None
    return _parse_number(key, text)


def _parse_number(key: str, text: str) -> float:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        integer_form, decimal_form = text.replace(",", ""), text.replace(",", ".")
        raise UsageError(
            f"{key} is {text}, which could be {integer_form} or {decimal_form}; write one of those"
        )
    try:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        raise UsageError(f"{key} must be a number such as 0.25, not {text!r}") from None
