"""Solvers that implement the `Learner` interface."""
