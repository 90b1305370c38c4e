"""Inspect the layers of an environment: its wrappers and the unwrapped environment."""

import inspect
from typing import Any

lazy from gymnasium import Env, Wrapper, wrappers

DISPLAY_WRAPPERS = ("HumanRendering", "RecordVideo", "RenderCollection")
TRANSPARENT_WRAPPERS = (
    *DISPLAY_WRAPPERS,
    "Autoreset",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "TimeLimit",
)
"""Gymnasium's wrappers that change no observation, reward or termination within an episode."""


def list_layers(env: Any) -> list[Any]:
    """Return the wrappers from the outermost inward, followed by the unwrapped environment."""
    return [env, *list_layers(env.env)] if isinstance(env, Wrapper) else [env]


def get_wrapper_classes(names: tuple[str, ...]) -> tuple[type[Any], ...]:
    return tuple(getattr(wrappers, name) for name in names)


def is_transparent(layer: Any, methods: tuple[str, ...] = ("step", "reset")) -> bool:
    """Return whether `layer` is a wrapper whose `methods` are known to pass results through."""
    classes = (Wrapper, *get_wrapper_classes(TRANSPARENT_WRAPPERS))
    return all(
        any(
            inspect.getattr_static(layer, method) is getattr(wrapper_class, method)
            for wrapper_class in classes
        )
        for method in methods
    )


def get_step_limit(env: Any) -> int | None:
    """Return the smallest step limit among the layers of `env`, or None if there is none."""
    limits = (getattr(layer, "_max_episode_steps", None) for layer in list_layers(env))
    return min((int(limit) for limit in limits if limit), default=None)


def find_defining_layer(env: Any, attribute: str) -> Any:
    """Return the outermost layer of `env` that defines `attribute`, or None.

    A wrapper that only forwards an inner layer's object does not define it.
    """
    layers = [layer for layer in list_layers(env) if hasattr(layer, attribute)]
    if not layers:
        return None
    value = getattr(layers[0], attribute)
    return next(
        (layer for layer in reversed(layers) if getattr(layer, attribute) is value), layers[0]
    )


def find_override(env: Any, attribute: str, methods: tuple[str, ...]) -> str | None:
    """Describe the wrapper or override of `methods` that may invalidate `attribute`, or return
    None.
    """
    layers, defining_layer = list_layers(env), find_defining_layer(env, attribute)
    for layer in layers[: layers.index(defining_layer)]:
        if not is_transparent(layer, methods):
            return f"the wrapper {type(layer).__name__}"
    defining_class = next(
        (
            base_class
            for base_class in type(defining_layer).__mro__
            if attribute in (*vars(base_class), *vars(base_class).get("__static_attributes__", ()))
        ),
        type(defining_layer),
    )
    for method in methods:
        actual = inspect.getattr_static(defining_layer, method)
        expected = getattr(defining_class, method, None)
        if expected in (None, getattr(Env, method), getattr(Wrapper, method)):
            expected = getattr(type(defining_layer), method)
        if actual is not expected:
            return f"the override of {method}() in {type(defining_layer).__name__}"
    return None
