"""The maze selection menu and the player's star ratings."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tuirl.agents.serialization.migrations import MAZE_DIRECTORY_NAME
from tuirl.environments.base import resolve_environment
from tuirl.environments.maze.fog.environment import AnyMaze, create_daily_maze, create_level
from tuirl.environments.maze.maze import Maze
from tuirl.errors import UsageError
from tuirl.fileio.filesystem import list_directory
from tuirl.formatting import sanitize_text
from tuirl.gameplay.commands import Command, MenuOption, MenuRequest, OpenRequest, PromptRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.store import PlayerStore
from tuirl.registry.mazes import (
    CLASSIC_MAZE_TITLES,
    FOG_LEVEL_TITLES,
    GENERATED_MAZE_TITLES,
    LEVEL_TITLES,
)

BEST_SCORE_KEY, MIN_MISTAKES_KEY = "race score", "race mistakes"
"""Keys of personal bests in the store.

Mistake counts are negated, because the store keeps maxima.
"""
EXAM_STARS_KEY = "exam stars"
WINS_FOR_SECOND_STAR = 3
STAR_LEGEND = f"★ win a race  ★★ win {WINS_FOR_SECOND_STAR}  ★★★ and a flawless run, unhinted"


def format_stars(star_count: int) -> str:
    return ("★" * star_count).ljust(3, "☆")


def count_stars(store: PlayerStore, environment_name: str) -> int:
    win_count = store.get_tally(world=environment_name, mode="race", rated=True).won
    if win_count < WINS_FOR_SECOND_STAR:
        return min(1, win_count)
    return 3 if store.get_best_scores(environment_name).get(MIN_MISTAKES_KEY) == 0 else 2


def count_exam_stars(store: PlayerStore, environment_name: str) -> int:
    return int(store.get_best_scores(environment_name).get(EXAM_STARS_KEY, 0))


def select_fog_level(store: PlayerStore) -> AnyMaze:
    """Return the level of the latest race if it is unfinished, else the first with fewest stars."""
    return _select_level(store, "race", count_stars)


def select_exam_level(store: PlayerStore) -> AnyMaze:
    return _select_level(store, "teach", count_exam_stars)


def _select_level(
    store: PlayerStore, mode: str, count_level_stars: Callable[[PlayerStore, str], int]
) -> AnyMaze:
    logs = [log for name in FOG_LEVEL_TITLES for log in store.list_games(1, world=name, mode=mode)]
    latest_log = max(logs, key=lambda log: log.updated, default=None)
    if latest_log and not latest_log.finished:
        name = latest_log.world
    else:
        name = min(FOG_LEVEL_TITLES, key=partial(count_level_stars, store))
    return create_level([*FOG_LEVEL_TITLES].index(name) + 1)


def get_maze_title(maze: Maze) -> str:
    return format_level_name(maze.name) if maze.name in LEVEL_TITLES else maze.title


def format_level_name(environment_name: str) -> str:
    number = [*LEVEL_TITLES].index(environment_name) + 1
    return f"Circuit {number}: {LEVEL_TITLES[environment_name]}"


def get_next_level(environment_name: str) -> str | None:
    """Return the name of the level after `environment_name`, or None if there is none."""
    level_names = [*LEVEL_TITLES, *GENERATED_MAZE_TITLES]
    return (
        next(iter(level_names[level_names.index(environment_name) + 1 :]), None)
        if environment_name in level_names
        else None
    )


def create_maze_menu_command(controller: GameController) -> Command:
    menu = partial(MenuRequest, "Mazes", partial(_build_maze_options, controller), STAR_LEGEND)
    return Command("b", "mazes", menu, "choose a level, a classic or a maze of your own")


def _build_maze_options(controller: GameController) -> list[MenuOption]:
    current_maze, rng = controller.session.environment, controller.rng

    def create_option(title: str, environment_name: str, source: str | Path = "") -> MenuOption:
        is_exam = controller.name == "teach" and environment_name in FOG_LEVEL_TITLES
        star_count = (count_exam_stars if is_exam else count_stars)(
            controller.store, environment_name
        )
        return MenuOption(
            f"{format_stars(star_count)} {title}",
            "",
            partial(OpenRequest, str(source or environment_name)),
            environment_name == current_maze.name,
        )

    size = "13x7"
    if isinstance(current_maze, Maze):
        size = f"{max(3, current_maze.width)}x{max(3, current_maze.height)}"
    user_maze_paths = list_directory(
        controller.session.repository.directory / MAZE_DIRECTORY_NAME, ".txt"
    )
    prompt = "Type maze:WxH:SEED, up to 300x300, or the path of a maze file."
    return [
        *(
            create_option(create_level(number).title, environment_name)
            for number, environment_name in enumerate(FOG_LEVEL_TITLES, 1)
        ),
        MenuOption("    Today's race", "", partial(OpenRequest, create_daily_maze(), "race")),
        *(
            create_option(format_level_name(environment_name), environment_name)
            for environment_name in LEVEL_TITLES
        ),
        *(
            create_option(f"{title}, {environment_name.split(':')[1]}", environment_name)
            for environment_name, title in GENERATED_MAZE_TITLES.items()
        ),
        *(
            create_option(title, environment_name)
            for environment_name, title in CLASSIC_MAZE_TITLES.items()
        ),
        *(
            create_option(sanitize_text(path.name), sanitize_text(path.name), path)
            for path in user_maze_paths
        ),
        MenuOption(
            f"    A random {size} maze",
            "",
            partial(OpenRequest, f"maze:{size}:{rng.integers(10**5)}"),
        ),
        MenuOption(
            "    Another size, or a file…",
            "",
            partial(PromptRequest, "Another maze", prompt, "maze:21x15:1", _parse_maze_input),
        ),
    ]


def _parse_maze_input(text: str) -> OpenRequest:
    """Return a request to open the maze that `text` names.

    Enclosing quotes are removed, because terminals add them to a dropped file's path.
    """
    name = re.sub(r"""^(["'])(.*)\1$""", r"\2", text.strip())
    maze = resolve_environment(Path(name).expanduser() if name.startswith("~/") else name)
    if not isinstance(maze, Maze | AnyMaze):
        raise UsageError(f"{name} is not a maze")
    return OpenRequest(maze)
