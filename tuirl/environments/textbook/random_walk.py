"""A single-action random walk for prediction (Sutton and Barto, examples 6.2 and 7.1)."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase
from typing import ClassVar, Self

import numpy as np

from tuirl.environments.finite.mdp import Mdp, MdpEnvironment
from tuirl.errors import UsageError

MAX_STATES = 1000


@dataclass(frozen=True)
class RandomWalk(MdpEnvironment):
    """A walk that starts in the middle state. Terminating on the right gives reward 1."""

    type_name = "random-walk"
    stored_keys: ClassVar = {"state_count": "states", "left_reward": "left"}
    title = "The random walk"
    action_names = ("walk",)
    gamma = 1.0

    state_count: int = 5
    left_reward: float = 0.0
    """The reward for terminating on the left."""

    def __post_init__(self) -> None:
        if not 1 <= self.state_count <= MAX_STATES or self.left_reward not in (0, -1):
            raise UsageError(
                f"a random walk has 1 to {MAX_STATES:,} states, not {self.state_count:,}"
            )

    @classmethod
    def from_name(cls, states: str | None) -> Self:
        """Create a walk of `states` states.

        As in the book, the left reward is 0 for 5 states, else -1.
        """
        if states is None or int(states) == 5:
            return cls(cls.type_name)
        return cls(f"random-walk:{int(states)}", int(states), -1.0)

    @cached_property
    def mdp(self) -> Mdp:
        states = np.arange(self.state_count)
        next_state = states[:, None, None] + np.array([-1, 1])
        exits_left, exits_right = next_state < 0, next_state == self.state_count
        return Mdp(
            np.full(next_state.shape, 0.5),
            next_state.clip(0, self.state_count - 1),
            self.left_reward * exits_left + exits_right,
            exits_left | exits_right,
            1.0 * (states == self.state_count // 2),
        )

    def get_state_name(self, state: int) -> str:
        return ascii_uppercase[state] if self.state_count <= len(ascii_uppercase) else str(state)

    def describe_state(self, state: int) -> list[str]:
        return [
            f"You are at {self.get_state_name(state)}, and a coin sends you left or right.",
            f"The left end is {state + 1} away and pays {self.left_reward:g}.",
            f"The right end is {self.state_count - state} away and pays 1.",
        ]
