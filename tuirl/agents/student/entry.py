"""Registry entries for a `Student` class or file."""

import keyword
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.random import Generator

from tuirl import registry
from tuirl.agents.specs import split_spec
from tuirl.agents.student.base import Student
from tuirl.agents.student.code import StudentCode
from tuirl.environments.base import Environment
from tuirl.errors import UsageError
from tuirl.settings import (
    RATE_SETTING_NAMES,
    TABULAR_SETTING_NAMES,
    Setting,
    Settings,
    parse_settings,
)

HOST_LEARNERS = dict.fromkeys(registry.MDP_FAMILIES, "in_mdp:MdpStudent") | {
    "sampled": "in_environment:SampledStudent",
    "small game": "in_game:GameStudent",
}
"""By environment family, the learner class that hosts a `Student`."""
GAME_SETTING_NAMES = (*RATE_SETTING_NAMES, "gamma", "initial_value", "opponent")


@dataclass(frozen=True)
class StudentEntry(registry.LearnerEntry):
    """A registry entry that is also the learner's factory, so that it can pass `student_code`."""

    student_code: StudentCode | None = None
    default_overrides: Settings = field(default_factory=dict, compare=False)
    """Defaults declared by the `Student` class or given in its spec string."""

    def load_class(self) -> Any:
        return self

    def get_default_settings(self, environment: Environment) -> Settings:
        return {**super().load_class().get_default_settings(environment), **self.default_overrides}

    def __call__(self, environment: Environment, settings: Settings, rng: Generator) -> Any:
        return super().load_class()(environment, settings, rng, self.name, self.student_code)


def is_student_spec(learner: object) -> bool:
    """Return whether `learner` is a `Student` class, file or entry rather than a built-in name."""
    if isinstance(learner, str):
        return split_spec(learner)[0].endswith(".py")
    return isinstance(learner, type | os.PathLike | StudentEntry)


def create_student_entry(learner: Any, family: registry.Family = "mdp") -> StudentEntry:
    """Return the entry for `learner`: a class, or a file with optional settings
    (`mine.py:kappa=0.5`).
    """
    overrides: Settings = {}
    if isinstance(learner, StudentEntry):
        if family in learner.families or not learner.student_code:
            return learner
        code = learner.student_code
    elif isinstance(learner, type):
        code = StudentCode.from_class(learner)
    else:
        path, overrides = split_spec(learner) if isinstance(learner, str) else (learner, {})
        code = StudentCode.from_file(Path(path))
    declared = code.student_class.settings
    if not isinstance(declared, Mapping):
        raise UsageError(f'{code.name}: settings must be a dict, such as {{"kappa": 0.5}}')
    entry = _create_entry(code.name, declared, family)
    default_overrides = {
        name: value
        for settings in (declared, overrides)
        for name, value in parse_settings(settings, entry.settings, code.name).items()
    }
    return replace(entry, student_code=code, default_overrides=default_overrides)


def create_entry_without_code(
    name: str, saved_settings: Settings, family: registry.Family
) -> StudentEntry:
    """Return the entry for a save that is loaded without its `Student` class or file."""
    return _create_entry(name, saved_settings, family)


def _create_entry(name: str, declared: Mapping[str, Any], family: registry.Family) -> StudentEntry:
    if family not in HOST_LEARNERS:
        raise UsageError(
            f"{name} needs a row for each state, and this world has too many; use MDPs, "
            "environments with discrete observations, tictactoe or nim"
        )
    if family == "small game":
        settings = {
            setting_name: registry.SETTINGS[setting_name] for setting_name in GAME_SETTING_NAMES
        }
    else:
        builtin_settings = registry.find_learner("q-learning", family, name).settings
        settings = {
            setting_name: builtin_settings[setting_name]
            for setting_name in TABULAR_SETTING_NAMES
            if setting_name in builtin_settings
        }
    custom_settings = {
        key: _create_custom_setting(name, key, value)
        for key, value in declared.items()
        if key not in settings
    }
    families = tuple(
        other_family
        for other_family in HOST_LEARNERS
        if HOST_LEARNERS[other_family] == HOST_LEARNERS[family]
    )
    import_path = f"agents.student.{HOST_LEARNERS[family]}"
    return StudentEntry(
        name, families, import_path, "a learner of your own", settings | custom_settings
    )


def _create_custom_setting(learner_name: str, name: Any, default: Any) -> Setting:
    is_identifier = isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)
    if (
        not is_identifier
        or hasattr(Student, name)
        or name in ("rng", "legal", "boards", "exploration")
    ):
        raise UsageError(f"{learner_name}: {name!r} cannot be the name of a setting")
    value_type = next(
        (
            candidate_type
            for candidate_type in (bool, int, float, str)
            if isinstance(default, candidate_type)
        ),
        None,
    )
    if not value_type:
        raise UsageError(
            f"{learner_name}: the setting {name} must be a number or a string, not {default!r}"
        )
    return Setting(name, value_type, value_type(default), "Your own.", -math.inf, math.inf)
