"""Compilation of plain Python functions that users write."""
