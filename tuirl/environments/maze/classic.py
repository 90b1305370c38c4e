"""Mazes from the literature, each with its published rewards."""

from dataclasses import replace

from tuirl.environments.maze.maze import OBSTACLE, WALL, Maze

# Genevieve Hayes, "The Other Type of Machine Learning".
HAYES_ROWS = (
    "SM.....",
    "...MM.M",
    "MMM...M",
    "....MM.",
    ".MMM...",
    ".M.....",
    "...M..G",
)


def create_obstacle_maze() -> Maze:
    """Return the maze of Hayes's text, in which obstacles can be entered with a penalty."""
    return Maze("maze", HAYES_ROWS)


def create_wall_maze() -> Maze:
    """Return the maze of Hayes's code, in which obstacles are walls."""
    return Maze("maze:walls", tuple(row.replace(OBSTACLE, WALL) for row in HAYES_ROWS))


def create_four_by_three_maze() -> Maze:
    """Return the grid of Russell and Norvig, 4th edition, figure 17.1."""
    rows = (
        "...G",
        ".W.X",
        "S...",
    )
    return Maze("maze:4x3", rows, discount=1.0)


def create_cliff_maze() -> Maze:
    """Return the grid of Sutton and Barto, example 6.6."""
    rows = (
        "............",
        "............",
        "............",
        "SCCCCCCCCCCG",
    )
    return Maze("maze:cliff", rows, slip=0.0, step=-1.0, goal=-1.0, discount=1.0)


def create_windy_maze() -> Maze:
    """Return the grid of Sutton and Barto, example 6.5."""
    rows = (
        "..........",
        "..........",
        "..........",
        "S......G..",
        "..........",
        "..........",
        "..........",
    )
    wind = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)
    return Maze("maze:windy", rows, slip=0.0, step=-1.0, goal=-1.0, wind=wind, discount=1.0)


def create_dyna_maze() -> Maze:
    """Return the maze of Sutton and Barto, example 8.1."""
    rows = (
        ".......WG",
        "..W....W.",
        "S.W....W.",
        "..W......",
        ".....W...",
        ".........",
    )
    return Maze("maze:dyna", rows, slip=0.0, step=0.0, discount=0.95)


def _create_barrier_maze(name: str, barrier_row: str) -> Maze:
    rows = ("........G", ".........", ".........", barrier_row, ".........", "...S.....")
    return Maze(name, rows, slip=0.0, step=0.0, discount=0.95)


def create_blocking_maze() -> Maze:
    """Return the maze of Sutton and Barto, figure 8.4, before the barrier moves."""
    return _create_barrier_maze("maze:blocking", "WWWWWWWW.")


def create_blocked_maze() -> Maze:
    """Return the maze of figure 8.4 after the barrier moves, which is also the first of
    figure 8.5.
    """
    return _create_barrier_maze("maze:blocked", ".WWWWWWWW")


def create_shortcut_maze() -> Maze:
    """Return the maze of figure 8.5 after the shortcut opens."""
    return _create_barrier_maze("maze:shortcut", ".WWWWWWW.")


def create_book_grid() -> Maze:
    """Return Berkeley CS188's BookGrid: Russell and Norvig's grid with exit actions."""
    return replace(
        create_four_by_three_maze(), name="maze:book", step=0.0, discount=0.9, exits=True
    )
