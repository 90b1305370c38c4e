"""A placeholder environment that only defines the shape of a Q table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuirl.environments.finite.mdp import Mdp, MdpEnvironment


@dataclass(frozen=True)
class PlaceholderEnvironment(MdpEnvironment):
    """An MDP without dynamics, from which learners size their arrays. It is never stepped."""

    row_count: int
    actions: tuple[str, ...]

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.actions

    @cached_property
    def mdp(self) -> Mdp:
        shape = self.row_count, len(self.actions), 1
        probability, next_state, reward, terminal_mask = (
            np.broadcast_to(value, shape) for value in (1.0, 0, 0.0, True)
        )
        return Mdp(
            probability,
            next_state,
            reward,
            terminal_mask,
            np.full(self.row_count, 1 / self.row_count),
        )
