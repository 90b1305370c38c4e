"""The environments that the player store names."""

from tuirl import registry
from tuirl.environments.base import Environment, resolve_environment
from tuirl.errors import TuirlError
from tuirl.registry.user_games import format_title, is_user_game_name


def find_loaded_environment(world: str) -> Environment | None:
    """Return `world` if it is built in or a loaded user's game. This reads and runs no file."""
    is_built_in = not world.startswith("gym:") and registry.find_environment(world)
    try:
        return resolve_environment(world) if is_built_in or is_user_game_name(world) else None
    except TuirlError:
        return None


def get_world_title(world: str) -> str:
    """Return the display name of the environment `world`, without reading any file."""
    if environment := find_loaded_environment(world):
        return environment.title
    return format_title(world) if is_user_game_name(world) else world
