"""The registry of environments and learners, collected from one module per subject.

A module may define `KINDS`, `GAMES`, `FAMILIES`, `WORLDS` and `LEARNERS`, and for two-player games
`OPPONENTS`, `TRICKS` and `BOARDS`.
"""

import re
from typing import Any

from tuirl.errors import UsageError, create_unknown_name_error
from tuirl.registry import (
    board_screens,
    dungeons,
    gymnasium,
    large_boards,
    mazes,
    mdps,
    small_games,
    tabular_learners,
    user_games,
)
from tuirl.registry.entries import (
    MDP_FAMILIES,
    EnvironmentEntry,
    Family,
    FamilyEntry,
    LearnerEntry,
    import_object,
)

__all__ = ["MDP_FAMILIES", "EnvironmentEntry", "Family", "LearnerEntry", "import_object"]

REGISTRY_MODULES = (
    mazes,
    tabular_learners,
    mdps,
    dungeons,
    small_games,
    large_boards,
    user_games,
    board_screens,
    gymnasium,
)


def _collect_entries(attribute_name: str) -> list[Any]:
    collections = (getattr(module, attribute_name, ()) for module in REGISTRY_MODULES)
    return [
        entry
        for collection in collections
        for entry in getattr(collection, "items", collection.__iter__)()
    ]


ENVIRONMENT_TYPES: dict[str, str] = dict(_collect_entries("KINDS"))
"""By type key, the import paths of the classes that a saved environment definition may name."""
GAMES: dict[str, str] = dict(_collect_entries("GAMES"))
"""By environment type key, the import path of the UI plugin."""
OPPONENTS: dict[Family, str] = dict(_collect_entries("OPPONENTS"))
"""By family, the import path of the `Opponent` subclass."""
TRICKS: dict[str, str] = dict(_collect_entries("TRICKS"))
"""By environment name, the import path of the `TrickSet`, if there is one."""
BOARDS: dict[str, str] = dict(_collect_entries("BOARDS"))
"""By environment name, the description in the board menu, in display order."""
FAMILIES: dict[Family, FamilyEntry] = dict(_collect_entries("FAMILIES"))
WORLDS: list[EnvironmentEntry] = _collect_entries("WORLDS")
LEARNER_ENTRIES: list[LearnerEntry] = _collect_entries("LEARNERS")
LEARNERS = {
    entry.name: next(candidate for candidate in LEARNER_ENTRIES if candidate.name == entry.name)
    for entry in LEARNER_ENTRIES
}
"""The first entry for each learner name."""
SETTINGS = {
    name: next(
        candidate.settings[name] for candidate in LEARNER_ENTRIES if name in candidate.settings
    )
    for entry in LEARNER_ENTRIES
    for name in entry.settings
}
"""The first declaration for each setting name."""


def get_plugin_path(environment_type: str) -> str:
    return GAMES.get(environment_type, "games.generic.plugin:GenericPlugin")


def get_file_reader_path(suffix: str) -> str:
    """Return the import path of the function that reads an environment file with `suffix`."""
    if suffix.lower() == ".npz":
        return "environments.finite.array_mdp.reader:read_mdp"
    return "agents.serialization.migrations:read_migrated_maze"


def find_environment(name: str) -> EnvironmentEntry | None:
    matches = (
        entry
        for entry in WORLDS
        if re.fullmatch(entry.pattern or re.escape(entry.name), name, re.I)
    )
    return next(matches, None)


def list_learner_names(family: Family) -> list[str]:
    """Return the names of the learners that support `family`, with the default first."""
    names = [entry.name for entry in LEARNER_ENTRIES if family in entry.families]
    return sorted(names, key=lambda name: name != FAMILIES[family].default_learner)


def find_learner(name: str | None, family: Family, environment_name: str) -> LearnerEntry:
    name = name or FAMILIES[family].default_learner
    for entry in LEARNER_ENTRIES:
        if entry.name == name and family in entry.families:
            return entry
    supported_names = list_learner_names(family)
    if name not in LEARNERS:
        raise create_unknown_name_error("learner", name, supported_names)
    raise UsageError(
        f"learner {name!r} does not support {environment_name}; "
        f"choose from: {', '.join(supported_names)}"
    )
