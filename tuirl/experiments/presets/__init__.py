"""Predefined experiments: the Lab's lessons and the textbook's figures."""
