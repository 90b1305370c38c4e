"""The base class of user-defined learners."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from numpy.random import Generator

from tuirl.array_types import Bools, Floats, Ints
from tuirl.learners.base import ActionChoice


class Student:
    """Subclass this and implement `learn`. Screens, matches and `eval` read the table `q`.

    In a two-player game, a state is a position with the learner to move, and its successor is the
    next such position. The final reward is 1 for a win, 0.5 for a draw and 0 for a loss.
    """

    settings: ClassVar[Mapping[str, float | str]] = {}
    """Custom settings and their defaults: `{"kappa": 0.5}` defines `self.kappa`."""

    alpha: float
    """The step size for the state-action pair being updated, from the agent's schedule."""
    epsilon: float
    gamma: float
    rng: Generator
    """The agent's random generator; using it makes a seeded run reproducible."""
    legal: Bools
    """The legal-action mask by state and action.

    Illegal entries of `q` are too low to be a maximum.
    """
    boards: Ints
    """In a two-player game, the cells or heaps of each state."""

    _q: Floats
    _pick: Callable[[int, float], ActionChoice]
    _explored = False

    @property
    def q(self) -> Floats:
        """The action values, indexed by state and action."""
        return self._q

    @q.setter
    def q(self, values: Floats) -> None:
        self._q[...] = values

    def begin(self) -> None:
        """Create any additional tables. Called once, before the other methods."""

    def choose(self, state: int) -> int:
        """Return the action for `state`.

        The default is epsilon-greedy with uniform tie-breaking.
        """
        action, self._explored = self._pick(state, self.epsilon)
        return action

    def learn(self, state: int, action: int, reward: float, successor: int, ended: bool) -> None:
        """Update from one transition. `ended` is True on termination and False on truncation."""
        raise NotImplementedError("write a method `learn`")

    def end_episode(self) -> None:
        """Handle the termination or truncation of an episode."""
