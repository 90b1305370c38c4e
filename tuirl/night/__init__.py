"""The night: one process per saves directory that divides training time among the rivals."""
