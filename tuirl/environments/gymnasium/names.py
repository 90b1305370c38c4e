"""Parse and format Gymnasium environment names: `gym:[MODULE:]ID[:KEY=VALUE...]`."""

import ast
import importlib
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tuirl.errors import TuirlError, UsageError, truncate_text

MAX_NAME_LENGTH = 2000
KEYWORD_LITERALS = {"true": True, "false": False, "none": None}
"""Case-insensitive literals. As a string, `false` would be truthy."""


class GymName(NamedTuple):
    identifier: str
    arguments: dict[str, Any]
    module: str = ""

    @classmethod
    def parse(cls, text: str) -> GymName:
        """Parse `text`, the part of a name after `gym:`."""
        if len(text) > MAX_NAME_LENGTH:
            raise UsageError(f"the name of a gym: world has at most {MAX_NAME_LENGTH:,} characters")
        head, *parts = re.split(r":(?=[A-Za-z_][\w-]*=)", text)
        module, _, identifier = head.rpartition(":")
        if not identifier or "=" in head or not is_valid_module_name(module):
            raise UsageError(
                f"write gym:ID or gym:MODULE:ID:KEY=VALUE, not gym:{truncate_text(text)}"
            )
        pairs = (part.split("=", 1) for part in parts)
        return cls(
            identifier,
            {key.replace("-", "_"): _parse_argument(value_text) for key, value_text in pairs},
            module,
        )

    def __str__(self) -> str:
        """Format the name without `module`, which only needs to be imported once."""
        arguments = (
            f"{key}={_format_argument(value)}" for key, value in sorted(self.arguments.items())
        )
        return ":".join(["gym", self.identifier, *arguments])


def is_valid_module_name(name: str) -> bool:
    """Return whether `name` is a dotted identifier or empty."""
    return not name or all(part.isidentifier() for part in name.split("."))


def can_round_trip(arguments: Mapping[str, Any]) -> bool:
    """Return whether `arguments` are unchanged by formatting and parsing a name."""
    try:
        return GymName.parse(str(GymName("-", {**arguments}))[4:]).arguments == arguments
    except UsageError, ValueError:  # Comparing numpy arrays raises ValueError.
        return False


def import_registration_module(module: str) -> None:
    """Import the user-specified `module` from the installed packages or the working directory."""
    if str(Path.cwd()) not in sys.path:
        # Append, so that local files cannot shadow libraries.
        sys.path.append(str(Path.cwd()))
    with wrap_environment_errors(f"cannot import {truncate_text(module)}", UsageError):
        importlib.invalidate_caches()
        importlib.import_module(module)


@contextmanager
def wrap_environment_errors(
    message: str, error_class: type[TuirlError] = TuirlError
) -> Iterator[None]:
    """Convert any exception from third-party environment code to `error_class`, prefixed by
    `message`.
    """
    try:
        yield
    except TuirlError:
        raise
    except (Exception, SystemExit) as error:
        cause = " ".join(str(error).split()).rstrip(".")[:300]
        raise error_class(f"{message} ({type(error).__name__}: {cause})") from error


def _parse_argument(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
        return KEYWORD_LITERALS.get(text.lower(), text)


def _format_argument(value: Any) -> str:
    is_unquoted = (
        isinstance(value, str)
        and re.fullmatch(r"[\w./-]+", value)
        and _parse_argument(value) == value
    )
    return value if is_unquoted else repr(value)
