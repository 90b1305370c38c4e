"""Recording of updates for the inspector."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from tuirl.environments.finite.mdp import Transition
from tuirl.learners.base import ActionChoice, UpdateDescription
from tuirl.learners.tabular.update_rule import Backup, UpdateRule


@dataclass
class UpdateRecorder:
    """An update rule that delegates to `update_rule` and records the last transition and update."""

    update_rule: UpdateRule
    describe_update: Callable[[Transition, Backup, bool], UpdateDescription | None]
    is_exploratory: bool = False
    step: Transition | None = None
    update: UpdateDescription | None = None

    def choose_action(self, state: int, exploration: float, rng: Generator) -> ActionChoice:
        choice = self.update_rule.choose_action(state, exploration, rng)
        self.is_exploratory = bool(choice.is_exploratory)
        return choice

    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        backup = self.update_rule.learn_transition(transition, exploration, rng)
        self.step, self.update = (
            transition,
            self.describe_update(transition, backup, self.is_exploratory),
        )
        return backup

    def end_episode(self) -> None:
        self.update_rule.end_episode()
