"""Gymnasium environments, read as tables or sampled."""
