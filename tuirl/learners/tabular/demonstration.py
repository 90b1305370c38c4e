"""Learning from demonstrations.

An untrained table values every action near 0, so with negative step rewards a demonstrated action
would rank below all untried ones. The other actions are therefore capped at a margin below the
demonstrated one (after Piot, Geist and Pietquin, 2014) until they have enough visits.
"""

from collections.abc import Sequence

import numpy as np

from tuirl.environments.finite.mdp import Transition
from tuirl.learners.base import UpdateDescription
from tuirl.learners.tabular.learner import MdpLearner

MARGIN_VISIT_LIMIT = 10
"""Visit count from which an action's value is no longer capped by a demonstration."""


def learn_demonstrated_step(
    learner: MdpLearner, step: Transition, margin: float
) -> UpdateDescription | None:
    """Update `learner` from `step`, then cap rarely visited actions at `margin` below its
    action.
    """
    update = learner.observe_transition(step)
    if learner.can_learn_from_transitions:
        values = learner.q[step.state]
        capped_mask = learner.visits[step.state] < MARGIN_VISIT_LIMIT
        capped_mask[step.action] = False
        values[capped_mask] = np.minimum(values[capped_mask], values[step.action] - margin)
    return update


def replay_demonstration(
    learner: MdpLearner, steps: Sequence[Transition], margin: float
) -> UpdateDescription | None:
    """Replay `steps` in reverse, which propagates the goal's value to the first state.

    Only the last action from each state is used, because earlier ones led back to that state.
    Return the last update, which matches the current table.
    """
    replayed_states, update = set(), None
    for step in reversed(steps):
        if step.state not in replayed_states:
            replayed_states.add(step.state)
            update = learn_demonstrated_step(learner, step, margin) or update
    return update
