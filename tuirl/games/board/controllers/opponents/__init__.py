"""Adapters that make an agent the opponent of a human."""
