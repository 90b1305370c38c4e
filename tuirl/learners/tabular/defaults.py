"""Default schedules for tabular learners, scaled to the environment."""

from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.settings import Settings

MAXIMIZATION_BIAS_ACTION_THRESHOLD = 16
LARGE_MDP_THRESHOLD = 5_000_000
"""State count times depth above which training cannot cover every state: a 160x160 maze."""


def get_default_schedule(
    environment: MdpEnvironment, *, has_max_target: bool = False, can_stratify: bool = False
) -> Settings:
    """Return settings for `environment`: high exploration, and a decaying step size that averages
    out noise.

    A reward propagates back one state per update, so the longer the paths are, the longer the step
    size must stay large. Half of the episodes begin in a random state, which covers the whole state
    space; the other half refine the path from the start state.
    """
    mdp = environment.mdp
    depth = int(mdp.depths.max())
    defaults = {
        "alpha": 1.0,
        "alpha_half_life": max(15.0, 1.25 * depth),
        "epsilon": 0.5,
        "start": "both",
        "step_limit": environment.step_limit or max(100, 8 * depth),
    }
    if mdp.action_count == 1 and environment.gamma == 1:
        # With a single action, values propagate by diffusion, in depth² updates.
        return defaults | {"alpha_half_life": max(15.0, float(depth**2))}
    # Stratified sampling reaches a given accuracy with a larger step size, at which values
    # propagate faster. It is the default only where independent samples take over 100M steps.
    sampling = {"sampling": "stratified"} if can_stratify else {}
    if (
        has_max_target
        and mdp.action_count > MAXIMIZATION_BIAS_ACTION_THRESHOLD
        and environment.gamma == 1
        and _has_stochastic_transitions(environment)
    ):
        # The maximum of many noisy estimates is biased upward, and no discount decays that bias.
        alpha, half_life = (0.05, 100.0) if can_stratify else (0.005, 1000.0)
        return defaults | sampling | {"alpha": alpha, "alpha_half_life": half_life}
    if depth * int(mdp.decision_state_mask.sum()) > LARGE_MDP_THRESHOLD:
        large_mdp_overrides = {"alpha_half_life": 1.75 * depth, "epsilon": 0.3, "start": "start"}
        step_limit = environment.step_limit or 30 * depth
        return defaults | sampling | large_mdp_overrides | {"step_limit": step_limit}
    return defaults


def _has_stochastic_transitions(environment: MdpEnvironment) -> bool:
    """Return whether any non-terminal transition has a probability strictly between 0 and 1."""
    return bool(
        (
            (environment.mdp.continuation_probabilities > 0)
            & (environment.mdp.continuation_probabilities < 1)
        ).any()
    )
