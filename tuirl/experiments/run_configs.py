"""Expand the learners and varied settings of a comparison into run configurations."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tuirl import registry
from tuirl.agents.agent import Agent
from tuirl.agents.specs import format_assignments, split_spec
from tuirl.agents.student import create_student_entry, is_student_spec
from tuirl.environments.base import Environment
from tuirl.errors import UsageError, create_unknown_name_error
from tuirl.plotting.plot import SERIES_LETTERS
from tuirl.registry import LearnerEntry
from tuirl.settings import Settings, filter_displayed_settings, parse_settings

MAX_SWEEP_VALUES = 50
CONDITION_SETTINGS = (
    "epsilon",
    "exploration",
    "sampling",
    "start",
    "step_limit",
    "gamma",
    "opponent",
)
"""Names, and name prefixes, of the settings that determine a learner's training experience."""


@dataclass(frozen=True)
class RunConfig:
    label: str
    entry: LearnerEntry
    settings: Settings
    """The complete settings, including defaults."""
    labeled_settings: frozenset[str]
    """Names of the settings that appear in `label`."""
    curve_label: str
    """`label` without the swept setting."""


def create_run_configs(
    environment: Environment,
    learners: Sequence[Any],
    shared_settings: Settings,
    varied_settings: Mapping[str, Sequence[Any]],
    swept_settings: Mapping[str, Sequence[Any]],
) -> list[RunConfig]:
    """Return a configuration for each learner and each combination of its varied and swept values.

    A setting applies to every learner that declares it. Exploration and start settings default to
    common values, so that differing defaults do not confound the comparison.
    """
    learner_specs = [
        _parse_learner_spec(learner, environment) for learner in _split_learner_specs(learners)
    ] or [_parse_learner_spec(None, environment)]
    entries = [entry for entry, _ in learner_specs]
    validate_setting_names([*shared_settings, *varied_settings, *swept_settings], entries)
    curve_count = sum(
        math.prod(map(len, filter_supported_settings(entry, varied_settings).values()))
        for entry in entries
    )
    if not 1 <= curve_count <= len(SERIES_LETTERS):
        raise UsageError(
            f"the number of contenders must be from 1 to {len(SERIES_LETTERS)}, not {curve_count:,}"
        )
    _validate_sweep(swept_settings, entries)

    common_conditions, configs = (
        _get_common_conditions(environment, entries),
        dict[str, RunConfig](),
    )
    for entry, learner_settings in learner_specs:
        choices = filter_supported_settings(entry, varied_settings)
        if (
            duplicates := [name for name in (*learner_settings, *choices) if name in swept_settings]
            or learner_settings.keys() & choices
        ):
            raise UsageError(f"{min(duplicates).replace('_', '-')} is given twice")
        for values in itertools.product(*choices.values(), *swept_settings.values()):
            labeled_settings = learner_settings | dict(
                zip([*choices, *swept_settings], values, strict=True)
            )
            overrides = parse_settings(
                filter_supported_settings(entry, shared_settings) | labeled_settings,
                entry.settings,
                entry.name,
            )
            settings = (
                filter_supported_settings(entry, common_conditions)
                | getattr(entry, "default_overrides", {})
                | overrides
            )
            if (label := " ".join([entry.name, *format_assignments(labeled_settings)])) in configs:
                raise UsageError(f"{label} is listed twice")
            curve_label = label.rpartition(" ")[0] if swept_settings else label
            complete_settings = Agent.create(environment, entry, 0, **settings).settings
            configs[label] = RunConfig(
                label, entry, complete_settings, frozenset(labeled_settings), curve_label
            )
    return list(configs.values())


def _split_learner_specs(learners: Sequence[Any]) -> list[Any]:
    """Return `learners` with comma-separated strings split and blank strings removed."""
    parts = (learner.split(",") if isinstance(learner, str) else [learner] for learner in learners)
    return [spec for part in parts for spec in part if not isinstance(spec, str) or spec.strip()]


def _parse_learner_spec(learner: Any, environment: Environment) -> tuple[LearnerEntry, Settings]:
    """Return the entry and settings for `learner`: a name, file or class, optionally paired with
    settings.
    """
    learner, settings = (
        learner if isinstance(learner, tuple) and len(learner) == 2 else (learner, {})
    )
    if isinstance(learner, str):
        learner, inline_settings = split_spec(learner)
        settings = inline_settings | settings
    if is_student_spec(learner):
        return create_student_entry(learner, environment.family), settings
    if not isinstance(learner, str | None):
        raise UsageError(f"learner must be a name, a file or a Student class, not {learner!r}")
    return registry.find_learner(learner, environment.family, environment.name), settings


def _validate_sweep(
    swept_settings: Mapping[str, Sequence[Any]], entries: Sequence[LearnerEntry]
) -> None:
    if len(swept_settings) > 1:
        raise UsageError(
            f"across takes one setting, not {len(swept_settings)}; use vary for others"
        )
    for name, values in swept_settings.items():
        if not 2 <= len(values) <= MAX_SWEEP_VALUES:
            raise UsageError(f"across takes 2 to {MAX_SWEEP_VALUES} values, not {len(values):,}")
        for entry in entries:
            numbers = [
                parse_settings({name: value}, entry.settings, entry.name)[name] for value in values
            ]
            if isinstance(numbers[0], str) or numbers != sorted(set(numbers)):
                raise UsageError(f"across takes numbers in increasing order, not {numbers}")


def _get_common_conditions(environment: Environment, entries: Sequence[LearnerEntry]) -> Settings:
    """Return each condition setting's default from the first registered learner that declares it.

    The result does not depend on the order of `entries`.
    """
    registered_names, conditions = registry.list_learner_names(environment.family), Settings()
    for entry in sorted(
        entries,
        key=lambda learner_entry: (
            registered_names.index(learner_entry.name)
            if learner_entry.name in registered_names
            else len(registered_names)
        ),
    ):
        defaults = Agent.create(environment, entry, 0).settings
        default_names = defaults.keys() - getattr(entry, "default_overrides", {}).keys()
        conditions = {
            name: defaults[name] for name in default_names if name.startswith(CONDITION_SETTINGS)
        } | conditions
    if any("sampling" not in entry.settings for entry in entries):
        # A learner without the setting samples independently, so all must.
        conditions["sampling"] = "independent"
    return conditions


def filter_supported_settings(entry: LearnerEntry, settings: Mapping[str, Any]) -> Settings:
    return {name: value for name, value in settings.items() if name in entry.settings}


def validate_setting_names(names: Iterable[str], entries: Sequence[LearnerEntry]) -> None:
    labels = {name: setting.label for entry in entries for name, setting in entry.settings.items()}
    for name in names:
        label = name.replace("_", "-")
        if name in registry.SETTINGS and name not in labels:
            raise UsageError(f"none of these learners has the setting {label}")
        if name not in labels:
            raise create_unknown_name_error("setting", label, labels.values())


def find_differing_settings(configs: Sequence[RunConfig]) -> list[Settings]:
    """Return, for each of `configs`, the active settings whose values vary among them and are not
    in its label.
    """
    values: dict[str, set[Any]] = {}
    for config in configs:
        for name, value in config.settings.items():
            values.setdefault(name, set()).add(value)
    return [
        {
            name: value
            for name, value in filter_displayed_settings(
                config.settings, config.entry.settings
            ).items()
            if len(values[name]) > 1 and name not in config.labeled_settings
        }
        for config in configs
    ]
