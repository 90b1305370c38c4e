"""Formatting of returns that distinguishes tiny values from 0 and unbounded values from numbers."""

import math

from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.solvers.mdp.dp import Solution


def to_json_number(value: float) -> float | None:
    """Return `value` as a float, or None if it is not finite, which JSON cannot represent."""
    return float(value) if math.isfinite(value) else None


def explain_unbounded_return(solution: Solution) -> str | None:
    """Return a one-line explanation if the start value of `solution` is not finite, else None."""
    if math.isfinite(solution.start_value):
        return None
    cause = (
        "a policy can go on earning for ever"
        if solution.start_value > 0
        else "under every policy an episode may never end, and its costs add up for ever"
    )
    return f"At gamma 1 the best return is unbounded: {cause}. Give a gamma below 1."


def get_policy_warning(environment: MdpEnvironment, solution: Solution) -> str | None:
    """Return a one-line warning if the optimal policy avoids the goal or its return is
    unbounded.
    """
    if not (
        math.isfinite(solution.start_value)
        and environment.has_goal
        and solution.is_termination_delayed
    ):
        return explain_unbounded_return(solution)
    message = f"At gamma {solution.gamma:g} the best policy loiters instead of going to the goal"
    if solution.gamma < environment.gamma:
        return f"{message}; try gamma {environment.gamma:g}."
    return f"{message}."
