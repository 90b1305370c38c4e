"""A Gymnasium environment without a usable transition table, which can only be sampled.

Its definition contains no code. To be stepped after loading, its id must be registered by a module
that the user imports.
"""

import warnings
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from tuirl.environments.base import Environment
from tuirl.environments.gymnasium.copy import copy_environment, remove_display
from tuirl.environments.gymnasium.identity import matches_registered
from tuirl.environments.gymnasium.names import (
    GymName,
    is_valid_module_name,
    wrap_environment_errors,
)
from tuirl.environments.gymnasium.spaces import MAX_ACTION_COUNT, MAX_MAGNITUDE, Space
from tuirl.environments.gymnasium.survey import RolloutStatistics
from tuirl.errors import TuirlError, UsageError
from tuirl.registry import Family

MAX_TABLE_ENTRIES = 2**24
"""Size limit of a table with one row per observation. Larger spaces use tile coding."""
MAX_EPISODE_STEPS = 100_000
DEFAULT_STEP_LIMIT = 1000
"""Episode step limit for environments that define none."""


@dataclass(frozen=True)
class SampledEnvironment(Environment):
    type_name = "sampled"
    stored_keys: ClassVar = {
        "has_action_mask": "masked",
        "is_recreatable": "remakeable",
        "rollout_statistics": "survey",
    }

    observations: Space
    actions: Space
    has_action_mask: bool
    """Whether the environment provides action masks."""
    step_limit: int | None
    rollout_statistics: RolloutStatistics = field(compare=False)
    is_recreatable: bool = field(compare=False)
    """False for an object that cannot be recreated from its name, such as one with extra
    wrappers.
    """
    module: str = field(compare=False)
    """The module that registered the id.

    It is only shown in messages, never imported from a save.
    """
    action_names: tuple[str, ...] = field(compare=False)
    dimension_names: tuple[str, ...] = field(compare=False)

    def __post_init__(self) -> None:
        centres, spreads, *averages = self.rollout_statistics
        statistics = (*centres, *spreads, *averages)
        is_valid = len(centres) == len(spreads) == len(self.observations.dimensions)
        is_valid &= len(centres) == len(self.dimension_names)
        is_valid &= (
            all(abs(value) <= MAX_MAGNITUDE for value in statistics) and min(spreads, default=0) > 0
        )
        is_valid &= self.actions.size == len(self.action_names) <= MAX_ACTION_COUNT
        is_valid &= 1 <= (self.step_limit or 1) <= MAX_EPISODE_STEPS and is_valid_module_name(
            self.module
        )
        if not (
            is_valid
            and "".join((self.name, *self.action_names, *self.dimension_names)).isprintable()
        ):
            raise UsageError(f"the definition of {self.name[:60]!r} is malformed")

    @property
    def family(self) -> Family:
        return (
            "sampled"
            if self.observations.size * self.actions.size <= MAX_TABLE_ENTRIES
            else "tiled"
        )

    @property
    def title(self) -> str:
        return self.name.removeprefix("gym:")

    @property
    def gamma(self) -> float:
        return 0.99

    @property
    def episode_limit(self) -> int:
        return self.step_limit or DEFAULT_STEP_LIMIT

    def set_source(self, source: Any, *, external_env: Any = None) -> Self:
        """Record `source`, an `EnvSpec` or an object to copy, and the caller-owned
        `external_env`.
        """
        self.__dict__.update(_source=source, _external_env=external_env)
        return self

    def take_external_env(self) -> Any:
        """Return the caller-owned environment, or None if there is none or another agent has taken
        it.
        """
        return self.__dict__.pop("_external_env", None)

    def __getstate__(self) -> dict[str, Any]:
        source = self.__dict__.get("_source")
        source = copy_environment(source) if hasattr(source, "step") else source
        return vars(self) | {"_source": source, "_external_env": None}

    def to_definition(self) -> dict[str, Any]:
        return super().to_definition() | {
            "remakeable": self.is_recreatable and self._matches_name()
        }

    def _matches_name(self) -> bool:
        """Return whether `name` creates an environment with the same attributes as the source
        object.
        """
        if not hasattr(source := self.__dict__.get("_source"), "step"):
            return True
        # An environment that raises cannot be shown to match, and that must not prevent a save.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            name = GymName.parse(self.title)
            with closing(
                create_env_from_spec(self._get_registered_spec(name), name.arguments)
            ) as registered:
                return matches_registered(source, registered)
        return False

    def create_env(self) -> Any:
        """Return a new `gymnasium.Env`, which the caller must close."""
        source = self.__dict__.get("_source")
        with (
            wrap_environment_errors(f"cannot make {self.name}"),
            warnings.catch_warnings(action="ignore"),
        ):
            if hasattr(source, "step"):
                return copy_environment(source)
            name = GymName.parse(self.title)
            env = create_env_from_spec(source or self._get_registered_spec(name), name.arguments)
            spaces = (
                Space.from_gymnasium(env.observation_space, "observations"),
                Space.from_gymnasium(env.action_space, "actions"),
            )
        if spaces != (self.observations, self.actions):
            env.close()
            raise TuirlError(f"{self.name} no longer has the spaces that this agent learned in")
        return env

    def _get_registered_spec(self, name: GymName) -> Any:
        """Look up `name` in the registry directly, because `gymnasium.make` imports the module in
        an id such as `a:B`.
        """
        if not self.is_recreatable:
            raise UsageError(
                f"{self.name} was given as an object, which a save cannot hold; in Python, use "
                "Agent.load(path).copy(world=env)"
            )
        if spec := import_gymnasium().registry.get(name.identifier):
            return spec
        raise UsageError(
            f"{name.identifier} is not registered, and a save never imports code; give "
            f"--import {self.module or 'MODULE'}, or in Python import that first"
        )


def import_gymnasium() -> Any:
    try:
        import gymnasium
    except ImportError as error:
        raise TuirlError(
            "gym: worlds need Gymnasium, which is not installed; install tuirl with its extra "
            "`gym`, or run: pip install gymnasium"
        ) from error
    return gymnasium


def create_env_from_spec(spec: Any, arguments: dict[str, Any]) -> Any:
    """Create the environment of `spec` without Gymnasium's checker or a window, in `ansi` mode if
    supported.
    """
    gymnasium = import_gymnasium()
    creator = spec.entry_point
    if isinstance(creator, str):
        creator = gymnasium.envs.registration.load_env_creator(creator)
    metadata = getattr(creator, "metadata", None)
    has_text_rendering = isinstance(metadata, dict) and "ansi" in metadata.get("render_modes", ())
    make_arguments = {key: value for key, value in arguments.items() if key != "render_mode"}
    if has_text_rendering or spec.kwargs.get("render_mode") == "human":
        make_arguments["render_mode"] = "ansi" if has_text_rendering else None
    return remove_display(gymnasium.make(spec, **make_arguments | {"disable_env_checker": True}))
