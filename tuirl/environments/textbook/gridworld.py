"""The 4x4 gridworld with two terminal corners (Sutton and Barto, example 4.1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuirl.environments.finite.grid import Grid
from tuirl.environments.finite.mdp import Mdp, MdpEnvironment

SIDE_LENGTH = 4


@dataclass(frozen=True)
class Gridworld(MdpEnvironment):
    type_name = "gridworld"
    title = "The gridworld"
    action_names = ("up", "right", "down", "left")
    gamma = 1.0

    name: str = type_name

    @cached_property
    def mdp(self) -> Mdp:
        states = np.arange(SIDE_LENGTH**2)
        non_terminal_mask = (states > 0) & (states < SIDE_LENGTH**2 - 1)
        moves = np.array([(-1, 0, 1, 0), (0, 1, 0, -1)])[:, None] * non_terminal_mask[:, None]
        row, column = (np.array(np.divmod(states, SIDE_LENGTH))[..., None] + moves).clip(
            0, SIDE_LENGTH - 1
        )
        next_state = (row * SIDE_LENGTH + column)[..., None]
        probability = np.ones(next_state.shape)
        reward = np.where(non_terminal_mask[:, None, None], -probability, 0.0)
        return Mdp(
            probability,
            next_state,
            reward,
            ~non_terminal_mask[next_state],
            non_terminal_mask / non_terminal_mask.sum(),
        )

    def describe_state(self, state: int) -> list[str]:
        return ["Each move costs 1.", "The ways out are top left and bottom right."]

    @property
    def grids(self) -> list[Grid]:
        return [
            Grid(
                np.arange(SIDE_LENGTH**2).reshape(SIDE_LENGTH, -1),
                markers=("G   ", "    ", "    ", "   G"),
            )
        ]
