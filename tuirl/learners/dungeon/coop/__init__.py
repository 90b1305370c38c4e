"""The co-op companion: its learned model, its planner and its explanations."""
