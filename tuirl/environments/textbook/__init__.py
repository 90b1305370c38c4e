"""The MDPs of the textbooks."""
