"""Controllers of the dungeon game modes. They do not import Textual."""
