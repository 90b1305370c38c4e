"""Exact solvers, used for evaluation and hints. Their results never enter a learned table."""
