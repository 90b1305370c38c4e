import pytest

from tuirl import Agent
from tuirl.environments.finite.mdp import Outcome, Transition
from tuirl.environments.gymnasium.tabular import GymTableEnvironment


@pytest.fixture
def create_zeroed_learner():
    """Return a factory of learners with a zero Q table and round settings, for hand-computed
    updates.
    """

    def create_learner(name, **settings):
        rates = {} if name == "prioritized-sweeping" else {"alpha": 0.5}
        merged_settings = rates | {"gamma": 0.9, "epsilon": 0, "initial_value": 0} | settings
        return Agent.create("maze:dyna", name, seed=1, **merged_settings).learner

    return create_learner


@pytest.fixture
def observe_step():
    """Return a function that passes one transition to a learner and returns the update."""

    def observe_transition(
        learner, state, action, reward, next_state, *, terminated=False, outcome=0
    ):
        return learner.observe_transition(
            Transition(state, action, outcome, reward, next_state, terminated)
        )

    return observe_transition


@pytest.fixture
def self_loop_environment():
    """Return a one-state environment with reward 1 per step, truncated after 5 steps."""
    return GymTableEnvironment("treadmill", (((Outcome(1.0, 0, 1.0),),),), (1.0,), 5, ("run",))
