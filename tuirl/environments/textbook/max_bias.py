"""The maximization bias example (Sutton and Barto, example 6.7)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuirl.environments.finite.mdp import Mdp, MdpEnvironment, Outcome

STATE_A, STATE_B = 0, 1
GAMBLE_COUNT = 10


@dataclass(frozen=True)
class MaxBias(MdpEnvironment):
    type_name = "max-bias"
    title = "Maximization bias"
    action_names = ("left", "right", *(f"gamble {index + 1}" for index in range(GAMBLE_COUNT)))
    gamma = 1.0

    name: str = type_name

    @cached_property
    def mdp(self) -> Mdp:
        illegal: list[Outcome] = []
        left, right = [Outcome(1, STATE_B, 0)], [Outcome(1, STATE_A, 0, terminated=True)]
        gamble = [Outcome(1, STATE_B, -0.1, terminated=True)]
        outcomes = [
            [left, right, *[illegal] * GAMBLE_COUNT],
            [illegal, illegal, *[gamble] * GAMBLE_COUNT],
        ]
        noise = np.array(
            [[float(action_outcomes is gamble) for action_outcomes in row] for row in outcomes]
        )
        return Mdp.from_outcomes(outcomes, {STATE_A: 1.0}, noise)

    def get_state_name(self, state: int) -> str:
        return "AB"[state]

    def describe_state(self, state: int) -> list[str]:
        if state == STATE_A:
            return ["Right ends the game with nothing.", f"Left leads to {GAMBLE_COUNT} gambles."]
        return ["Each gamble pays a random amount, and ends the game."]
