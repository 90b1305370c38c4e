"""The maze game: controllers, views and puzzles."""
