"""Controllers of the board game modes. They do not import Textual."""
