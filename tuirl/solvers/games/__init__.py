"""Exact solutions and baseline players for two-player games."""
