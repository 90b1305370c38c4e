"""Mazes: their rules, the built-in ones and the generator."""
