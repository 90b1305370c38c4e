"""Three solvers for v = r + P v (Sutton and Barto, eq. 4.4), where P includes gamma."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
lazy from scipy.sparse import eye_array
lazy from scipy.sparse.linalg import LinearOperator, bicgstab, splu

from tuirl.array_types import Floats
from tuirl.solvers.mdp.relaxation import compute_residual_tolerance, iterate_with_extrapolation
from tuirl.solvers.mdp.rows import compute_max_norm

LinearSolver = Callable[[Floats], Floats]
"""Maps a reward vector r to the value vector v."""

MAX_KRYLOV_ROUNDS = 20


def create_dense_solver(transition_matrix: Floats) -> LinearSolver:
    """Return a solver that inverts I − `transition_matrix`, for small dense matrices."""
    # Elimination on the transpose needs no row exchanges, so tiny values keep their relative
    # precision.
    inverse = np.linalg.inv(np.eye(len(transition_matrix)) - transition_matrix.T).T

    def solve_values(rewards: Floats) -> Floats:
        values = inverse @ rewards
        return np.where(np.abs(values) < 1e-14 * (inverse @ np.abs(rewards)), 0.0, values)

    return solve_values


def create_sparse_lu_solver(transition_matrix: Any) -> LinearSolver:
    """Return an LU solver for a sparse `transition_matrix` with local transitions, whose factors
    stay sparse.
    """
    coefficients = eye_array(transition_matrix.shape[0], format="csr") - transition_matrix
    # The matrix is diagonally dominant, so pivoting is unnecessary.
    factors = splu(coefficients.tocsc(), diag_pivot_thresh=0, relax=1, panel_size=1)
    return lambda rewards: np.asarray(factors.solve(rewards))


def create_iterative_solver(transition_matrix: Any) -> LinearSolver:
    """Return an iterative solver for a sparse `transition_matrix` whose LU factors would be dense.

    It falls back to LU factorization if iteration does not converge.
    """
    row_sums = transition_matrix @ np.ones(transition_matrix.shape[0])
    tolerance = compute_residual_tolerance(row_sums.max())
    get_lu_solver = cache(lambda: create_sparse_lu_solver(transition_matrix))

    def solve_values(rewards: Floats) -> Floats:
        values, _ = iterate_with_extrapolation(
            lambda values: rewards + transition_matrix @ values, row_sums, rewards, tolerance
        )
        values, has_converged = _refine_with_bicgstab(transition_matrix, rewards, values, tolerance)
        return values if has_converged else get_lu_solver()(rewards)

    return solve_values


def _refine_with_bicgstab(
    transition_matrix: Any, rewards: Floats, values: Floats, tolerance: float
) -> tuple[Floats, bool]:
    """Refine `values` to the relative residual `tolerance`.

    Return them and whether they converged.

    BiCGSTAB handles several slowly decaying error modes at once.
    """
    for _ in range(MAX_KRYLOV_ROUNDS):
        residual = rewards + transition_matrix @ values - values
        residual_norm = compute_max_norm(residual)
        if residual_norm <= tolerance * compute_max_norm(values):
            return values, True
        if not np.isfinite(residual_norm):
            break
        operator = LinearOperator(
            transition_matrix.shape, lambda vector: vector - transition_matrix @ vector, dtype=float
        )
        with np.errstate(all="ignore"):
            values = (
                values
                + residual_norm
                * bicgstab(operator, residual / residual_norm, rtol=1e-7, maxiter=300)[0]
            )
    return values, False
