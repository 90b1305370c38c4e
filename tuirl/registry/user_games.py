"""Registry entries for games that users write, and the form of their names."""

import re

TYPE_NAME = "user"
KINDS = {TYPE_NAME: "environments.board.user.environment:UserGame"}
GAMES = {TYPE_NAME: "games.board.plugin:BoardGamePlugin"}
LOADER_MODULE = "environments.board.user.environment"
DIGEST_LENGTH = 6
USER_GAMES_TITLE = "Your games"
GAME_LOADING_MESSAGE = "Testing the rules… A large game compiles once after each edit."


def is_user_game_name(name: str) -> bool:
    """Return whether `name` has the form of a user's game's name, such as `matches@3fa2c1`."""
    return bool(re.fullmatch(rf"[\w-]{{1,50}}@[0-9a-f]{{{DIGEST_LENGTH}}}", name))


def remove_digest(name: str) -> str:
    """Return the environment name `name` without the digest that a user's game has."""
    return name.partition("@")[0] if is_user_game_name(name) else name


def format_title(name: str) -> str:
    """Return the display name of the user's game `name`, without loading its rules."""
    return remove_digest(name).replace("-", " ").capitalize()


def is_game_file_name(name: str) -> bool:
    return name.lower().endswith(".py")
