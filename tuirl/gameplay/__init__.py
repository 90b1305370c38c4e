"""Game controllers and player data, independent of the terminal UI."""
