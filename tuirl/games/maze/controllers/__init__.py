"""Controllers of the maze game modes. They do not import Textual."""
