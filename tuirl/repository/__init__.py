"""The directory of saved agents."""
