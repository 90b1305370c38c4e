"""The race levels: small mazes with a short, risky route and a long, safe route."""

from tuirl.environments.maze.maze import WALL, Maze
from tuirl.errors import UsageError

LEVEL_GRIDS = (
    """
    S.MMM.G
    .#.#.#.
    .......
    .#C#.#.
    .#.....
    """,
    """
    ....#....
    .##.M.##.
    S...#...G
    .#C...C#.
    .........
    """,
    """
    .........
    .#M#.#M#.
    S.......G
    .#CCCCC#.
    .........
    """,
    """
    S..#.....
    .#.M.#C#.
    .#.#.....
    ...C.#M#.
    .#......G
    """,
    """
    ....M....
    .#######.
    S.......G
    .##XXX##.
    ..M...M..
    """,
    """
    ..........
    .#M##.##M.
    S...C.C..G
    .#.......#
    .#.CC#CC.#
    .........#
    """,
    """
    S...M....#
    .##.#.#C..
    ..C...#...
    .##.X...#M
    ....#.#...
    .#M...C..G
    """,
    """
    ....#.....
    .#X...#M#.
    .#..#.X...
    S.M.#...#G
    .#..X.#.#.
    .#C.....M.
    ....#C#...
    """,
)


def create_level(level_number: int | str) -> Maze:
    if not 1 <= int(level_number) <= len(LEVEL_GRIDS):
        raise UsageError(f"level must be from 1 to {len(LEVEL_GRIDS)}, not {level_number}")
    rows = tuple(LEVEL_GRIDS[int(level_number) - 1].replace("#", WALL).split())
    return Maze(f"maze:level:{int(level_number)}", rows, obstacle=-0.2, cliff=-0.2)
