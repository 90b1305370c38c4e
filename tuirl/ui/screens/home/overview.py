"""Loads the home screen's data from the saves. Loading is slow, so it runs on a worker thread."""

from datetime import date
from pathlib import Path
from typing import NamedTuple

from tuirl import registry
from tuirl.environments.base import resolve_environment
from tuirl.formatting import format_quantity, sanitize_text
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.plugin import HomeRow, MenuAction, load_plugin
from tuirl.gameplay.preview import Preview, create_text_preview
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.gameplay.profile.statistics import Streak, load_statistics, load_streak
from tuirl.gameplay.profile.worlds import find_loaded_environment, get_world_title
from tuirl.gameplay.puzzles.collection import PuzzleCollection, count_due_puzzles
from tuirl.gameplay.scratch import get_scratch_repository
from tuirl.night.morning import Morning, load_morning, load_page_preview
from tuirl.registry.user_games import USER_GAMES_TITLE, format_title
lazy from tuirl.gameplay.profile import report


class HomeModel(NamedTuple):
    rows: dict[str, HomeRow]
    """By title, the row of each game."""
    continue_action: MenuAction | None
    morning: Morning | None
    streak: Streak
    is_new_player: bool
    due_puzzle_count: int
    last_played_title: str | None
    """The title of the row of the most recent game."""
    game_paths: list[Path]
    """The files of the user's own games, in the order of their row's actions."""


class SelectionDetails(NamedTuple):
    """The content of the pane beside the menu."""

    title: str
    preview: Preview
    text: str
    goal: str = ""


def load_home_model(player: PlayerProfile, games: dict[str, dict[str, str]]) -> HomeModel:
    """Read the saves. `games` maps each row's title to its environments' names and types."""
    with player.cache_agent_list():
        for problem in player.read_load_errors(player.list_agents()).values():
            player.repository.notify(problem)
        rows = {
            title: _build_home_row(player, environments) for title, environments in games.items()
        }
        paths = sorted(player.repository.game_files.read_names(), key=lambda path: path.parts[::-1])
        actions = [
            MenuAction(sanitize_text(path.stem), OpenRequest(str(path), "play")) for path in paths
        ]
        return HomeModel(
            rows | {USER_GAMES_TITLE: HomeRow("", actions)},
            _find_continue_action(player),
            load_morning(player),
            load_streak(player.store),
            not player.list_rivals(),
            count_due_puzzles(player.store),
            _find_last_played_title(player, games),
            paths,
        )


def load_game_details(
    player: PlayerProfile, request: OpenRequest, default_environment_name: str
) -> SelectionDetails:
    environment = resolve_environment(request.environment or default_environment_name)
    plugin = load_plugin(environment.type_name)
    with player.cache_agent_list():
        preview = plugin.build_preview(player, environment, request)
        return SelectionDetails(
            preview.title or environment.title,
            preview,
            plugin.describe_rival(player, environment),
            plugin.describe_next_goal(player, environment, request),
        )


def load_game_file_details(player: PlayerProfile, path: Path) -> SelectionDetails:
    """Describe the game in `path` from the saves, without running the file."""
    name = player.repository.game_files.read_names().get(path, "")
    agent_names = sorted(info.entry.name for info in player.list_agents(name)) if name else []
    lines = [format_quantity(len(agent_names), "saved agent"), "", *agent_names]
    return create_text_details(format_title(name), sanitize_text(f"⏎ runs {path}"), lines)


def load_morning_details(player: PlayerProfile, morning: Morning) -> SelectionDetails:
    page = morning.pages[morning.first_unread_index]
    text = f"{morning.describe_training()} {morning.describe_outcome()}"
    goal = page.win.goal if page.win else ""
    return SelectionDetails(page.short_title, load_page_preview(player, page), text, goal)


def create_text_details(title: str, description: str, lines: list[str]) -> SelectionDetails:
    return SelectionDetails(title, create_text_preview(lines, ""), description)


def load_profile_lines(player: PlayerProfile) -> list[str]:
    sections = report.build_sections(load_statistics(player))
    lines = [line for title, body in sections for line in (title, *body, "")]
    return lines or ["No finished games yet."]


def load_agent_lines(player: PlayerProfile) -> list[str]:
    names = sorted(info.entry.name for info in player.list_agents())
    return [format_quantity(len(names), "saved agent"), "", *names]


def load_puzzle_details(player: PlayerProfile, title: str, description: str) -> SelectionDetails:
    collection = PuzzleCollection(player.store)
    text = description
    if collection.attempts:
        text += f" Puzzle rating: {collection.format_rating()}"
    for puzzle in collection.list_due_puzzles(date.today())[:1]:
        if not (environment := find_loaded_environment(puzzle.world)):
            return create_text_details(title, text, [get_world_title(puzzle.world)])
        preview = load_plugin(environment.type_name).build_position_preview(
            environment, puzzle.moves, "your move"
        )
        return SelectionDetails(environment.title, preview, text, f"win in {puzzle.win_in}")
    lines = ["Wins that you missed,", "wins that beat you,", "and positions like them."]
    return SelectionDetails(title, create_text_preview(lines, ""), text)


def _build_home_row(player: PlayerProfile, environments: dict[str, str]) -> HomeRow:
    rows = {
        environment_name: load_plugin(environment_type).build_home_row(player, environment_name)
        for environment_name, environment_type in environments.items()
    }
    if len(rows) == 1:
        return next(iter(rows.values()))
    first_actions = (
        row.actions[0]._replace(label=environment_name.capitalize())
        for environment_name, row in rows.items()
    )
    return HomeRow("", [*first_actions])


def _find_last_played_title(player: PlayerProfile, games: dict[str, dict[str, str]]) -> str | None:
    """Return the row whose environment names or types include the last game's base name."""
    for log in player.store.list_games(1):
        base_name = log.world.partition(":")[0]
        for title, environments in games.items():
            if base_name in (*environments, *environments.values()):
                return title
    return None


def _find_continue_action(player: PlayerProfile) -> MenuAction | None:
    agents_by_id = {agent_info.header.id: agent_info for agent_info in player.list_agents()}
    for log in player.store.list_games(1):
        label = "play on" if log.finished else "continue where you left off"
        if agent_info := agents_by_id.get(log.agent_id):
            # A save contains its environment, even if the environment's source file was deleted.
            other_environment = log.world != agent_info.header.world and registry.find_environment(
                log.world
            )
            setup = log.setup if log.has_opening and not log.finished else {}
            request = OpenRequest(None, log.mode, agent_info.entry.name, setup=setup)
            if other_environment and log.finished:
                # Open a new game, because the user has seen this seed's solution.
                request = OpenRequest(None, "play", agent_info.entry.name)
            elif other_environment:
                request = OpenRequest(log.world, log.mode, agent_info.entry.name)
            return MenuAction(f"{label} with {agent_info.name}", request)
        scratch_ids = {
            entry.header.id for entry in get_scratch_repository(player).list_agents().entries
        }
        if log.agent_id in scratch_ids and registry.find_environment(log.world):
            return MenuAction(label, OpenRequest(log.world, log.mode))
    for rival in player.list_rivals():
        return MenuAction(
            f"play on with {rival.name}", OpenRequest(mode="play", agent_name=rival.entry.name)
        )
    return None
