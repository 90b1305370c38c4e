"""Infer the cell type of each symbol in a maze grid, and the reward convention that applies."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from tuirl.environments.maze.maze import CLIFF, FLOOR, GOAL, OBSTACLE, PIT, START, WALL, MazeError
from tuirl.environments.maze.parser.tokenizer import BLANK, NUMBER_PATTERN
from tuirl.errors import truncate_text

WALL_SYMBOLS = "W#%@*+|-=█▓■⬛🧱" + "".join(map(chr, range(0x2500, 0x2570)))
FLOOR_SYMBOLS = BLANK + "._·□░⬜"
ENDPOINT_SYMBOLS = (
    "SG",
    "SE",
    "AB",
    "BE",
    "SF",
    "ST",
    "SD",
    "PG",
    "PE",
    "AG",
    "OX",
    "S*",
    "S$",
    "@G",
    "23",
)
"""Pairs of a start and a goal symbol, in order of precedence."""
MULTI_GOAL_ENDPOINT_SYMBOLS = ("AB", "BE", "ST", "SD", "PG", "PE", "AG", "S$", "23")
"""The pairs whose goal may occur several times, because it is never a wall or floor."""
NUMERIC_GRID_ERROR = (
    "a grid of costs or other numbers is not supported. Give a cost as `reward (ROW,COLUMN): -2`, "
    "a wall's digit in `wall:`, or a whole MDP as .npz"
)
FROZEN_LAKE_OPTIONS = {"slip": 2 / 3, "step": 0.0, "pit": 0.0, "discount": 0.99}
BERKELEY_OPTIONS = {"step": 0.0, "discount": 0.9, "exits": True}


@dataclass
class Legend:
    """A grid's symbols in row-major order, and the interpretation inferred so far."""

    cells: list[str]
    width: int
    cell_types: dict[str, str] = field(default_factory=dict)
    implicit_endpoints: dict[int, str] = field(default_factory=dict)
    """By cell index, a start or goal that no symbol marks."""
    endpoint_description: str = ""
    default_options: dict[str, Any] = field(default_factory=dict)
    convention: str = ""
    """The origin of `default_options`, for the parse summary."""

    def build_rows(self) -> tuple[str, ...]:
        cells = [
            self.implicit_endpoints.get(index) or self.cell_types[symbol]
            for index, symbol in enumerate(self.cells)
        ]
        row_offsets = range(0, len(cells), self.width)
        return tuple("".join(cells[offset : offset + self.width]) for offset in row_offsets)

    def format_symbols(self, cell_type: str) -> str:
        """Return up to six symbols that denote `cell_type`, separated by spaces."""
        symbols = sorted(
            symbol for symbol in set(self.cells) if self.cell_types.get(symbol) == cell_type
        )
        return " ".join("blank" if symbol == BLANK else symbol for symbol in symbols[:6])

    def get_border_indices(self) -> list[int]:
        last_row_offset, width = len(self.cells) - self.width, self.width
        side_indices = (
            index for index in range(width, last_row_offset) if index % width in (0, width - 1)
        )
        return sorted(
            {*range(width), *side_indices, *range(last_row_offset, last_row_offset + width)}
        )

    def find_border_gaps(self, walls: Collection[str]) -> list[int]:
        """Return the index of the first cell of each opening in the outer wall."""
        open_indices = {
            index for index in self.get_border_indices() if self.cells[index] not in walls
        }
        return [
            index
            for index in sorted(open_indices)
            if not {index - 1, index - self.width} & open_indices
        ]

    def find_reachable_cells(self, start_index: int, walls: Collection[str]) -> set[int]:
        """Return the indices reachable from `start_index` without crossing a symbol in `walls`."""
        visited, frontier, width = {start_index}, [start_index], self.width
        while frontier:
            index = frontier.pop()
            row_neighbors = [
                neighbor
                for neighbor in (index - 1, index + 1)
                if neighbor // width == index // width
            ]
            for neighbor in (*row_neighbors, index - width, index + width):
                if (
                    0 <= neighbor < len(self.cells)
                    and neighbor not in visited
                    and self.cells[neighbor] not in walls
                ):
                    visited.add(neighbor)
                    frontier.append(neighbor)
        return visited


def infer_legend(cells: list[str], width: int, options: Collection[str], walls: str) -> Legend:
    """Infer the legend of `cells`.

    `options` has the file's option names, `walls` its `wall:` value.
    """
    legend, symbol_counts = Legend(cells, width), Counter(cells)
    cell_types = legend.cell_types
    cell_types |= dict.fromkeys(walls, WALL)
    if symbol_counts.keys() <= set("SFHG") and (
        symbol_counts["H"] or (symbol_counts["F"] and symbol_counts["G"])
    ):
        cell_types |= {"F": FLOOR, "H": PIT}
        legend.default_options, legend.convention = dict(FROZEN_LAKE_OPTIONS), "FrozenLake's"
    if (
        symbol_counts["P"]
        and not symbol_counts["S"]
        and (symbol_counts["%"] or symbol_counts[BLANK])
        and symbol_counts["."]
    ):
        _apply_pacman_convention(legend, symbol_counts)
    else:
        _infer_marked_endpoints(legend, symbol_counts)
    numbers = [
        symbol
        for symbol in symbol_counts
        if NUMBER_PATTERN.fullmatch(symbol) and symbol not in cell_types
    ]
    if (
        numbers
        and symbol_counts["S"]
        and not legend.endpoint_description
        and symbol_counts.keys() & set(FLOOR_SYMBOLS)
    ):
        _apply_berkeley_convention(legend, numbers)
    elif symbol_counts.keys() & {"0", "1"} and not symbol_counts.keys() & set(
        FLOOR_SYMBOLS[1:] + WALL_SYMBOLS
    ):
        if symbol_counts[BLANK] and symbol_counts["0"] and symbol_counts["1"]:
            row, column = divmod(cells.index(BLANK), width)
            raise MazeError(f"cell {column + 1} is empty, among 0s and 1s", row)
        wall = walls[:1] or (
            min(symbol_counts.keys() & {"0", "1"})
            if symbol_counts[BLANK]
            else _infer_wall_digit(legend)
        )
        cell_types |= {"0": FLOOR, "1": FLOOR, wall: WALL}
    _infer_terrain(legend, symbol_counts, options)
    for index, symbol in enumerate(cells):
        if symbol not in cell_types:
            cell_description = f"cell {index % width + 1} is {truncate_text(symbol)!r}"
            if NUMBER_PATTERN.fullmatch(symbol):
                raise MazeError(f"{cell_description}; {NUMERIC_GRID_ERROR}", index // width)
            message = f"{cell_description}; use S G . # M X C, or name it in `wall:`"
            raise MazeError(f"unknown character: {message}", index // width)
    if not legend.endpoint_description:
        _infer_gap_endpoints(legend)
    return legend


def _infer_marked_endpoints(legend: Legend, symbol_counts: Counter[str]) -> None:
    pairs = [
        (start, goal)
        for start, goal in map(tuple, ENDPOINT_SYMBOLS)
        if (
            symbol_counts[start] and symbol_counts[goal]
            if start + goal in ("SG", "SE")
            else symbol_counts[start] == 1
        )
        and (start == START or not symbol_counts[START] or START in legend.cell_types)
    ]
    single_goal_pairs = [
        pair for pair in pairs if symbol_counts[pair[1]] == 1 or "".join(pair) in ("SG", "SE")
    ]
    multi_goal_pairs = [
        (start, goal)
        for start, goal in pairs
        if symbol_counts[goal]
        and start + goal in MULTI_GOAL_ENDPOINT_SYMBOLS
        and not {start, goal} & {*legend.cell_types}
    ]
    for start, goal in (single_goal_pairs or multi_goal_pairs)[:1]:
        legend.cell_types |= {start: START, goal: GOAL}
        legend.endpoint_description = f"from {start} to {goal}"


def _apply_pacman_convention(legend: Legend, symbol_counts: Counter[str]) -> None:
    if symbol_counts["G"] or symbol_counts["."] > 1:
        unsupported_feature = "ghosts" if symbol_counts["G"] else f"{symbol_counts['.']} dots"
        raise MazeError(
            f"a Pacman layout with {unsupported_feature} is not a maze; keep P and one goal dot",
            0,
        )
    legend.cell_types |= {"P": START, ".": GOAL, "O": FLOOR}
    legend.endpoint_description = "from P to the dot"


def _apply_berkeley_convention(legend: Legend, numbers: list[str]) -> None:
    max_reward = max(map(float, numbers))
    for symbol in numbers:
        legend.cell_types[symbol] = (
            GOAL if float(symbol) > 0 or float(symbol) == max_reward else PIT
        )
    exits = (
        (index, float(symbol)) for index, symbol in enumerate(legend.cells) if symbol in numbers
    )
    legend.default_options = BERKELEY_OPTIONS | {"prizes": tuple(exits)}
    legend.endpoint_description, legend.convention = "from S to a numbered exit", "Berkeley's"


def _infer_terrain(legend: Legend, symbol_counts: Counter[str], options: Collection[str]) -> None:
    default_types = dict.fromkeys(WALL_SYMBOLS, WALL) | dict.fromkeys(FLOOR_SYMBOLS, FLOOR)
    default_types |= {START: START, GOAL: GOAL, OBSTACLE: OBSTACLE, "~": OBSTACLE, CLIFF: CLIFF}
    if symbol_counts[WALL] or ("obstacle" in options and not symbol_counts[OBSTACLE]):
        default_types["#"] = OBSTACLE
    if not symbol_counts.keys() & set("+|"):
        default_types["-"] = WALL if symbol_counts.keys() & set(FLOOR_SYMBOLS) else FLOOR
    if not symbol_counts.keys() & set(FLOOR_SYMBOLS):
        default_types |= {"O": FLOOR, "0": FLOOR}
    if symbol_counts.keys() & set("W#%█"):
        # With other wall symbols present, these are ambiguous: a path, a treasure or a player.
        del default_types["*"], default_types["@"]
        if not symbol_counts["|"]:
            del default_types["+"]
    cell_types = default_types | legend.cell_types
    has_walls = any(cell_types.get(symbol) == WALL for symbol in symbol_counts)
    legend.cell_types |= {PIT: PIT if has_walls or "pit" in options else WALL} | cell_types


def _infer_wall_digit(legend: Legend) -> str:
    """Return the digit, 0 or 1, that denotes walls. May set corner endpoints if none are marked."""
    cells = legend.cells
    if legend.endpoint_description:
        start, goal = (cells.index(legend.format_symbols(cell_type)) for cell_type in (START, GOAL))
        border_counts = Counter(cells[index] for index in legend.get_border_indices())
        for wall, floor in ("10", "01"):
            if not border_counts[floor] and border_counts[wall] >= 10 and floor in cells:
                if wall == "1" or goal not in legend.find_reachable_cells(start, "1"):
                    return wall
                if goal in legend.find_reachable_cells(start, wall):
                    raise _create_ambiguity_error(
                        "a route leads through the 0s and another through the 1s"
                    )
        return (
            "1"
            if goal in legend.find_reachable_cells(start, "1")
            or goal not in legend.find_reachable_cells(start, "0")
            else "0"
        )
    if set(cells) - {"0", "1"}:
        return "1"
    corner, last_index = cells[0], len(cells) - 1
    other_digit, gaps = "10"[int(corner)], legend.find_border_gaps(corner)
    are_corners_connected = cells[
        last_index
    ] == corner and last_index in legend.find_reachable_cells(0, other_digit)
    are_gaps_connected = len(gaps) == 2 and gaps[1] in legend.find_reachable_cells(gaps[0], corner)
    has_frame = sum(cells[index] == other_digit for index in legend.get_border_indices()) == len(
        gaps
    )
    if are_gaps_connected and has_frame and (not are_corners_connected or corner == "1"):
        return corner
    inner_corner_index = legend.width + 1
    is_enclosed = (
        not gaps
        and other_digit in cells
        and inner_corner_index < last_index - inner_corner_index
        and cells[inner_corner_index] == other_digit
    )
    if (are_gaps_connected and has_frame) or (
        is_enclosed
        and last_index - inner_corner_index
        in legend.find_reachable_cells(inner_corner_index, corner)
    ):
        raise _create_ambiguity_error(
            f"the {corner}s around the edge could be a wall or a way round"
        )
    if cells[last_index] != corner:
        raise _create_ambiguity_error("no ends are marked, and the two corners differ")
    legend.implicit_endpoints, legend.endpoint_description = (
        {0: START, last_index: GOAL},
        "from corner to corner",
    )
    return other_digit


def _create_ambiguity_error(reason: str) -> MazeError:
    return MazeError(f"{reason}; mark the ends with S and G, and add `wall: 1` or `wall: 0`", 0)


def _infer_gap_endpoints(legend: Legend) -> None:
    """Assign unmarked endpoints to the openings in the outer wall, if their counts are equal."""
    cells, cell_types = legend.cells, legend.cell_types
    missing = [endpoint for endpoint in (START, GOAL) if not legend.format_symbols(endpoint)]
    walls = {symbol for symbol in cell_types if cell_types[symbol] == WALL}
    if not {cells[0], cells[-1]} <= walls:
        if (
            len(missing) == 2
            and legend.format_symbols(FLOOR) in ("0", "1")
            and cells[0] == cells[-1]
        ):
            legend.implicit_endpoints, legend.endpoint_description = (
                {0: START, len(cells) - 1: GOAL},
                "from corner to corner",
            )
        return
    gaps = [index for index in legend.find_border_gaps(walls) if cell_types[cells[index]] == FLOOR]
    if len(gaps) == len(missing):
        legend.implicit_endpoints = dict(zip(gaps, missing, strict=True))
        start, goal = (
            legend.format_symbols(endpoint) or "a gap in the edge" for endpoint in (START, GOAL)
        )
        legend.endpoint_description = f"from {start} to {goal}".replace(
            "edge to a gap in the edge", "edge to the other"
        )
