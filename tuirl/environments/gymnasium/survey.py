"""Random rollouts, used to validate a transition table or to estimate an environment's scales."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tuirl.array_types import Bools
from tuirl.environments.gymnasium.masks import create_mask_reader
from tuirl.environments.gymnasium.spaces import MAX_MAGNITUDE, Space
from tuirl.errors import UsageError

SURVEY_STEP_COUNT = 1000


class RolloutStatistics(NamedTuple):
    """Statistics of a random rollout, which scale the default settings."""

    centres: tuple[float, ...]
    spreads: tuple[float, ...]
    """Half the observed range of each dimension."""
    median_reward: float
    mean_episode_length: float


class SampledTransition(NamedTuple):
    observation: Any
    action: int
    reward: float
    next_observation: Any
    terminated: bool
    is_done: bool
    mask: Bools | None
    """The action mask that came with `observation`."""


def sample_random_steps(
    env: Any, action_space: Space, step_count: int
) -> Iterator[SampledTransition]:
    """Yield `step_count` random transitions, which are reproducible if `env` respects its seed."""
    rng, all_actions = np.random.default_rng(0), np.arange(action_space.size)
    read_mask = create_mask_reader(env, action_space)
    observation, info = env.reset(seed=0)
    for uniform_sample in rng.random(step_count).tolist():
        mask = read_mask(observation, info)
        legal_actions = all_actions if mask is None else np.flatnonzero(mask)
        action = int(legal_actions[int(uniform_sample * len(legal_actions))])
        next_observation, reward, terminated, truncated, info = env.step(
            action_space.decode_action(action)
        )
        is_done = bool(terminated or truncated)
        yield SampledTransition(
            observation,
            action,
            convert_reward(reward),
            next_observation,
            bool(terminated),
            is_done,
            mask,
        )
        observation, info = env.reset() if is_done else (next_observation, info)


def convert_reward(reward: Any) -> float:
    """Convert `reward`, a scalar or a one-element array, to a float."""
    try:
        return float(reward)
    except TypeError:
        if np.size(reward) != 1:
            raise ValueError(f"a reward must be one number, not {np.size(reward)}") from None
        return float(np.asarray(reward).item())


def collect_rollout_statistics(
    env: Any, observation_space: Space, action_space: Space
) -> tuple[RolloutStatistics, bool]:
    """Return the statistics of a random rollout in `env`, and whether it provided any
    action mask.
    """
    flat_observations, rewards, episode_count, has_masks = [], [], 0, False
    for sample in sample_random_steps(env, action_space, SURVEY_STEP_COUNT):
        is_next_observation_valid = not sample.terminated or not any(
            dimension.is_discrete for dimension in observation_space.dimensions
        )
        flat_observations.append(
            observation_space.flatten_validated(
                sample.next_observation if is_next_observation_valid else sample.observation
            )
        )
        rewards.append(sample.reward)
        episode_count += sample.is_done
        has_masks |= sample.mask is not None
    if not np.all(np.abs(rewards) <= MAX_MAGNITUDE):
        raise UsageError(f"step() must return a reward within ±{MAX_MAGNITUDE:,.0f}")
    low, high = np.clip(
        [np.min(flat_observations, axis=0), np.max(flat_observations, axis=0)],
        -MAX_MAGNITUDE,
        MAX_MAGNITUDE,
    )
    centres, spreads = (low + high) / 2, np.where(high > low, (high - low) / 2, 1.0)
    mean_episode_length = SURVEY_STEP_COUNT / max(1, episode_count)
    median_reward = float(np.median(rewards))
    return RolloutStatistics(
        (*centres.tolist(),), (*spreads.tolist(),), median_reward, mean_episode_length
    ), has_masks
