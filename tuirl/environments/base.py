"""The `Environment` base class, and construction of environments from names or saved
definitions.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import msgspec
import numpy as np

from tuirl import registry
from tuirl.environments.board.game import Game
from tuirl.errors import UsageError, create_unknown_name_error
from tuirl.fileio.filesystem import is_directory, is_regular_file, path_exists
from tuirl.registry import user_games

ALIASES = {
    "connect(4|four)|(4|four)inarow": "four-in-a-row",
    "tictactoe|ttt|noughts(and)?crosses|xo": "tictactoe",
    "(5|five)inarow|gobang|renju": "gomoku",
    "frozenlake|lake": "gym:FrozenLake-v1",
    "frozenlake8x8": "gym:FrozenLake8x8-v1",
    "taxi": "gym:Taxi-v4",
    "cartpole": "gym:CartPole-v1",
    "mountaincar": "gym:MountainCar-v0",
    "cliff(walk(ing)?)?": "maze:cliff",
    "windy(grid(world)?)?": "maze:windy",
    "dyna(maze)?": "maze:dyna",
    "bookgrid": "maze:book",
    "4x3": "maze:4x3",
    "21|twentyone|pontoon": "blackjack",
    "gamblers(problem|ruin)?": "gambler",
    "(multi|k|10|ten)armed(bandits?|testbed)|bandits": "bandit",
}
"""Maps a regular expression for an alternative name to the catalog name to suggest."""


@dataclass(frozen=True)
class Environment:
    """Base class of environments.

    The fields are the complete saved definition; the rest is derived.

    A definition may be untrusted input, so `__post_init__` must raise `UsageError` if it is
    malformed or too large.
    """

    type_name: ClassVar[str]
    """The key of this class in the catalog of environment types, saved under "kind"."""
    stored_keys: ClassVar[dict[str, str]] = {}
    """Maps a field name to its key in the saved definition, where the two differ."""
    unit_names: ClassVar[tuple[str, str, str]] = ("step", "episode", "reward")
    """The display names of a step, an episode and a reward."""
    has_compiled_dynamics: ClassVar[bool] = False
    """Whether a training step runs without calling Python code."""

    name: str

    @property
    def family(self) -> registry.Family:
        raise NotImplementedError

    @property
    def title(self) -> str:
        """The display name."""
        return self.name

    @property
    def parse_summary(self) -> str | None:
        """A one-line summary of how the source file was parsed, or None if not loaded from one."""
        return cast(str | None, self.__dict__.get("_parse_summary"))

    def set_parse_summary(self, summary: str) -> Self:
        """Set `parse_summary`, which is not part of the definition, to `summary` and return
        self.
        """
        self.__dict__["_parse_summary"] = summary
        return self

    def has_same_layout(self, other: Environment) -> bool:
        """Return whether `other` can replace this environment during training."""
        return False

    def estimate_training_length(self, unit: str) -> int:
        """Return a count of `unit`, "steps" or "episodes", in which a learner roughly converges."""
        return 200 if unit == "episodes" else 40_000

    def resolve_for_seed(self, seed: int | None) -> Environment:
        """Return the environment for an agent with `seed`.

        Some environments are sampled per seed.
        """
        return self

    def to_definition(self) -> dict[str, Any]:
        """Return the definition as JSON values; top-level values may also be arrays."""
        fields = msgspec.to_builtins(self)
        return {"kind": self.type_name} | {
            self.stored_keys.get(name, name): value for name, value in fields.items()
        }

    @classmethod
    def from_definition(cls, definition: dict[str, Any]) -> Self:
        field_names = {key: name for name, key in cls.stored_keys.items()}
        fields = {field_names.get(key, key): value for key, value in definition.items()}
        return msgspec.convert(fields, cls)


def deserialize_environment(definition: dict[str, Any]) -> Environment:
    """Reconstruct an environment from `definition`, the result of `Environment.to_definition`."""
    environment_class = registry.import_object(registry.ENVIRONMENT_TYPES[definition["kind"]])
    return cast(Environment, environment_class.from_definition(definition))


def open_environment(source: object) -> Environment:
    """Like `resolve_environment`, but `source` may also be a `Game` subclass or its file.

    This runs the user's code, so `source` must come from the user, and never from a save.
    """
    if isinstance(source, Game):
        source = type(source)
    if isinstance(source, type) and issubclass(source, Game):
        return _call_factory(f"{user_games.LOADER_MODULE}:load_game_class", source)
    if isinstance(source, str | os.PathLike) and user_games.is_game_file_name(os.fsdecode(source)):
        path = Path(os.fsdecode(source))
        if is_regular_file(path):
            return _call_factory(f"{user_games.LOADER_MODULE}:load_game_file", path)
    return resolve_environment(source)


def resolve_environment(source: object) -> Environment:
    """Return the environment for `source`: a name, path, list of maze rows or Gymnasium
    environment. This never runs a file of rules.
    """
    if isinstance(source, Environment):
        return source
    if isinstance(source, str | os.PathLike):
        return _resolve_name(os.fsdecode(source))
    if isinstance(source, np.ndarray) and source.ndim in (1, 2):
        source = source.tolist()
    if isinstance(source, list | tuple):
        return _call_factory("environments.maze.parser.reader:parse_maze_rows", source)
    if all(hasattr(source, name) for name in ("observation_space", "action_space", "step")):
        return _call_factory("environments.gymnasium.reader:read_environment", source)
    raise UsageError(
        "world must be a name, a file, a list of maze rows, a subclass of tuirl.Game, "
        "a Gymnasium environment or "
        f"tuirl.mdp(P, R), not {type(source).__name__}"
    )


def _call_factory(factory_path: str, *arguments: object) -> Environment:
    return cast(Environment, registry.import_object(factory_path)(*arguments))


def _resolve_name(name: str) -> Environment:
    for entry in registry.WORLDS:
        if match := re.fullmatch(entry.pattern or re.escape(entry.name), name.strip(), re.I):
            return _call_factory(entry.import_path, *match.groups())
    if user_games.is_user_game_name(name):
        return _call_factory(f"{user_games.LOADER_MODULE}:get_loaded_game", name)
    path, display_name = Path(name), name if len(name) <= 60 else f"{name[:59]}…"
    if is_regular_file(name):
        if user_games.is_game_file_name(name):
            raise UsageError(f"{display_name!r} is Python code; for a game, use tuirl play FILE.py")
        return _call_factory(registry.get_file_reader_path(path.suffix), path)
    if is_directory(name):
        raise UsageError(f"{display_name!r} is a directory; name a world or a file")
    if path_exists(name):
        raise UsageError(f"{display_name!r} is not a regular file")
    if suggestion := _resolve_alias(name.strip()):
        raise UsageError(f"unknown world {display_name!r}. Did you mean {suggestion}?")
    if re.search(r"[/\\]|\.[a-z]{2,4}$", name, re.I):
        raise UsageError(f"unknown world {display_name!r}: there is no such file")
    raise create_unknown_name_error(
        "world", display_name, [*(entry.name for entry in registry.WORLDS), "or a file"]
    )


def _resolve_alias(name: str) -> str | None:
    """Return the catalog name for the alias or Gymnasium ID `name`, or None."""
    if re.fullmatch(r"[\w/-]{1,50}-v\d{1,3}", name):
        return f"gym:{name}"
    normalized_name = re.sub(r"[\W_]", "", name.lower())
    return next(
        (
            catalog_name
            for pattern, catalog_name in ALIASES.items()
            if re.fullmatch(pattern, normalized_name)
        ),
        None,
    )
