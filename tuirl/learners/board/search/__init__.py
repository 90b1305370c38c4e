"""Game-tree search over a learned value function."""
