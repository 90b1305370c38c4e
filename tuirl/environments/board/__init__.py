"""The rules of two-player games."""
