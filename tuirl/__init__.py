"""A terminal game with opponents that learn. From Python, start with `tuirl.Agent`."""

from tuirl.errors import TuirlError, UsageError

# Lazy, so that `tuirl --help` does not import numpy.
lazy from tuirl.agents.agent import Agent
lazy from tuirl.agents.student import Student
lazy from tuirl.environments.board.game import Game
lazy from tuirl.environments.finite.array_mdp.matrices import mdp
lazy from tuirl.experiments.compare import compare
lazy from tuirl.solutions import solve

__all__ = ["Agent", "Game", "Student", "TuirlError", "UsageError", "compare", "mdp", "solve"]
