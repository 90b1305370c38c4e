"""The training loop's interface to a learner: a tuple of arrays and settings with three methods."""

from typing import NamedTuple, Protocol

from numpy.random import Generator

from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.jit.records import ExtensibleNamedTuple
from tuirl.learners.base import ActionChoice
from tuirl.learners.tabular.policies import BehaviourPolicy
from tuirl.learners.tabular.values import QTable


class Backup(NamedTuple):
    """The entry that an update modified, and the exact values that it used."""

    state: int
    action: int
    old_value: float
    alpha: float
    target: float
    next_value: float


NO_BACKUP = Backup(-1, -1, 0.0, 0.0, 0.0, 0.0)
"""Returned for a step that updated no entry."""


class UpdateRule(Protocol):
    def choose_action(self, state: int, exploration: float, rng: Generator) -> ActionChoice: ...

    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup: ...

    def end_episode(self) -> None:
        """Handle the termination or truncation of an episode."""


class ValueRule(ExtensibleNamedTuple):
    """Base class of action-value update rules.

    Subclasses implement `learn_transition` and may add fields.
    """

    q: QTable
    policy: BehaviourPolicy
    gamma: float

    def __init_subclass__(cls) -> None:
        """Reset `format_update` in a subclass that overrides only `learn_transition`, as its
        formula differs.
        """
        super().__init_subclass__()
        if "learn_transition" in vars(cls) and "format_update" not in vars(cls):
            cls.format_update = ValueRule.format_update  # type: ignore[method-assign]

    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        raise NotImplementedError

    @jitable
    def choose_action(self, state: int, exploration: float, rng: Generator) -> ActionChoice:
        return self.policy.sample_action(self.q, state, exploration, rng)

    @jitable
    def end_episode(self) -> None:
        """Do nothing: most rules keep no state between steps."""

    @jitable
    def get_trace_factor(self, state: int, action: int, exploration: float) -> float:
        """Return the factor applied to the eligibility traces when `action` is taken in `state`."""
        return 1.0

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        """Return the update formula for the inspector, and its right-hand side with values
        substituted.
        """
        return (
            "its own rule (it gives no formula)",
            f"target {backup.target:.4g}, α {backup.alpha:.3g}",
        )

    def format_one_step_update(
        self, next_term: str, step: Transition, backup: Backup
    ) -> tuple[str, str]:
        """Return the result of `format_update` for the target r + γ·`next_term`."""
        target = f"({step.reward:.4g} + {self.gamma:g}·{backup.next_value:.4g})"
        return f"Q ← (1−α)·Q + α·(r + γ·{next_term})", format_weighted_average(backup, target)


def format_weighted_average(backup: Backup, target: str) -> str:
    """Format (1 − α) Q + α `target` with the values of `backup`."""
    return f"{1 - backup.alpha:.3g}·{backup.old_value:.4g} + {backup.alpha:.3g}·{target}"
