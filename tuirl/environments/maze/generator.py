"""Generate mazes from a seed: a spanning tree of corridors, plus loops and costly shortcuts.

A name must give the same maze in every release. Only `Random.random` is used, because Python keeps
its stream stable. Any change that alters a generated maze is a bug.
"""

from random import Random

from tuirl.environments.maze.maze import FLOOR, GOAL, MAX_SIDE, OBSTACLE, START, WALL, Maze
from tuirl.errors import UsageError

MIN_SIDE = 3
BRANCH_PROBABILITY = 0.1
"""The probability that carving continues from a random active room instead of the latest."""
OPENED_WALL_FRACTION = 0.16
"""The fraction of the remaining walls that are opened. Half of them become obstacles."""


def generate_maze(width: int | str, height: int | str, seed: int | str) -> Maze:
    width, height, seed = int(width), int(height), int(seed)
    if not (MIN_SIDE <= width <= MAX_SIDE and MIN_SIDE <= height <= MAX_SIDE):
        raise UsageError(
            f"a generated maze is from {MIN_SIDE}x{MIN_SIDE} to {MAX_SIDE}x{MAX_SIDE}, "
            f"not {width}x{height}"
        )
    rng = Random(seed)
    # Rooms have even coordinates, so carve a grid with odd sides and extend it afterwards.
    grid = _carve_corridors(width - 1 + width % 2, height - 1 + height % 2, rng)
    _open_walls(grid, rng)
    grid[0][0], grid[-1][-1] = START, GOAL
    columns = _extend_lines(
        [*map(list, zip(*_extend_lines(grid, height, rng), strict=True))], width, rng
    )
    return Maze(f"maze:{width}x{height}:{seed}", tuple(map("".join, zip(*columns, strict=True))))


def _sample_index[T](items: list[T], rng: Random) -> int:
    return int(rng.random() * len(items))


def _carve_corridors(width: int, height: int, rng: Random) -> list[list[str]]:
    """Return a grid whose corridors form a spanning tree of the rooms (growing tree algorithm)."""
    grid = [[WALL] * width for _ in range(height)]
    grid[0][0] = FLOOR
    active_rooms = [(0, 0)]
    while active_rooms:
        index = _sample_index(active_rooms, rng) if rng.random() < BRANCH_PROBABILITY else -1
        row, column = active_rooms[index]
        neighbors = [(row - 2, column), (row, column + 2), (row + 2, column), (row, column - 2)]
        unvisited = [(r, c) for r, c in neighbors if 0 <= r < height and 0 <= c < width]
        unvisited = [(r, c) for r, c in unvisited if grid[r][c] == WALL]
        if unvisited:
            r, c = unvisited[_sample_index(unvisited, rng)]
            grid[r][c] = grid[(row + r) // 2][(column + c) // 2] = FLOOR
            active_rooms.append((r, c))
        else:
            del active_rooms[index]
    return grid


def _open_walls(grid: list[list[str]], rng: Random) -> None:
    candidate_walls = [
        (row, column)
        for row, cells in enumerate(grid)
        for column, cell in enumerate(cells)
        if cell == WALL and (row + column) % 2
    ]
    opening_count = min(
        len(candidate_walls), max(2, round(OPENED_WALL_FRACTION * len(candidate_walls)))
    )
    for opening_index in range(opening_count):
        row, column = candidate_walls.pop(_sample_index(candidate_walls, rng))
        grid[row][column] = FLOOR if opening_index % 2 else OBSTACLE


def _extend_lines(lines: list[list[str]], line_count: int, rng: Random) -> list[list[str]]:
    """Extend `lines` to an even `line_count` by duplicating one line of walls."""
    if len(lines) == line_count:
        return lines
    index = 2 * _sample_index(lines[1::2], rng) + 1
    duplicate = [FLOOR if cell == OBSTACLE else cell for cell in lines[index]]
    return [*lines[:index], duplicate, *lines[index:]]
