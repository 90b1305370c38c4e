"""Finite MDPs as arrays of transitions."""
