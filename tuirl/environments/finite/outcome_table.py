"""Read `P[state][action]`, a list of (probability, successor, reward, terminated) tuples.

This is the format of Gymnasium's transition tables. The module does not import Gymnasium.
"""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.finite.array_mdp.environment import validate_mdp_size
from tuirl.environments.finite.mdp import Outcome
from tuirl.environments.gymnasium.names import wrap_environment_errors
from tuirl.errors import UsageError, truncate_text

type OutcomeTable = tuple[tuple[tuple[Outcome, ...], ...], ...]

TABLE_FORMAT_MESSAGE = (
    "P[state][action] must be a list of (probability, successor, reward, terminated)"
)


def read_outcomes(
    table: Any, states: range, actions: range, convert_reward: Callable[[Any], float] = float
) -> OutcomeTable:
    """Convert `table` to outcomes by state and action, omitting those of probability 0."""
    return tuple(
        tuple(
            tuple(
                Outcome(
                    float(probability), int(next_state), convert_reward(reward), bool(terminated)
                )
                for probability, next_state, reward, terminated in table[state][action]
                if probability != 0
            )
            for action in actions
        )
        for state in states
    )


def parse_outcome_table(table: Mapping[Any, Any]) -> OutcomeTable:
    """Read a P dict, whose keys give its size. An action that a state omits has no outcomes."""
    states = range(len(table))
    for state in table:
        if not isinstance(state, Integral) or int(state) not in states:
            raise UsageError(
                f"P has the key {truncate_text(repr(state))}; its states must be the integers 0 to "
                f"{len(table) - 1:,}, and state_names can name them"
            )
    with wrap_environment_errors(TABLE_FORMAT_MESSAGE, UsageError):
        rows = [
            dict(row if isinstance(row, Mapping) else enumerate(row))
            for row in (table[state] for state in states)
        ]
        for state, row in enumerate(rows):
            for action in row:
                if not isinstance(action, Integral) or int(action) < 0:
                    raise UsageError(
                        f"P[{state}] has the key {truncate_text(repr(action))}; "
                        "its actions must be "
                        "integers from 0, and action_names can name them"
                    )
        actions = range(1 + max((action for row in rows for action in row), default=-1))
        if not actions:
            raise UsageError("P has no actions")
        validate_mdp_size(len(states), len(actions))
        return read_outcomes([dict.fromkeys(actions, ()) | row for row in rows], states, actions)


def flatten_outcomes(
    table: OutcomeTable, unused: Bools
) -> tuple[Ints, Ints, Floats, Floats, Bools]:
    """Return the arrays `first`, `successor`, `probability`, `reward` and `ends` of `MdpArrays`.

    A pair that `unused` marks gets one outcome: a self-loop with zero reward.
    """
    offsets, flat_outcomes = [0], list[Outcome]()
    for state, row in enumerate(table):
        for action, outcomes in enumerate(row):
            for outcome in outcomes:
                if not 0 <= outcome.next_state < len(table):
                    raise UsageError(
                        f"P[{state}][{action}] has successor {outcome.next_state}; "
                        f"the states are 0 to {len(table) - 1:,}"
                    )
            flat_outcomes += [Outcome(1.0, state, 0.0)] if unused[state, action] else outcomes
            offsets.append(len(flat_outcomes))
    probability, next_state, reward, terminated = zip(*flat_outcomes, strict=True)
    return (
        np.array(offsets, np.int32),
        np.array(next_state, np.int32),
        np.array(probability),
        np.array(reward),
        np.array(terminated),
    )
