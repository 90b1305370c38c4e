"""The `Learner` base class: named arrays, a random generator and a training method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypedDict

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from tuirl.array_types import Array, Bools, Floats
from tuirl.environments.base import Environment
from tuirl.formatting import format_short_quantity
from tuirl.jit.decorators import jitable
from tuirl.jit.records import view_as_record
from tuirl.learners.schedules import create_schedule
from tuirl.settings import Settings
lazy from tuirl.environments.finite.mdp import StartDistribution
lazy from tuirl.learners.policy_table import PolicyTable

NO_LIMIT = 2**62
"""Sentinel count that is never reached; a counter can be added to it without int64 overflow."""

type GroupRunner = Callable[[int, int], None]
"""Trains several learners, given the `max_steps` and `max_episodes` of `Learner.run`."""


@jitable
def update_estimate(estimate: float, target: float, alpha: float) -> float:
    """Return `estimate` moved toward `target` by step size `alpha` (Sutton and Barto, eq. 2.4)."""
    return estimate + alpha * (target - estimate)


class Counters(TypedDict):
    """Record layout of the `clock` array: the training step and episode counts."""

    steps: int
    episodes: int


class TrainingLabels(NamedTuple):
    """Display labels for training, so that callers need not test whether a learner is a planner."""

    step_unit: str
    present_participle: str
    past_participle: str
    panel_title: str
    no_step_message: str
    """Message displayed while there is no training step to show."""


LEARNING_LABELS = TrainingLabels(
    "step", "learning", "learned", "mind", "Too fast to show. Here is a test run."
)
PLANNING_LABELS = TrainingLabels(
    "sweep", "planning", "planned", "plan", "It plans from the true rules, by sweeps."
)


class ActionChoice(NamedTuple):
    action: int
    is_exploratory: bool


@dataclass(frozen=True)
class UpdateDescription:
    """One table update, formatted for the inspector. Limit each string to about 36 columns."""

    entry_label: str
    """Label of the updated entry, such as `Q((2,3), right)`."""
    formula: str
    substituted_formula: str
    """The right-hand side of `formula` with this update's values substituted."""
    old_value: float
    new_value: float
    visit_count: int | None
    """None if the update does not apply to a single entry."""
    is_exploratory: bool | None
    """None if the update is delayed and the action's exploration flag was not stored."""


class Learner[W: Environment](ABC):
    """Base class of learners. `arrays` and `rng` hold all state, so saving them resumes exactly.

    Loading and copying write in place into an untrained learner's arrays, so views of them stay
    valid.
    """

    is_planner = False
    """True if the values are computed from the environment's true model instead of from
    experience.
    """

    def __init__(self, environment: W, settings: Settings, rng: Generator) -> None:
        self.environment = environment
        self.settings = settings
        self.rng = rng
        self.thread_count = 1
        self.counters = np.zeros(2, np.int64)
        self.total_reward = np.zeros(1)
        """Sum of all training rewards (in a two-player game, of game results)."""
        self.arrays: dict[str, Array] = {"clock": self.counters, "earned": self.total_reward}
        self.arrays |= self.create_arrays()

    @classmethod
    def get_default_settings(cls, environment: W) -> Settings:
        """Return the settings whose declared defaults this learner overrides in `environment`."""
        return {}

    @abstractmethod
    def create_arrays(self) -> dict[str, Array]:
        """Return the arrays of an untrained learner.

        Later setting changes must not alter their shapes.
        """

    def validate_arrays(self) -> None:
        """Raise ValueError if loaded arrays hold values that are unsafe for compiled code.

        Shapes, dtypes and the finiteness of floats have already been validated.
        """
        validate_range("clock", self.counters, 0, NO_LIMIT - 1)

    def copy_state_from(self, other: Self) -> None:
        """Copy the arrays and generator state of `other`, a learner of the same class."""
        for name, array in self.arrays.items():
            array[...] = other.arrays[name]
        self.rng.bit_generator.state = other.rng.bit_generator.state

    def reset_for_transfer(self) -> None:
        """Reset visit counts and episode state after the environment or `gamma` has changed."""

    def try_replace_environment(self, environment: W) -> bool:
        """Continue in `environment`, which has the same layout, without resetting any state.

        Return False, and change nothing, if the learner must be copied instead.
        """
        return False

    def get_start_distribution(self) -> StartDistribution | None:
        """Return the start states of training episodes, or None unless they are in an MDP."""
        return None

    @abstractmethod
    def run(self, max_steps: int, max_episodes: int, *, compiled: bool = True) -> None:
        """Train for `max_steps` steps or `max_episodes` episodes, whichever limit is reached first.

        Splitting a run into several calls must not change its result. `run(0, 0)` only compiles the
        kernels.
        """

    def repair_exploits(self) -> None:
        """Train until no stored win of a human can be repeated, if the learner supports that.

        Called after training, which can undo an earlier repair.
        """

    @classmethod
    def create_group_runner(cls, learners: Sequence[Self]) -> GroupRunner:
        """Return a function equivalent to calling `run` on each of `learners`, which differ only in
        their seeds. It is valid until their settings or environments change.

        Subclasses may interleave the learners for speed.
        """

        def run_group(max_steps: int, max_episodes: int) -> None:
            for learner in learners:
                learner.run(max_steps, max_episodes)

        return run_group

    @abstractmethod
    def export_table(self) -> dict[str, list[object]]:
        """Return the learned values as named, human-readable columns."""

    def export_q_table(self) -> Floats | None:
        """Return the action values by state and action, or None if there is no such table."""
        return self.arrays.get("q")

    @property
    def has_values(self) -> bool:
        """Whether the learner has a `q` table."""
        return "q" in self.arrays

    def get_policy(self) -> Bools | None:
        """Return the mask of greedy actions by state, or None if states are not enumerated."""
        return None

    def get_policy_table(self) -> PolicyTable | None:
        """Return the policy and action values by table row, or None if there is no such table."""
        return None

    def get_mdp_policy(self) -> PolicyTable | None:
        """Return `get_policy_table()` if its rows are the states of a known MDP, else None."""
        return self.get_policy_table()

    @property
    def has_converged(self) -> bool:
        """Whether further training is known to be unnecessary."""
        return False

    def get_metrics(self) -> dict[str, float]:
        """Return the comparison metrics that are specific to this learner, by name."""
        return {}

    @property
    def labels(self) -> TrainingLabels:
        return PLANNING_LABELS if self.is_planner else LEARNING_LABELS

    @property
    def training_summary(self) -> str:
        """The episode and step counts as a short display string."""
        return (
            f"{format_short_quantity(self.episodes, 'episode')} · "
            f"{format_short_quantity(self.steps, 'step')}"
        )

    def scale_training_steps(self, step_count: int) -> int:
        """Return this learner's step count for an amount of training equivalent to `step_count`
        steps.
        """
        return step_count

    @property
    def counter_record(self) -> Counters:
        return view_as_record(Counters, self.counters)

    @property
    def steps(self) -> int:
        # Called often; ten times faster than `counter_record`.
        step_count, _ = self.counters.tolist()
        return int(step_count)

    @property
    def episodes(self) -> int:
        _, episode_count = self.counters.tolist()
        return int(episode_count)

    @property
    def size_bytes(self) -> int:
        """Total size of `arrays` in bytes."""
        return sum(array.nbytes for array in self.arrays.values())

    def get_rate(self, name: str, count: int) -> float:
        """Return the scheduled rate `name` (alpha or epsilon) after `count` visits or episodes."""
        return create_schedule(self.settings, name).get_rate(count)


def validate_range(name: str, array: ArrayLike, minimum: float, maximum: float) -> None:
    """Raise ValueError, citing `name`, if an element of `array` is outside [`minimum`,
    `maximum`].
    """
    values = np.asarray(array)
    if values.size and not (minimum <= values.min() and values.max() <= maximum):
        raise ValueError(f"{name} is out of range")
