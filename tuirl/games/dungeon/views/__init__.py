"""Views of the dungeon game modes."""
