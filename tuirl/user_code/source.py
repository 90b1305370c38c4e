"""Loading of a user's class from a file, and conversion of its exceptions to one-line errors."""

import inspect
import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tuirl.errors import TuirlError, UsageError, wrap_exception
from tuirl.user_code import watchdog

STARTUP_TIMEOUT_SECONDS = 10.0
"""The timeout for executing a user's file or `Student.begin`."""


class UserSource(NamedTuple):
    name: str
    """The name with which error messages begin."""
    paths: frozenset[str]
    """The paths of the source files, as they appear in tracebacks."""

    @classmethod
    def from_class(cls, user_class: type, base_class: type) -> UserSource:
        """Return the source of the methods that `user_class` adds to `base_class`."""
        members = [
            getattr(member, "__func__", member)
            for ancestor in user_class.__mro__
            if ancestor not in base_class.__mro__
            for member in vars(ancestor).values()
        ]
        methods = filter(inspect.isfunction, members)
        return cls(
            user_class.__name__, frozenset(method.__code__.co_filename for method in methods)
        )

    def format_error(self, line_number: int | None, cause: str) -> str:
        location = f"{self.name}, line {line_number}" if line_number else self.name
        return f"{location}: {cause}"

    def describe_exception(self, error: BaseException) -> str:
        """Return `error` as one line that names its innermost traceback line in `paths`."""
        # Unlike `extract_tb`, `walk_tb` reads no source, which would require a `__spec__`.
        line_numbers: list[int | None] = [
            line_number
            for frame, line_number in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename in self.paths
        ]
        cause = str(wrap_exception(error))
        if isinstance(error, SyntaxError) and error.filename in self.paths:
            line_numbers, cause = [error.lineno], f"{type(error).__name__}: {error.msg}"
        elif isinstance(error, watchdog.CallTimeout):
            cause = "the call timed out; check for an infinite loop"
        return self.format_error(line_numbers[-1] if line_numbers else None, cause)

    @contextmanager
    def guard_calls(
        self, timeout_seconds: float | None = None, error_class: type[TuirlError] = TuirlError
    ) -> Iterator[watchdog.CallMonitor]:
        """Apply `timeout_seconds` to user code and convert its exceptions to `error_class`."""
        try:
            with watchdog.monitor_calls(timeout_seconds) as monitor:
                yield monitor
        except TuirlError:
            raise
        except (Exception, SystemExit, watchdog.CallTimeout) as error:
            raise error_class(self.describe_exception(error)) from error


def load_subclass[T](path: Path, base_class: type[T]) -> tuple[type[T], UserSource]:
    """Execute the file at `path` and return the single subclass of `base_class` that it defines."""
    source = UserSource(path.name, frozenset([str(path)]))
    with source.guard_calls(STARTUP_TIMEOUT_SECONDS, UsageError):
        namespace = runpy.run_path(str(path), run_name=path.name)
    subclasses = {
        value
        for value in namespace.values()
        if isinstance(value, type)
        and issubclass(value, base_class)
        and value.__module__ == path.name
    }
    leaf_classes = sorted(
        (subclass for subclass in subclasses if subclasses.isdisjoint(subclass.__subclasses__())),
        key=get_class_line,
    )
    if len(leaf_classes) != 1:
        requirement = f"must define one subclass of tuirl.{base_class.__name__}"
        listing = ", ".join(
            f"{leaf.__name__} on line {get_class_line(leaf)}" for leaf in leaf_classes
        )
        raise UsageError(
            f"{path.name} {requirement}, not {len(leaf_classes)}" + f": {listing}" * bool(listing)
        )
    return leaf_classes[0], source


def get_class_line(user_class: type) -> int:
    """Return the line number of the definition of `user_class`, or 0 if it has none."""
    return int(vars(user_class).get("__firstlineno__", 0))
