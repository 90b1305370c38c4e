"""Agents: a learner and its environment, training history, evaluation and save file."""
