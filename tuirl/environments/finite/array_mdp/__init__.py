"""MDPs that the user supplies as arrays."""
