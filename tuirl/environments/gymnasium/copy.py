"""Copy Gymnasium environments, and disable their rendering during training and evaluation."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import CellType, FunctionType
from typing import Any

import numpy as np
lazy from gymnasium.utils import EzPickle
lazy from gymnasium.wrappers import HumanRendering

from tuirl.environments.gymnasium.wrappers import DISPLAY_WRAPPERS, get_wrapper_classes, list_layers


def copy_environment(env: Any) -> Any:
    """Return an independent copy of `env` that has no window and records no video."""
    layers = list_layers(env)
    memo: dict[int, Any] = {
        id(value): None
        for layer in layers
        for value in vars(layer).values()
        if _has_pygame_object(value)
    }
    for layer in reversed(layers):
        if type(layer) in get_wrapper_classes(DISPLAY_WRAPPERS):
            memo[id(layer)] = memo[id(layer.env)]
            continue
        memo[id(layer)] = duplicate = copy.deepcopy(layer, memo)
        # EzPickle rebuilds the copy from constructor arguments only.
        if isinstance(layer, EzPickle):
            attributes = {key: value for key, value in vars(layer).items() if _is_plain_data(value)}
            vars(duplicate).update(copy.deepcopy(attributes))
    copies = {id(layer): memo[id(layer)] for layer in layers}
    for duplicate in copies.values():
        for key, value in list(vars(duplicate).items()):
            if isinstance(value, FunctionType):
                vars(duplicate)[key] = _rebind_function(value, copies)
    return remove_display(copies[id(env)])


def remove_display(env: Any) -> Any:
    """Remove the display wrappers and the `human` render mode from `env`, in place."""
    inner, *wrappers = reversed(list_layers(env))
    if vars(inner).get("render_mode") == "human":
        inner.render_mode = None
    for wrapper in wrappers:
        if type(wrapper) not in get_wrapper_classes(DISPLAY_WRAPPERS):
            wrapper.env, inner = inner, wrapper
    return inner


@contextmanager
def suspend_display(env: Any) -> Iterator[None]:
    """Disable `human` rendering of the caller-owned `env`, and restore it on exit."""
    with ExitStack() as stack:
        for layer in list_layers(env):
            if vars(layer).get("render_mode") == "human":
                layer.render_mode = None
                stack.callback(setattr, layer, "render_mode", "human")
            for method in ("step", "reset") if type(layer) is HumanRendering else ():
                if method not in vars(layer):
                    setattr(layer, method, getattr(layer.env, method))
                    stack.callback(delattr, layer, method)
        yield


def _has_pygame_object(value: Any) -> bool:
    """Return whether `value` is a pygame object or a list of them.

    Such objects cannot be copied; environments create them on demand.
    """
    item = value[0] if isinstance(value, list) and value else value
    return type(item).__module__.partition(".")[0] == "pygame"


def _is_plain_data(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return bool(value) and all(map(_is_plain_data, items))
    return isinstance(value, int | float | str | np.generic | np.ndarray)


def _rebind_function(function: FunctionType, copies: dict[int, Any]) -> FunctionType:
    """Return a copy of `function` whose references to original layers are replaced from `copies`.

    `deepcopy` shares functions, so `lambda reward: env.unwrapped.x` would read the original.
    """
    cells = tuple(
        CellType(copies[id(cell.cell_contents)])
        if cell != CellType() and id(cell.cell_contents) in copies
        else cell
        for cell in function.__closure__ or ()
    )
    namespace = function.__globals__
    rebound = {
        name: copies[id(namespace[name])]
        for name in function.__code__.co_names
        if id(namespace.get(name)) in copies
    }
    return FunctionType(
        function.__code__,
        namespace | rebound if rebound else namespace,
        function.__name__,
        tuple(copies.get(id(value), value) for value in function.__defaults__ or ()),
        cells,
        function.__kwdefaults__,
    )
