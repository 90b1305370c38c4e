"""The dungeon game."""
