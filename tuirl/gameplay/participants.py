"""The participants of a game. Each is a human or an agent, and only an agent has a `Session`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tuirl.gameplay.session import Session

type Policy = Callable[[Any], Any]
"""A function from a game state to a move.

It must not refer to the controller, because that would form a reference cycle.
"""


@dataclass(frozen=True, eq=False)
class Human:
    """A participant whose moves arrive as keyboard or mouse input."""

    is_human = True
    policy = None
    session = None


@dataclass(frozen=True, eq=False)
class AgentParticipant:
    """A participant that the program controls."""

    is_human = False
    session: Session | None
    """The session in which the agent learns and is saved, or None if it does not learn."""
    policy: Policy | None = None
    """Selects the agent's moves. None if the game has no turns, as in a race."""


type Participant = Human | AgentParticipant
