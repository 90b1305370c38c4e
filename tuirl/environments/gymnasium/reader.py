"""Open a Gymnasium environment as an MDP if its transition table is valid, or else for sampling."""

import re
import warnings
from contextlib import closing
from typing import Any

from tuirl.environments.base import Environment
from tuirl.environments.gymnasium.copy import copy_environment
from tuirl.environments.gymnasium.names import (
    GymName,
    can_round_trip,
    import_registration_module,
    wrap_environment_errors,
)
from tuirl.environments.gymnasium.sampled import (
    MAX_EPISODE_STEPS,
    SampledEnvironment,
    create_env_from_spec,
    import_gymnasium,
)
from tuirl.environments.gymnasium.spaces import MAX_ACTION_COUNT, Space
from tuirl.environments.gymnasium.survey import collect_rollout_statistics
from tuirl.environments.gymnasium.wrappers import get_step_limit
from tuirl.errors import UsageError, truncate_text
lazy from tuirl.environments.gymnasium.table import (
    get_display_metadata,
    has_transition_table,
    read_transition_table,
)

ACTION_NAMES = {
    "Acrobot": ("torque −1", "no torque", "torque +1"),
    "Blackjack": ("stick", "hit"),
    "CartPole": ("left", "right"),
    "MountainCar": ("left", "coast", "right"),
}
DIMENSION_NAMES = {
    "Acrobot": ("cos θ1", "sin θ1", "cos θ2", "sin θ2", "spin 1", "spin 2"),
    "Blackjack": ("your sum", "dealer's card", "usable ace"),
    "CartPole": ("position", "velocity", "angle", "spin"),
    "MountainCar": ("position", "velocity"),
}
"""Observation labels of the built-in environments, from Gymnasium's documentation."""
OLD_API_ERROR_PATTERN = re.compile(
    r"reset\(\) got an unexpected keyword argument '(seed|options)'|expected 5, got 4"
)
OLD_API_MESSAGE = (
    "uses the old Gym API; in Gymnasium, reset(self, *, seed=None, options=None) returns "
    "(observation, info), and step returns (observation, reward, terminated, truncated, info)"
)


def read_environment(source: Any) -> Environment:
    """Open `source`: a `gymnasium.Env`, or the part of a name after `gym:`."""
    gymnasium = import_gymnasium()
    with warnings.catch_warnings(action="ignore"):
        if not isinstance(source, str):
            return _read_env_object(source)
        name = GymName.parse(source)
        if name.module:
            import_registration_module(name.module)
        with wrap_environment_errors(f"cannot open gym:{truncate_text(source)}", UsageError):
            spec = gymnasium.spec(_resolve_latest_version(name.identifier))
            arguments = {
                key: value for key, value in name.arguments.items() if key != "render_mode"
            }
            with closing(create_env_from_spec(spec, arguments)) as env:
                environment = _read_with_api_check(
                    GymName(spec.id, arguments, name.module), env, is_recreatable=True
                )
    return (
        environment.set_source(spec) if isinstance(environment, SampledEnvironment) else environment
    )


def _resolve_latest_version(identifier: str) -> str:
    """Return `identifier` with its latest version if it has none, as `gymnasium.make` does."""
    registry = import_gymnasium().registry
    versions = [spec for spec in registry.values() if spec.id.rpartition("-v")[0] == identifier]
    if identifier in registry or not versions:
        return identifier
    return str(max(versions, key=lambda spec: spec.version).id)


def _read_env_object(env: Any) -> Environment:
    """Inspect a copy of `env`; only training steps `env` itself."""
    if not isinstance(env, import_gymnasium().Env):
        if any(base_class.__module__ == "gym.core" for base_class in type(env).__mro__):
            raise UsageError(f"{type(env).__name__} is not a gymnasium.Env and {OLD_API_MESSAGE}")
        raise UsageError(f"a {type(env).__name__} is not a single gymnasium.Env")
    name, is_recreatable = _derive_name(env)
    with wrap_environment_errors(
        f"{name} cannot be copied, which evaluation requires; register it instead", UsageError
    ):
        env_copy = copy_environment(env)
    with wrap_environment_errors(f"cannot open {name}", UsageError), closing(env_copy):
        environment = _read_with_api_check(name, env_copy, is_recreatable=is_recreatable)
    return (
        environment.set_source(env, external_env=env)
        if isinstance(environment, SampledEnvironment)
        else environment
    )


def _derive_name(env: Any) -> tuple[GymName, bool]:
    """Return the name of `env`, and whether that name encodes all its arguments.

    Attributes are compared later, when the agent is saved.
    """
    spec = env.spec
    if not (spec and (registered_spec := import_gymnasium().registry.get(spec.id))):
        return GymName(spec.id if spec else type(env.unwrapped).__name__, {}), False
    arguments = {
        key: value
        for key, value in spec.kwargs.items()
        if key != "render_mode"
        and (key not in registered_spec.kwargs or repr(registered_spec.kwargs[key]) != repr(value))
    }
    if (step_limit := get_step_limit(env)) != registered_spec.max_episode_steps:
        arguments["max_episode_steps"] = step_limit or -1
    if not can_round_trip(arguments):
        return GymName(spec.id, {}), False
    return GymName(spec.id, arguments), True


def _read_with_api_check(name: GymName, env: Any, *, is_recreatable: bool) -> Environment:
    try:
        match env.unwrapped.reset(seed=0):
            case (_, dict()):
                return _read_table_or_sample(name, env, is_recreatable)
    except (TypeError, ValueError) as error:
        if not OLD_API_ERROR_PATTERN.search(str(error)):
            raise
    raise UsageError(f"{name} {OLD_API_MESSAGE}")


def _read_table_or_sample(name: GymName, env: Any, is_recreatable: bool) -> Environment:
    fallback_reason = None
    if has_transition_table(env):
        try:
            return read_transition_table(str(name), env, _get_capped_step_limit(env))
        except UsageError as error:
            fallback_reason = f"{name} is learned by sampling, as the table P is unusable: {error}."
    try:
        environment = _create_sampled_environment(name, env, is_recreatable)
    except UsageError as error:
        raise UsageError(f"{name} cannot be used: {error}") from error
    return environment.set_parse_summary(fallback_reason) if fallback_reason else environment


def _create_sampled_environment(
    name: GymName, env: Any, is_recreatable: bool
) -> SampledEnvironment:
    action_space = Space.from_gymnasium(env.action_space, "actions")
    if not action_space.is_discrete:
        raise UsageError("the actions are continuous, and a table needs discrete ones")
    if (
        action_space.size > MAX_ACTION_COUNT
        or action_space.parts[0].path
        or len(env.action_space.shape) > 1
    ):
        raise UsageError(
            f"the actions must be a number or a vector, {MAX_ACTION_COUNT} at most in all"
        )
    observation_space = Space.from_gymnasium(env.observation_space, "observations")
    statistics, has_masks = collect_rollout_statistics(env, observation_space, action_space)
    builtin_name = env.action_space == env.unwrapped.action_space and _get_builtin_name(env)
    return SampledEnvironment(
        str(name),
        observation_space,
        action_space,
        has_masks,
        _get_capped_step_limit(env),
        statistics,
        is_recreatable,
        name.module,
        ACTION_NAMES.get(builtin_name or "") or get_display_metadata(env)[0],
        _get_dimension_names(env, observation_space),
    )


def _get_dimension_names(env: Any, observation_space: Space) -> tuple[str, ...]:
    builtin_name = env.observation_space == env.unwrapped.observation_space and _get_builtin_name(
        env
    )
    return DIMENSION_NAMES.get(builtin_name or "") or tuple(
        dimension.name for dimension in observation_space.dimensions
    )


def _get_builtin_name(env: Any) -> str:
    """Return the class name of `env` without the `Env` suffix if it is built into Gymnasium, or
    else an empty string.
    """
    env_class = type(env.unwrapped)
    return env_class.__name__.removesuffix("Env") * env_class.__module__.startswith(
        "gymnasium.envs."
    )


def _get_capped_step_limit(env: Any) -> int | None:
    limit = get_step_limit(env)
    return min(limit, MAX_EPISODE_STEPS) if limit else None
