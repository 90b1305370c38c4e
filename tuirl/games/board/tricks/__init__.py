"""The trick sets of individual games."""
