"""Rendering and input handling for two-player games."""
