"""Controllers of the co-op dungeon."""
