"""Learners for two-player games."""
