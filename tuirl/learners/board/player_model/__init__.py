"""A model of one human's move choices, and what is built on it: traps and habits."""
