"""Array operations for jitables that numpy vectorizes in Python, and lowering.py compiles to loops.

In Python, `values` may have a second axis, which holds a batch.
"""

from typing import Any

import numpy as np

from tuirl.array_types import Ints


def has_uniform_row(values: Ints, index_rows: Ints, value: int) -> Any:
    """Return whether, for some row of `index_rows`, all of `values[row]` equal `value`."""
    return (values == value).take(index_rows.T, axis=0).all(axis=0).any(axis=0)


def count_nonzero(values: Ints) -> Any:
    return np.count_nonzero(values) if values.ndim == 1 else (values != 0).sum(axis=0)


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false
