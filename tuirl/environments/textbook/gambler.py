"""The gambler's problem (Sutton and Barto, example 4.3).

The state index is the capital and the action index is the stake.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from tuirl.array_types import Bools
from tuirl.environments.finite.grid import Grid, format_grids
from tuirl.environments.finite.mdp import Mdp, MdpEnvironment, Transition
from tuirl.errors import UsageError

GOAL = 100


@dataclass(frozen=True)
class Gambler(MdpEnvironment):
    type_name = "gambler"
    stored_keys: ClassVar = {"heads_probability": "heads"}
    title = "The gambler"
    action_names = tuple(f"stake {stake}" for stake in range(GOAL // 2 + 1))
    gamma = 1.0

    heads_probability: float = 0.4

    def __post_init__(self) -> None:
        if not 0 < self.heads_probability < 1:
            raise UsageError(
                f"the probability of heads must be between 0 and 1, not {self.heads_probability:g}"
            )

    @classmethod
    def from_name(cls, heads: str | None) -> Self:
        return (
            cls(cls.type_name) if heads is None else cls(f"gambler:{float(heads):g}", float(heads))
        )

    @cached_property
    def mdp(self) -> Mdp:
        capital, stake = np.ogrid[: GOAL + 1, : GOAL // 2 + 1]
        max_stake = np.minimum(capital, GOAL - capital)
        # A zero stake could repeat indefinitely, so it is legal only in terminal states.
        legal = (stake <= max_stake) & ((stake > 0) == (max_stake > 0))
        next_state = np.stack([capital + stake * legal, capital - stake * legal], axis=2)
        non_terminal_mask = max_stake.ravel() > 0
        return Mdp(
            np.tile((self.heads_probability, 1 - self.heads_probability), (*legal.shape, 1)),
            next_state,
            1.0 * (next_state == GOAL) * non_terminal_mask[:, None, None],
            next_state % GOAL == 0,
            non_terminal_mask / non_terminal_mask.sum(),
            legal,
        )

    def get_state_name(self, state: int) -> str:
        return f"${state}"

    def describe_state(self, state: int) -> list[str]:
        return [
            f"You have ${state}, and need ${GOAL}.",
            f"Heads ({self.heads_probability:.0%}) wins your stake; tails loses it.",
        ]

    def describe_transition(self, transition: Transition) -> str:
        suffix = {0: ": ruined", GOAL: ": you made it"}.get(transition.next_state, "")
        side = ("Heads", "Tails")[transition.outcome]
        return (
            f"{side}, with ${transition.action} at stake. You "
            f"have ${transition.next_state}{suffix}."
        )

    @property
    def text_grids(self) -> list[Grid]:
        row_labels = tuple(f"${ten}" for ten in range(0, GOAL, 10))
        column_labels = tuple(f"+{unit}" for unit in range(10))
        return [Grid(np.arange(GOAL).reshape(10, 10), "", row_labels, column_labels)]

    def format_policy(self, policy_mask: Bools) -> list[str]:
        """Return a table of the smallest stake in `policy_mask` per state, as in the book's figure
        4.3.
        """
        stakes = [str(stake or "") for stake in policy_mask.argmax(axis=1)]
        return ["The stake, or the smallest of several:", *format_grids(self.text_grids, stakes)]
