"""Views of the co-op dungeon."""
