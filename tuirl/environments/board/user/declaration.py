"""The attributes and methods of a user's `Game` subclass, read and validated."""

import inspect
import linecache
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.game import Game
from tuirl.errors import UsageError, truncate_text
from tuirl.user_code.source import STARTUP_TIMEOUT_SECONDS, UserSource, get_class_line

REQUIRED_METHODS = {
    "create_initial_state": (),
    "is_legal": ("state", "player", "action"),
    "apply_action": ("state", "player", "action"),
    "get_result": ("state", "player"),
}
OPTIONAL_METHODS = {
    "list_legal_actions": ("state", "player", "actions"),
    "write_features": ("state", "player", "features"),
    "format_action": ("action",),
}
MAX_ACTION_COUNT = MAX_GAME_LENGTH = MAX_STATE_LENGTH = 10_000
MAX_FEATURE_SIZE = 1000


@dataclass(frozen=True)
class Declaration:
    class_name: str
    description: str
    """The docstring of the class, or "" if it has none."""
    source: UserSource
    methods: dict[str, Callable[..., Any]]
    """The required methods, and those optional ones that the class defines."""
    action_count: int
    max_length: int
    initial_state: Ints
    shape: tuple[int, int] | None
    feature_sizes: Ints | None


def read_declaration(game_class: type[Game], source: UserSource) -> Declaration:
    """Return the declaration of `game_class`, or raise `UsageError` with the line of an error."""
    with source.guard_calls(STARTUP_TIMEOUT_SECONDS, UsageError):
        return _ClassReader(game_class, source).read()


class _ClassReader:
    def __init__(self, game_class: type[Game], source: UserSource) -> None:
        self.game_class, self.source = game_class, source
        self.instance = tuple.__new__(game_class)

    def read(self) -> Declaration:
        action_count = self._read_count("action_count", MAX_ACTION_COUNT)
        max_length = self._read_count("max_length", MAX_GAME_LENGTH)
        methods = {
            name: self._read_method(name, parameters)
            for name, parameters in (REQUIRED_METHODS | OPTIONAL_METHODS).items()
            if name in REQUIRED_METHODS or self._is_defined(name)
        }
        state = self._read_vector("create_initial_state", methods["create_initial_state"](), 0)
        return Declaration(
            self.game_class.__name__,
            inspect.cleandoc(self.game_class.__doc__ or ""),
            self.source,
            methods,
            action_count,
            max_length,
            state,
            self._read_shape(len(state)),
            self._read_feature_sizes() if "write_features" in methods else None,
        )

    def _is_defined(self, name: str) -> bool:
        return inspect.getattr_static(self.game_class, name, None) is not vars(Game).get(name)

    def _read_attribute(self, name: str) -> Any:
        if not self._is_defined(name):
            raise self._create_error(name, f"{self.game_class.__name__} must define {name}")
        return getattr(self.instance, name)

    def _read_count(self, name: str, max_value: int) -> int:
        value = self._read_attribute(name)
        if not (isinstance(value, int | np.integer) and 1 <= value <= max_value):
            requirement = f"a whole number from 1 to {max_value:,}"
            raise self._create_value_error(name, f"be {requirement}", value)
        return int(value)

    def _read_method(self, name: str, parameters: tuple[str, ...]) -> Callable[..., Any]:
        """Return the method `name`, which may be static, a class method or an instance method."""
        for method in (self._read_attribute(name), getattr(self.game_class, name)):
            try:
                inspect.signature(method).bind(*parameters)
            except TypeError, ValueError:
                continue
            if next(iter(inspect.signature(method).parameters), None) != "self":
                return method  # type: ignore[no-any-return]
        raise self._create_error(name, f"{name} must be a method of ({', '.join(parameters)})")

    def _read_vector(self, name: str, value: Any, min_value: int) -> Ints:
        array = np.asarray(value, object)
        if array.ndim != 1 or not 0 < len(array) <= MAX_STATE_LENGTH:
            shape_text = f"an array of shape {array.shape}" if array.ndim else repr(value)
            raise self._create_error(
                name,
                f"{name} must give 1 to {MAX_STATE_LENGTH:,} integers in one dimension, "
                f"not {truncate_text(shape_text)}",
            )
        for item in array:
            is_number = isinstance(item, int | float | np.number | np.bool)
            if not (is_number and min_value <= item < 2**63 and item == int(item)):
                raise self._create_value_error(name, f"give integers from {min_value} up", item)
        return array.astype(np.int64)

    def _read_shape(self, state_length: int) -> tuple[int, int] | None:
        match shape := self.instance.shape:
            case None:
                return None
            case [int() | np.integer() as rows, int() | np.integer() as columns] if (
                rows > 0 and 0 < rows * columns <= state_length
            ):
                return int(rows), int(columns)
        requirement = f"be (rows, columns), with at most the state's {state_length} cells"
        raise self._create_value_error("shape", requirement, shape)

    def _read_feature_sizes(self) -> Ints:
        sizes = self._read_vector("feature_sizes", self._read_attribute("feature_sizes"), 1)
        if sizes.max() > MAX_FEATURE_SIZE:
            requirement = f"give integers up to {MAX_FEATURE_SIZE:,}"
            raise self._create_value_error("feature_sizes", requirement, int(sizes.max()))
        return sizes

    def _create_value_error(self, name: str, requirement: str, value: object) -> UsageError:
        return self._create_error(
            name, f"{name} must {requirement}, not {' '.join(truncate_text(repr(value)).split())}"
        )

    def _create_error(self, name: str, cause: str) -> UsageError:
        """Return an error at the line that defines `name`, or else at the class's first line."""
        class_line = get_class_line(self.game_class)
        lines = linecache.getlines(min(self.source.paths, default=""))[class_line:]
        matching_lines = (
            line_number
            for line_number, line in enumerate(lines, class_line + 1)
            if re.match(rf"\s+(def {name}\(|{name}\s*[:=])", line)
        )
        return UsageError(self.source.format_error(next(matching_lines, class_line), cause))
