"""The record of the game files that the user has named in a command.

Only this record links a save to code. It is kept in the user's cache directory, which already holds
executable code, so neither a save nor a saves directory from someone else can add to it.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from tuirl.environments.base import Environment, open_environment, resolve_environment
from tuirl.errors import MissingRulesError, TuirlError
from tuirl.fileio.atomic_write import write_atomically
from tuirl.fileio.filesystem import is_regular_file, list_directory
from tuirl.fileio.paths import get_cache_directory
from tuirl.registry.user_games import is_user_game_name, remove_digest


class GameFiles:
    """The game files that were opened with one saves directory."""

    def __init__(self, saves_directory: Path) -> None:
        self.saves_directory = saves_directory

    @property
    def _directory(self) -> Path:
        return get_cache_directory() / "games" / _hash_path(self.saves_directory.resolve())

    def read_names(self) -> dict[Path, str]:
        """Return, for each recorded file that exists, its game's name when it was last opened."""
        names = {}
        with suppress(TuirlError):
            for record_path in list_directory(self._directory, ".json"):
                with suppress(OSError, ValueError, TypeError, TuirlError):
                    name, path = json.loads(record_path.read_bytes())
                    if is_regular_file(path):
                        names[Path(path)] = str(name)
        return names

    def is_available(self, environment_name: str) -> bool:
        """Return whether `environment_name` needs no file, or has a recorded one. No code runs."""
        return (
            not is_user_game_name(environment_name)
            or environment_name in self.read_names().values()
        )

    def open_environment(self, name: str) -> Environment:
        """Return the environment that the user typed as `name`, and record any game file."""
        environment = open_environment(name)
        if not is_user_game_name(environment.name) or not is_regular_file(name):
            return environment
        path = Path(name).resolve()
        previous_name = self.read_names().get(path)
        is_changed = previous_name not in (None, environment.name)
        environment.set_parse_summary(
            f"The rules in {path.name} have changed from {previous_name} to {environment.name}. "
            "Each version keeps its own agents and records." * is_changed
        )
        if previous_name != environment.name:
            # Without a writable cache, commands still work when they name the file.
            with suppress(OSError, TuirlError):
                self._directory.mkdir(parents=True, exist_ok=True)
                with write_atomically(self._directory / f"{_hash_path(path)}.json") as file:
                    file.write(json.dumps([environment.name, str(path)]).encode())
        return environment

    def reopen_environment(self, source: object) -> Environment:
        """Like `resolve_environment`, but run the recorded file of a user's game if necessary."""
        try:
            return resolve_environment(source)
        except MissingRulesError as missing_error:
            name = missing_error.environment_name
        error: TuirlError = MissingRulesError(name)
        for path, recorded_name in self.read_names().items():
            if remove_digest(recorded_name) != remove_digest(name):
                continue
            try:
                if recorded_name == name and (environment := open_environment(path)).name == name:
                    return environment
                error = TuirlError(
                    f"the rules in {path} are not those of {name}; to use its agents, restore "
                    "them and name the file once, as in tuirl play FILE.py"
                )
            except TuirlError as file_error:
                error = file_error
        raise error


def _hash_path(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
