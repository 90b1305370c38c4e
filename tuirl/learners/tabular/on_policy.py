"""Base classes of on-policy learners."""

from typing import TypedDict

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array
from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.jit.decorators import jitable
from tuirl.jit.records import view_as_record
from tuirl.learners.base import ActionChoice, validate_range
from tuirl.learners.tabular.learner import TableLearner
from tuirl.learners.tabular.update_rule import ValueRule
from tuirl.settings import Settings

NO_STATE = -1


class OnPolicyLearner(TableLearner):
    convergence_warning = "It allows for its own random moves, so it may stay just short of solved."
    has_max_target = False

    @classmethod
    def get_default_settings(cls, environment: MdpEnvironment) -> Settings:
        """Return defaults with a decaying epsilon: on-policy values are optimal only as exploration
        vanishes.
        """
        episodes_per_state = 250.0 if environment.mdp.noise is None else 5000.0
        epsilon_schedule = {
            "epsilon": 0.3,
            "epsilon_half_life": episodes_per_state * environment.mdp.decision_state_mask.sum(),
        }
        return super().get_default_settings(environment) | epsilon_schedule | {"start": "anywhere"}


class PendingAction(TypedDict):
    """The next action, which Sarsa must select before it can update the previous one."""

    state: int
    action: int
    is_exploratory: int


class PendingActionRule(ValueRule):
    pending_action: PendingAction

    @jitable
    def preselect_action(self, state: int, exploration: float, rng: Generator) -> int:
        """Select the action for `state`, store it in `pending_action` and return it."""
        pending, choice = (
            self.pending_action,
            self.policy.sample_action(self.q, state, exploration, rng),
        )
        pending["state"], pending["action"] = state, choice.action
        pending["is_exploratory"] = choice.is_exploratory
        return choice.action

    @jitable
    def choose_action(self, state: int, exploration: float, rng: Generator) -> ActionChoice:
        """Return the pending action for `state`, unless it is exploratory and `exploration`
        is 0.
        """
        pending = self.pending_action
        if pending["state"] == state and (exploration > 0 or not pending["is_exploratory"]):
            return ActionChoice(int(pending["action"]), bool(pending["is_exploratory"]))
        return self.policy.sample_action(self.q, state, exploration, rng)

    @jitable
    def end_episode(self) -> None:
        self.pending_action["state"] = NO_STATE


class PendingActionLearner(OnPolicyLearner):
    def create_arrays(self) -> dict[str, Array]:
        return super().create_arrays() | {"intent": np.array([NO_STATE, 0, 0], np.int64)}

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_range("intent", self.get_pending_action()["action"], 0, self.q.shape[1] - 1)

    def get_pending_action(self) -> PendingAction:
        return view_as_record(PendingAction, self.arrays["intent"])
