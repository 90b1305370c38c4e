"""Views of the maze game modes."""
