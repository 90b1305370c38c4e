"""Read an action mask from `info`, from a Dict observation or from `action_masks()`."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from tuirl.array_types import Bools
from tuirl.environments.gymnasium.spaces import Space
from tuirl.errors import UsageError

MASK_KEYS = ("action_mask", "action_masks")


def create_mask_reader(env: Any, action_space: Space) -> Callable[[Any, Any], Bools | None]:
    """Return a function from the latest observation and `info` of `env` to its action mask."""
    method = env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None

    def read_mask(observation: Any, info: Any) -> Bools | None:
        mask = find_mask(info, action_space)
        if mask is None:
            mask = find_mask(observation, action_space)
        if mask is None and callable(method):
            mask = _convert_mask(method(), action_space, should_prefer_factored=True)
        return mask

    return read_mask


def find_mask(container: Any, action_space: Space) -> Bools | None:
    """Return the mask in `container` (an `info` or an observation), or None if it has no valid
    mask.
    """
    for key in MASK_KEYS if isinstance(container, dict) else ():
        if key in container:
            return _convert_mask(container[key], action_space)
    return None


def parse_mask(value: Any, action_space: Space) -> Bools:
    """Convert the `action_mask` argument `value` to a boolean array.

    Raise UsageError if it is invalid.
    """
    if (mask := _convert_mask(value, action_space)) is None:
        raise UsageError(
            f"action_mask must have {action_space.size} entries, at least one of them true"
        )
    return mask


def _convert_mask(
    value: Any, action_space: Space, *, should_prefer_factored: bool = False
) -> Bools | None:
    """Return one flag per joint action, or None if `value` has the wrong size or allows no action.

    A vector action may have one mask per component: in a tuple (Gymnasium's format) or concatenated
    (the format of `action_masks()`).
    """
    if isinstance(value, tuple | list) and value and np.ndim(value[0]):
        value, should_prefer_factored = np.concatenate(value), True
    mask, counts = np.ravel(value).astype(bool), action_space.level_counts
    is_factored = len(counts) > 1 and len(mask) == sum(counts)
    if is_factored and (should_prefer_factored or len(mask) != action_space.size):
        components = np.split(mask, np.cumsum(counts)[:-1])
        mask = np.ravel(reduce(np.logical_and.outer, components))
    return mask if len(mask) == action_space.size and mask.any() else None
