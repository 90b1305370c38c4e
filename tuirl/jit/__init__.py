"""All use of numba and of numpy internals."""
