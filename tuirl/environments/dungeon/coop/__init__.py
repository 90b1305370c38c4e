"""The co-op dungeon: its floors, its rules and the scripted partner used in training."""
