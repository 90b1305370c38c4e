"""The save format and its migrations."""
