"""The human's games, results and rivals."""
