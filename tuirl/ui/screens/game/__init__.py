"""The screen that all games share."""
