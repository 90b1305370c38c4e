"""Parsing and formatting of learner specs, such as `dyna-q:planning-steps=50`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tuirl.errors import UsageError
from tuirl.fileio.filesystem import is_directory, wrap_os_errors
from tuirl.settings import Settings


def split_spec(spec: str) -> tuple[str, Settings]:
    """Split `spec` into the learner's name or path and its settings."""
    name, *assignments = re.split(r":(?=[\w-]+=)", spec.strip())
    return name, parse_assignments(assignments)


def expand_submission_path(path: str, suffixes: Sequence[str]) -> list[str]:
    """Return the files with one of `suffixes` if `path` is a directory, else `[path]`."""
    if not is_directory(path):
        return [path]
    with wrap_os_errors(f"read {path}"):
        files = [file for file in Path(path).iterdir() if not file.name.startswith((".", "__"))]
    if matching_paths := sorted(str(file) for file in files if file.suffix in suffixes):
        return matching_paths
    raise UsageError(f"the directory {path} contains no {' or '.join(suffixes)} file")


def parse_assignments(texts: Iterable[str]) -> Settings:
    """Return the settings in `texts` such as `planning-steps=50`, with values left as strings."""
    settings = {}
    for text in texts:
        label, separator, value = (part.strip() for part in text.partition("="))
        if not separator:
            raise UsageError(f"write a setting as NAME=VALUE, not {text!r}")
        if (name := label.replace("-", "_")) in settings:
            raise UsageError(f"{label} is given twice")
        settings[name] = value
    return settings


def format_assignments(settings: Settings) -> list[str]:
    """Format `settings` as `NAME=VALUE` strings; the inverse of `parse_assignments`."""
    return [
        f"{name.replace('_', '-')}={f'{value:g}' if isinstance(value, float) else value}"
        for name, value in settings.items()
        if value is not None
    ]
