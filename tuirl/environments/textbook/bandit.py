"""The ten-armed testbed (Sutton and Barto, section 2.3). Each pull is one episode."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from tuirl.environments.finite.mdp import Mdp, MdpEnvironment, Transition
from tuirl.errors import UsageError

ARM_COUNT = 10


def sample_arm_means(seed: int | None) -> tuple[float, ...]:
    # A separate stream keeps the means independent of the learner's random numbers.
    seed_sequence = np.random.SeedSequence(seed, spawn_key=(ARM_COUNT,))
    return tuple(np.random.default_rng(seed_sequence).standard_normal(ARM_COUNT).tolist())


@dataclass(frozen=True)
class Bandit(MdpEnvironment):
    type_name = "bandit"
    stored_keys: ClassVar = {"is_sampled": "drawn"}
    title = "The ten-armed bandit"
    action_names = tuple(f"arm {arm + 1}" for arm in range(ARM_COUNT))
    gamma = 1.0

    means: tuple[float, ...]
    """The mean reward of each arm. Rewards have Gaussian noise with standard deviation 1."""
    is_sampled: bool = True
    """Whether `means` was sampled for a specified seed. If False, `means` is that of seed 0."""

    def __post_init__(self) -> None:
        if len(self.means) != ARM_COUNT or not all(abs(mean) < 100 for mean in self.means):
            raise UsageError(f"a bandit needs {ARM_COUNT} means between -100 and 100")

    @classmethod
    def from_name(cls, seed: str | None) -> Self:
        if seed is None:
            return cls(cls.type_name, sample_arm_means(0), is_sampled=False)
        return cls(f"bandit:{int(seed)}", sample_arm_means(int(seed)))

    def resolve_for_seed(self, seed: int | None) -> Self:
        return (
            self
            if self.is_sampled
            else replace(self, means=sample_arm_means(seed), is_sampled=True)
        )

    @cached_property
    def mdp(self) -> Mdp:
        shape = (1, ARM_COUNT, 1)
        return Mdp(
            np.ones(shape),
            np.zeros(shape, np.int64),
            np.reshape(self.means, shape),
            np.ones(shape, bool),
            np.ones(1),
            noise=np.ones((1, ARM_COUNT)),
        )

    def get_state_name(self, state: int) -> str:
        return "bandit"

    def describe_state(self, state: int) -> list[str]:
        return ["Each arm pays a hidden average, give or take 1.", "Find the best, and pull it."]

    def describe_transition(self, transition: Transition) -> str:
        return f"Arm {transition.action + 1} pays {transition.reward:+.2f}."
