"""The environment of a user's game, and the functions that run a user's code to create one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any, Self

from tuirl.array_types import Ints
from tuirl.environments.board.game import Game
from tuirl.environments.board.move_paths import find_target_cell, format_column
from tuirl.environments.board.position_graph import PositionGraph
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.environments.board.user.action_names import infer_action_names
from tuirl.environments.board.user.declaration import read_declaration
from tuirl.environments.board.user.interpreter import RulesError, call_format_action
from tuirl.environments.board.user.line_counts import count_lines_per_move
from tuirl.environments.board.user.rules import UserRules
from tuirl.environments.board.user.survey import Survey, survey_game
from tuirl.errors import MissingRulesError, UsageError
from tuirl.fileio.filesystem import is_regular_file, wrap_os_errors
from tuirl.registry import Family
from tuirl.registry.user_games import DIGEST_LENGTH, TYPE_NAME, format_title, is_user_game_name
from tuirl.user_code.source import UserSource, load_subclass

MAX_STEM_LENGTH = 24
CELL_SYMBOLS = dict(enumerate("·XO"))

_games_by_name: dict[str, UserGame] = {}
_games_by_file: dict[tuple[Path, bytes], UserGame] = {}


@dataclass(frozen=True)
class UserGame(TwoPlayerGame):
    """The definition identifies the rules, but contains neither their code nor its path."""

    type_name = TYPE_NAME

    name: str = field(compare=False)
    """The class name and the start of `digest`, so that each version has its own records."""
    digest: str

    def __post_init__(self) -> None:
        if not is_user_game_name(self.name):
            raise UsageError("the name of a user's game must have the form NAME@DIGEST")

    @classmethod
    def from_survey(cls, survey: Survey, origin: Path | type[Game]) -> Self:
        class_name = survey.rules.metadata.declaration.class_name
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", class_name).lower())
        stem = "-".join(words)[:MAX_STEM_LENGTH] or "game"
        game = cls(f"{stem}@{survey.digest[:DIGEST_LENGTH]}", survey.digest)
        vars(game).update(_survey=survey, origin=origin)
        _games_by_name[game.name] = game
        return game

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen_game, (self.name, vars(self)["origin"])

    @property
    def path(self) -> Path | None:
        """The absolute path of the file of rules, or None if a class was passed."""
        origin = vars(self)["origin"]
        return origin if isinstance(origin, Path) else None

    @property
    def command_line_name(self) -> str:
        """The file's name without its directory, which a shared line must not disclose."""
        return self.path.name if self.path else self.name

    @property
    def survey(self) -> Survey:
        if "_survey" not in vars(self):
            raise MissingRulesError(self.name)
        survey: Survey = vars(self)["_survey"]
        return survey

    @property
    def rules(self) -> UserRules:
        return self.survey.rules

    @property
    def title(self) -> str:
        return format_title(self.name)

    @property
    def description(self) -> str:
        return self.rules.metadata.declaration.description

    @property
    def is_enumerable(self) -> bool:
        return self.survey.graph is not None

    @property
    def family(self) -> Family:
        return "small game" if self.is_enumerable else "large game"

    @property
    def native_lines_per_move(self) -> float:
        return count_lines_per_move(self.rules) if self.rules.is_native else 0.0

    @property
    def symmetries(self) -> Ints:
        return self.survey.state_symmetries

    def get_position_graph(self) -> PositionGraph | None:
        return self.survey.graph

    def format_state(self, state: Ints) -> str:
        return super().format_state(state[:-1])

    def format_extra_state(self, state: Ints) -> str:
        text = self.format_state(state[len(self.get_cells(state)) :])
        return f"state {text}" * bool(text)

    def format_move(self, move: int) -> str:
        declaration = self.rules.metadata.declaration
        if "format_action" in declaration.methods:
            return call_format_action(declaration, move)
        return self._inferred_names.get(move, f"action {move}")

    @cached_property
    def _inferred_names(self) -> dict[int, str]:
        return infer_action_names(self.rules, self.shape) if self.shape else {}

    def format_diagram(self, state: Ints, markers: Mapping[int, str]) -> list[str]:
        if not self.shape:
            return super().format_diagram(state, markers)
        symbols = [CELL_SYMBOLS.get(value, str(value)) for value in self.get_cells(state).tolist()]
        for move, marker in markers.items():
            if (cell := find_target_cell(self, state, int(state[-1]) % 2, move)) is not None:
                symbols[cell] = marker
        row_count, column_count = self.shape
        rows = [
            *batched(symbols, column_count, strict=True),
            map(format_column, range(column_count)),
        ]
        lines = [f"{row_count - index or '':>2} {' '.join(row)}" for index, row in enumerate(rows)]
        return [*lines, extra_text] if (extra_text := self.format_extra_state(state)) else lines

    def format_short_move(self, move: int) -> str:
        has_names = "format_action" in self.rules.metadata.declaration.methods
        return self.format_move(move) if has_names else str(move)


def load_game_file(path: Path) -> UserGame:
    """Execute the file at `path`, which the user named, and return the game that it defines."""
    path = path.absolute()
    with wrap_os_errors(f"read {path}"):
        key = path, path.read_bytes()
    if key not in _games_by_file:
        _games_by_file[key] = _create_game(*load_subclass(path, Game), path)
    return _games_by_file[key]


def load_game_class(game_class: type[Game]) -> UserGame:
    source = UserSource.from_class(game_class, Game)
    if len(source.paths) == 1 and is_regular_file(path := Path(*source.paths)):
        source = source._replace(name=path.name)
    return _create_game(game_class, source, game_class)


def get_loaded_game(name: str) -> UserGame:
    """Return the game `name` if this process has loaded it. This runs none of the user's code."""
    if name not in _games_by_name:
        raise MissingRulesError(name)
    return _games_by_name[name]


def _create_game(game_class: type[Game], source: UserSource, origin: Path | type[Game]) -> UserGame:
    try:
        return UserGame.from_survey(survey_game(read_declaration(game_class, source)), origin)
    except RulesError as error:
        raise UsageError(str(error)) from error


def _reopen_game(name: str, origin: Path | type[Game]) -> UserGame:
    if name not in _games_by_name:
        load_game_file(origin) if isinstance(origin, Path) else load_game_class(origin)
    return get_loaded_game(name)
