"""Tabular learners for two-player games with an enumerable state space."""
