"""Comparisons of learners over many seeds."""
