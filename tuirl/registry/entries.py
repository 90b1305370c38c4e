"""Registry entry types. An entry holds an import path, which is resolved on first use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

from tuirl.settings import Setting

Family = str
"""A key of `FAMILIES`, such as `mdp`: a group of environments that support the same learners."""

MDP_FAMILIES: tuple[Family, ...] = ("mdp", "dungeon")


@cache
def import_object(import_path: str) -> Any:
    """Return the class or function at `import_path`, a `module:name` string relative to `tuirl`."""
    return resolve_name(f"tuirl.{import_path}")


class FamilyEntry(NamedTuple):
    default_learner: str
    """The name of the family's default learner."""
    evaluator_path: str
    solver_path: str | None = None
    """The function that `tuirl.solve` calls with the environment and its own options."""
    unsolvable_reason: str = (
        "has no usable transition table, so no exact solution; train an agent in it instead"
    )
    """If `solver_path` is None, the error message that follows the environment's name."""


@dataclass(frozen=True)
class EnvironmentEntry:
    name: str
    family: Family
    import_path: str
    """The environment's factory, which receives the groups of `pattern`, if any."""
    summary: str
    pattern: str = ""


@dataclass(frozen=True)
class LearnerEntry:
    """A learner with a different class per family has one entry for each, all with the same
    `name`.
    """

    name: str
    families: tuple[Family, ...]
    import_path: str
    summary: str
    settings: Mapping[str, Setting] = field(compare=False)

    def load_class(self) -> Any:
        """Import and return the learner class."""
        return import_object(self.import_path)
