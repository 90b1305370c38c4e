"""Row-wise reductions for arrays with many short rows, where numpy's reductions are slow."""

import numpy as np

from tuirl.array_types import Floats, Ints

MAX_SHORT_ROW_LENGTH = 16
"""Up to this row length, iterating over columns is faster than numpy's row reduction."""


def compute_max_norm(values: Floats) -> float:
    return float(np.abs(values).max())


def compute_row_maxima(q: Floats) -> Floats:
    if q.shape[1] > MAX_SHORT_ROW_LENGTH:
        return np.asarray(q.max(axis=1))
    maxima = q[:, 0].copy()
    for column in q.T[1:]:
        np.maximum(maxima, column, out=maxima)
    return maxima


def find_first_at_least(q: Floats, thresholds: Floats) -> Ints:
    """Return, for each row of `q`, the first column at or above the row's entry in `thresholds`,
    which must exist.
    """
    if q.shape[1] > MAX_SHORT_ROW_LENGTH:
        return np.asarray((q >= thresholds[:, None]).argmax(axis=1))
    indices, searching_mask = np.zeros(len(q), np.uint8), np.ones(len(q), bool)
    for column in q.T[:-1]:
        searching_mask &= column < thresholds
        indices += searching_mask.view(np.uint8)
    return indices.astype(np.intp)
