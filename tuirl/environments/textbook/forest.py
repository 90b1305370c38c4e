"""Forest management, a continuing task with the parameters of pymdptoolbox's `example.forest`.

The state is the forest's age. The actions are to wait, which risks a fire, or to cut.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from tuirl.environments.finite.mdp import Mdp, MdpEnvironment, Transition
from tuirl.errors import UsageError, create_unknown_name_error, truncate_text

WAIT, CUT = 0, 1
PARAMETER_FIELDS = {"r1": "wait_reward", "r2": "cut_reward", "p": "fire_probability"}
"""The field of `Forest` for each parameter of `example.forest`."""
MAX_REWARD = 1e9
MAX_STATES = 2_000_000


@dataclass(frozen=True)
class Forest(MdpEnvironment):
    type_name = "forest"
    stored_keys: ClassVar = {"state_count": "states"}
    title = "The forest"
    action_names = ("wait", "cut")

    state_count: int
    wait_reward: float = 4.0
    """The reward for waiting in the oldest state."""
    cut_reward: float = 2.0
    """The reward for cutting in the oldest state."""
    fire_probability: float = 0.1

    def __post_init__(self) -> None:
        if not 2 <= self.state_count <= MAX_STATES:
            raise UsageError(f"a forest has 2 to {MAX_STATES:,} states, not {self.state_count:,}")
        if not 0 <= self.fire_probability <= 1:
            raise UsageError(f"forest: p must be from 0 to 1, not {self.fire_probability:g}")
        for key, reward in (("r1", self.wait_reward), ("r2", self.cut_reward)):
            if not abs(reward) <= MAX_REWARD:
                raise UsageError(f"forest: {key} must be within ±{MAX_REWARD:g}, not {reward:g}")

    @classmethod
    def from_name_parts(cls, states: str | None, parameters: str | None) -> Self:
        """Build a forest.

        `parameters` has the form `r1=4:r2=2:p=0.1`, with any subset of the keys.
        """
        fields: dict[str, float] = {}
        for parameter in parameters.split(":") if parameters else ():
            key, _, value = parameter.lower().partition("=")
            if key not in PARAMETER_FIELDS:
                raise create_unknown_name_error("forest parameter", key, PARAMETER_FIELDS)
            if PARAMETER_FIELDS[key] in fields:
                raise UsageError(f"forest: {key} is given twice")
            try:
                fields[PARAMETER_FIELDS[key]] = float(value)
            except ValueError:
                message = f"{key} must be a number, not {truncate_text(value)!r}"
                raise UsageError(f"forest: {message}, as in forest:10:r1=4:r2=2:p=0.1") from None
        suffix = "".join(
            f":{key}={fields[field]:.15g}"
            for key, field in PARAMETER_FIELDS.items()
            if field in fields and fields[field] != getattr(cls, field)
        )
        state_count = int(states or 3)
        return cls(f"forest:{state_count}{suffix}", state_count, **fields)

    @cached_property
    def mdp(self) -> Mdp:
        age, shape = np.arange(self.state_count), (self.state_count, 2, 2)
        next_state, reward = np.zeros(shape, np.int32), np.zeros(shape)
        next_state[:, WAIT, 0] = np.minimum(age + 1, self.state_count - 1)
        reward[1:, CUT], reward[-1, WAIT], reward[-1, CUT] = 1, self.wait_reward, self.cut_reward
        fire_probability = self.fire_probability
        probability = np.tile(
            [(1 - fire_probability, fire_probability), (1.0, 0.0)], (self.state_count, 1, 1)
        )
        return Mdp(probability, next_state, reward, np.zeros(shape, bool), 1.0 * (age == 0))

    def get_state_name(self, state: int) -> str:
        return f"age {state}"

    def describe_state(self, state: int) -> list[str]:
        wait_reward, cut_reward = self.mdp.expected_reward[state]
        fire_percentage = f"{100 * self.fire_probability:g}%"
        return [
            f"The forest's age is {state}; at {self.state_count - 1} it is full grown.",
            f"Cutting pays {cut_reward:g}. Waiting pays {wait_reward:g}, "
            f"with a {fire_percentage} chance of fire.",
        ]

    def describe_transition(self, transition: Transition) -> str:
        event = (
            "You cut it"
            if transition.action == CUT
            else ("It stands", "It burns")[transition.outcome]
        )
        return f"{event}, and you earn {transition.reward:g}."
