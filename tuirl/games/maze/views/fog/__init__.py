"""Views of mazes under fog."""
