"""Compiled policy evaluation: sparse Gaussian elimination, or iteration where that would fill in.

Both solve v = r + P v (Sutton and Barto, eq. 4.4), where P includes gamma.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator, bicgstab

from tuirl.array_types import Floats, Ints
from tuirl.jit.decorators import kernel

MAX_FILL_RATIO = 8
"""The capacity for eliminated rows, as a multiple of the entry count of P."""
MIN_WEIGHT = 1e-200
"""Smaller weights are dropped during elimination, since subnormal arithmetic is slow."""
MAX_KRYLOV_ITERATIONS = 500


class PolicyEquations(NamedTuple):
    """r, and P in CSR form with a zero diagonal. Rows are in elimination order."""

    rewards: Floats
    offsets: Ints
    columns: Ints
    weights: Floats
    """Like `columns`, has spare capacity after the last row, which elimination overwrites."""


def solve_by_elimination(equations: PolicyEquations, max_work_ratio: float) -> Floats | None:
    """Return the exact values, or None if that takes more than `max_work_ratio` operations for each
    entry of P.
    """
    row_count = len(equations.rewards)
    values = np.empty(row_count)
    is_solved = _eliminate_rows(compiled=True)(
        equations,
        max_work_ratio * int(equations.offsets[-1]) / row_count,
        np.empty(row_count + 1, np.uint32),
        np.empty(row_count, np.uint32),
        np.zeros(row_count),
        values,
    )
    return values if is_solved else None


@kernel
def _eliminate_rows(
    equations: PolicyEquations,
    max_work_per_row: float,
    reduced_offsets: Ints,
    pending_columns: Ints,
    row_weights: Floats,
    values: Floats,
) -> bool:
    """Fill `values`, or return False once the work or the fill-in is too large.

    Each row is reduced to a constant, kept in `values`, plus weighted values of later rows, by
    substituting earlier reduced rows in ascending order. Weights are only added, so tiny values
    keep their relative precision, and diagonal dominance makes pivoting unnecessary.
    """
    rewards, offsets, columns, weights = equations
    row_count, block_start, max_column = len(rewards), 0, np.int64(0)
    # The work allowance accrues by row, so that an expensive elimination is abandoned early.
    remaining_work = max_work_per_row * row_count / 32
    reduced_offsets[0] = offsets[row_count]
    for row in range(row_count):
        start = end = np.int64(reduced_offsets[row])
        remaining_work += max_work_per_row
        if remaining_work < 0 or start + row_count > len(columns):
            return False
        first_entry, end_entry = offsets[row], offsets[row + 1]
        constant, scale, pending_count, work = rewards[row], 1.0, 0, np.int64(0)
        while True:
            for entry in range(first_entry, end_entry):
                column, weight = columns[entry], scale * weights[entry]
                if row_weights[column] == 0 and weight > 0:
                    if column > row:
                        columns[end] = column
                        end += 1
                    elif column < row:  # Insertion sort, in descending order.
                        index = pending_count
                        while index > 0 and pending_columns[index - 1] < column:
                            pending_columns[index] = pending_columns[index - 1]
                            index -= 1
                        pending_columns[index] = column
                        work += pending_count - index
                        pending_count += 1
                row_weights[column] += weight
            if pending_count == 0:
                break
            pending_count -= 1
            pivot = pending_columns[pending_count]
            scale, row_weights[pivot] = row_weights[pivot], 0.0
            constant += scale * values[pivot]
            first_entry, end_entry = reduced_offsets[pivot], reduced_offsets[pivot + 1]
            work += 1 + np.int64(end_entry) - np.int64(first_entry)
        remaining_work -= work
        scale, row_weights[row] = 1 / (1 - row_weights[row]), 0.0
        values[row], kept_end = scale * constant, start
        for entry in range(start, end):
            column = columns[entry]
            columns[kept_end], weights[kept_end] = column, scale * row_weights[column]
            kept_end += row_weights[column] > MIN_WEIGHT
            row_weights[column], max_column = 0.0, max(max_column, np.int64(column))
        reduced_offsets[row + 1] = kept_end
        if max_column <= row:
            # No row so far depends on a later one: substitute backward and free the entries.
            for solved_row in range(row, block_start - 1, -1):
                value = values[solved_row]
                for entry in range(reduced_offsets[solved_row], reduced_offsets[solved_row + 1]):
                    value += weights[entry] * values[columns[entry]]
                values[solved_row], reduced_offsets[solved_row + 1] = value, reduced_offsets[0]
            block_start = row + 1
    return True


def refine_with_krylov(equations: PolicyEquations, values: Floats, reduction: float) -> bool:
    """Update `values` so that their residual shrinks by the factor `reduction`.

    Return False if BiCGSTAB, preconditioned by symmetric Gauss-Seidel, does not converge. After a
    breakdown, `values` has had one sweep, which changes the residual for the next call.
    """
    homogeneous = equations._replace(rewards=np.zeros(len(values)))

    def apply_operator(vector: Floats) -> Floats:
        swept = vector.copy()
        sweep_symmetrically(compiled=True)(homogeneous, swept)
        return np.subtract(vector, swept, out=swept)

    previous_values = values.copy()
    sweep_symmetrically(compiled=True)(equations, values)
    residual = values - previous_values
    if not (scale := np.abs(residual).max()):
        return True
    operator = LinearOperator((len(values),) * 2, apply_operator, dtype=float)
    with np.errstate(all="ignore"):
        correction, status = bicgstab(
            operator, residual / scale, rtol=reduction, maxiter=MAX_KRYLOV_ITERATIONS
        )
    if status == 0:
        values[:] = previous_values + scale * correction
    return bool(status <= 0)


@kernel
def sweep_symmetrically(equations: PolicyEquations, values: Floats) -> None:
    """Update `values` in place, in ascending and then in descending row order."""
    rewards, offsets, columns, weights = equations
    last_row = len(values) - 1
    for step in range(-last_row, last_row + 1):
        row = np.uint32(last_row - abs(step))
        value = rewards[row]
        for entry in range(offsets[row], offsets[row + 1]):
            value += weights[entry] * values[columns[entry]]
        values[row] = value
