"""The screen that manages saved agents."""
