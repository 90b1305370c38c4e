"""Sampling representations of an MDP, used by both compiled kernels and game controllers."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Bools, Floats, Ints
from tuirl.jit.decorators import jitable

FIXED_POINT_ONE = 2**32


class Transition(NamedTuple):
    """One sampled step, which is all that a model-free learner observes of an MDP."""

    state: int
    action: int
    outcome: int
    """The index of the sampled outcome among those of `action`."""
    reward: float
    next_state: int
    terminated: bool


class Dynamics(NamedTuple):
    """A sampler over dense arrays indexed by [state, action, outcome]."""

    cumulative_probability: Floats
    next_state: Ints
    reward: Floats
    terminated: Bools

    @jitable
    def sample_transition(self, state: int, action: int, uniform: float) -> Transition:
        """Return the transition for `action` in `state`, selected by `uniform` in [0, 1).

        Equal values of `uniform` give equal slips, which allows common random numbers.
        """
        outcome = 0
        for candidate in range(self.cumulative_probability.shape[2] - 1):
            outcome += int(uniform >= self.cumulative_probability[state, action, candidate])
        index = (state, action, outcome)
        return Transition(
            state,
            action,
            outcome,
            self.reward[index],
            int(self.next_state[index]),
            self.terminated[index],
        )

    @jitable
    def sample_fixed_point(self, state: int, action: int, numerator: int) -> Transition:
        """Return `sample_transition` for `uniform` = `numerator` / `FIXED_POINT_ONE`."""
        return self.sample_transition(state, action, numerator / FIXED_POINT_ONE)


class SharedProbabilityDynamics(NamedTuple):
    """`Dynamics` for actions that share one distribution over at most three outcomes, as in a maze.

    The outcome index is then independent of the state, which cuts training step time by a third.
    """

    second_threshold: float
    third_threshold: float
    """The lower bounds in [0, 1) of the second and third outcomes' intervals."""
    packed_outcomes: Ints
    """Outcomes packed into 32 bits so that a large maze fits in the CPU cache: next state (24
    bits), index into `rewards` (7) and terminal flag (1). The axes are [state, outcome, action],
    because the action is the last index that a training step computes.
    """
    rewards: Floats

    @jitable
    def sample_transition(self, state: int, action: int, uniform: float) -> Transition:
        outcome = int(uniform >= self.second_threshold) + int(uniform >= self.third_threshold)
        return self.get_transition(state, action, outcome)

    @jitable
    def sample_fixed_point(self, state: int, action: int, numerator: int) -> Transition:
        # Integer comparisons have a third of the latency of converting `numerator` to a float.
        outcome = int(numerator >= math.ceil(self.second_threshold * FIXED_POINT_ONE))
        outcome += int(numerator >= math.ceil(self.third_threshold * FIXED_POINT_ONE))
        return self.get_transition(state, action, outcome)

    @jitable
    def get_transition(self, state: int, action: int, outcome: int) -> Transition:
        packed = int(self.packed_outcomes[state, outcome, action])
        reward = self.rewards[packed >> 1 & 127]
        return Transition(state, action, outcome, reward, packed >> 8, packed & 1 > 0)


class GeneralDynamics(NamedTuple):
    """`Dynamics` with ragged outcomes and reward noise; separate so that other MDPs avoid the
    overhead.
    """

    offsets: Ints
    action_count: int
    cumulative_probability: Floats
    next_state: Ints
    reward: Floats
    terminated: Bools
    noise: Floats

    @jitable
    def sample_transition(self, state: int, action: int, uniform: float) -> Transition:
        pair_index = state * self.action_count + action
        offset = int(self.offsets[pair_index])
        index = bisect_right(
            self.cumulative_probability, uniform, offset, int(self.offsets[pair_index + 1]) - 1
        )
        reward = self.reward[index]
        if self.noise[pair_index] > 0:
            # The position of `uniform` within the outcome's interval is an independent uniform
            # sample.
            lower_bound = self.cumulative_probability[index - 1] if index > offset else 0.0
            reward += self.noise[pair_index] * sample_normal(
                (uniform - lower_bound) / (self.cumulative_probability[index] - lower_bound)
            )
        return Transition(
            state,
            action,
            index - offset,
            reward,
            int(self.next_state[index]),
            self.terminated[index],
        )

    @jitable
    def sample_fixed_point(self, state: int, action: int, numerator: int) -> Transition:
        return self.sample_transition(state, action, numerator / FIXED_POINT_ONE)


@jitable
def bisect_right(thresholds: Floats, value: float, low: int, high: int) -> int:
    """Return the first index in [`low`, `high`) at which `thresholds` exceeds `value`, else
    `high`.
    """
    while low < high:  # `np.searchsorted` would increase every compilation time by 25%.
        middle = (low + high) // 2
        if value >= thresholds[middle]:
            low = middle + 1
        else:
            high = middle
    return low


@jitable
def sample_normal(uniform: float) -> float:
    """Return a standard normal sample by the Box-Muller transform of the high and low bits of
    `uniform`.
    """
    high_bits = math.floor(uniform * 2**26)
    radius = math.sqrt(-2 * math.log(min(1.0, (high_bits + 0.5) / 2**26)))
    return radius * math.cos(2 * math.pi * (uniform * 2**26 - high_bits))


class StartDistribution(NamedTuple):
    """A distribution over start states, stored as cumulative probabilities for sampling."""

    states: Ints
    cumulative_probability: Floats

    @classmethod
    def from_weights(cls, weights: Floats | Bools) -> StartDistribution:
        states = np.flatnonzero(weights)
        cumulative_weights = np.cumsum(weights[states], dtype=np.float64)
        return cls(states.astype(np.uint32), cumulative_weights / cumulative_weights[-1])

    @jitable
    def sample_state(self, rng: Generator) -> int:
        if len(self.states) == 1:
            return int(self.states[0])
        return int(
            self.states[
                bisect_right(self.cumulative_probability, rng.random(), 0, len(self.states) - 1)
            ]
        )


AnyDynamics = Dynamics | SharedProbabilityDynamics | GeneralDynamics


def build_dense_dynamics(
    probability: Floats,
    next_state: Ints,
    reward: Floats,
    terminated: Bools,
    decision_state_mask: Bools,
) -> Dynamics | SharedProbabilityDynamics:
    cumulative_probability = _compute_cdf(probability)
    shared_thresholds = cumulative_probability[decision_state_mask.argmax(), 0]
    is_shared = (
        len(shared_thresholds) <= 3
        and len(decision_state_mask) <= 2**24
        and (cumulative_probability == shared_thresholds)[decision_state_mask].all()
    )
    if not is_shared or len(rewards := np.unique(reward)) > 2**7:
        return Dynamics(cumulative_probability, next_state, reward, terminated)
    packed = next_state << 8 | np.searchsorted(rewards, reward) << 1 | terminated
    packed_outcomes = np.ascontiguousarray(packed.transpose(0, 2, 1), np.uint32)
    return SharedProbabilityDynamics(
        float(shared_thresholds[0]), float(shared_thresholds[:2][-1]), packed_outcomes, rewards
    )


def build_general_dynamics(
    offsets: Ints,
    probability: Floats,
    next_state: Ints,
    reward: Floats,
    terminated: Bools,
    noise: Floats,
) -> GeneralDynamics:
    flat_probability, outcome_counts = probability.ravel(), np.diff(offsets)
    cumulative_probability = np.empty(len(flat_probability))
    for outcome_count in np.unique(outcome_counts):
        indices = offsets[:-1][outcome_counts == outcome_count, None] + np.arange(outcome_count)
        cumulative_probability[indices] = _compute_cdf(flat_probability[indices])
    flat_arrays = (
        next_state.ravel(),
        reward.ravel(),
        terminated.ravel(),
        noise.ravel().astype(float),
    )
    return GeneralDynamics(
        offsets.astype(np.int64), noise.shape[1], cumulative_probability, *flat_arrays
    )


def _compute_cdf(probabilities: Floats) -> Floats:
    cdf = np.cumsum(probabilities, axis=-1, dtype=np.float64)
    # Normalize to end at exactly 1, so that rounding never selects a zero-probability outcome.
    cdf /= cdf[..., -1:]
    return np.ascontiguousarray(cdf)
