"""Evolutionary policy search, which evaluates whole policies by their episode results alone."""
