"""Default settings for a sampled environment, scaled by its random-rollout statistics."""

from tuirl.environments.gymnasium.sampled import SampledEnvironment
from tuirl.settings import Settings

TILES_PER_DIMENSION = {1: 16, 2: 8}
"""Tiles per dimension, by the number of continuous dimensions; 6 for any other number."""


def get_sampled_defaults(environment: SampledEnvironment) -> Settings:
    """Return the default settings for `environment`.

    The initial value is optimistic: the discounted sum of the median reward, or 0 if that is
    negative.
    """
    initial_value = max(0.0, environment.rollout_statistics.median_reward) / (1 - environment.gamma)
    common = {
        "gamma": environment.gamma,
        "step_limit": environment.episode_limit,
        "initial_value": initial_value,
    }
    return common | (
        _get_tabular_defaults(environment)
        if environment.family == "sampled"
        else _get_tile_coding_defaults(environment)
    )


def _get_tabular_defaults(environment: SampledEnvironment) -> Settings:
    """Return tabular defaults.

    Longer episodes need slower step-size decay for values to propagate.
    """
    half_life = min(max(1.0, environment.rollout_statistics.mean_episode_length), 15.0)
    return {"alpha": 1.0, "alpha_half_life": half_life, "epsilon": 0.3, "epsilon_half_life": 0.0}


def _get_tile_coding_defaults(environment: SampledEnvironment) -> Settings:
    """Return tile-coding defaults, which rely on optimistic initial values and long eligibility
    traces.
    """
    dimensions = environment.observations.dimensions
    continuous_count = sum(not dimension.is_discrete for dimension in dimensions)
    return {
        "alpha": 0.3,
        "alpha_half_life": 1500.0,
        "epsilon": 0.05,
        "epsilon_half_life": max(10.0, 200 / environment.rollout_statistics.mean_episode_length),
        "trace_decay": 0.9,
        "tiles": TILES_PER_DIMENSION.get(continuous_count, 6),
        "tilings": 8 if len(dimensions) <= 4 else min(64, max(16, len(dimensions))),
    }
