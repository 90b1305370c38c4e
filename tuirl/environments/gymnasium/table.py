"""Read an environment's transition table `P` and validate it against sampled steps."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import ActionWrapper, ObservationWrapper
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from gymnasium.spaces import Discrete

from tuirl.environments.finite.outcome_table import read_outcomes
from tuirl.environments.gymnasium.names import wrap_environment_errors
from tuirl.environments.gymnasium.spaces import Space
from tuirl.environments.gymnasium.survey import convert_reward, sample_random_steps
from tuirl.environments.gymnasium.tabular import MAX_OUTCOME_COUNT, GymTableEnvironment, LayoutType
from tuirl.environments.gymnasium.wrappers import find_override, list_layers
from tuirl.errors import UsageError

VALIDATION_RESET_COUNT = 100
VALIDATION_STEP_COUNT = 300
MASK_DISCOVERY_STEP_COUNT = 20_000
"""Random steps in which an environment with action masks must visit every reachable state."""


def has_transition_table(env: Any) -> bool:
    return bool(env.has_wrapper_attr("P"))


def read_transition_table(name: str, env: Any, step_limit: int | None) -> GymTableEnvironment:
    """Return the MDP that `env.P` defines.

    Raise UsageError with the reason if `P` may not match `env`.
    """
    if override := find_override(env, "P", ("step", "reset")):
        raise UsageError(f"{override} may change the transitions or rewards in P")
    spaces = env.observation_space, env.action_space
    if not all(isinstance(space, Discrete) and space.start == 0 for space in spaces):
        raise UsageError("the observations or actions are not integers counted from 0")
    if spaces[0].n * spaces[1].n > MAX_OUTCOME_COUNT:
        raise UsageError(f"P has more than {MAX_OUTCOME_COUNT:,} outcomes")
    if getattr(env.unwrapped, "fickle_passenger", False):
        raise UsageError("P does not model fickle_passenger")
    table, (states, actions) = env.get_wrapper_attr("P"), (range(space.n) for space in spaces)
    with wrap_environment_errors(
        "P is not a list of outcomes for each state and action", UsageError
    ):
        outcomes = read_outcomes(table, states, actions, convert_reward)
    environment = GymTableEnvironment(
        name, outcomes, _read_start_distribution(env), step_limit, *get_display_metadata(env)
    )
    return (
        _apply_masks(environment, env) if _validate_transitions(environment, env) else environment
    )


def _read_start_distribution(env: Any) -> tuple[float, ...]:
    observed_states = {int(env.reset(seed=seed)[0]) for seed in range(VALIDATION_RESET_COUNT)}
    has_distribution = env.has_wrapper_attr("initial_state_distrib")
    if has_distribution and not find_override(env, "initial_state_distrib", ("reset",)):
        distribution = tuple(map(float, env.get_wrapper_attr("initial_state_distrib")))
        if not all(
            0 <= state < len(distribution) and distribution[state] for state in observed_states
        ):
            raise UsageError("reset() returned a state that initial_state_distrib excludes")
        return distribution
    if len(observed_states) > 1:
        raise UsageError("reset() returns several states, with no matching initial_state_distrib")
    return tuple(float(state in observed_states) for state in range(env.observation_space.n))


def get_display_metadata(env: Any) -> tuple[tuple[str, ...], LayoutType, tuple[str, ...]]:
    """Return the action names, layout type and map rows of `env`."""
    unwrapped, spaces = env.unwrapped, (env.observation_space, env.action_space)
    is_builtin = isinstance(unwrapped, CliffWalkingEnv | FrozenLakeEnv | TaxiEnv)
    is_builtin &= not any(
        isinstance(layer, ActionWrapper | ObservationWrapper) for layer in list_layers(env)
    )
    if not is_builtin or spaces != (unwrapped.observation_space, unwrapped.action_space):
        action_count = int(Space.from_gymnasium(env.action_space, "actions").size)
        return tuple(f"action {action}" for action in range(action_count)), "none", ()
    if isinstance(unwrapped, CliffWalkingEnv):
        rows = ("F" * 12,) * 3 + ("S" + "C" * 10 + "G",)
        return ("up", "right", "down", "left"), "grid", rows
    map_rows = tuple(row.tobytes().decode() for row in np.asarray(unwrapped.desc))
    if isinstance(unwrapped, TaxiEnv):
        return ("down", "up", "right", "left", "pick up", "drop off"), "taxi", map_rows
    return ("left", "down", "right", "up"), "grid", map_rows


def _validate_transitions(environment: GymTableEnvironment, env: Any) -> bool:
    """Check that `env.step` agrees with the table, and return whether any action was masked.

    Random steps can refute a table but never confirm it; `find_override` decides what is trusted.
    """
    steps = sample_random_steps(
        env, Space.from_gymnasium(env.action_space, "actions"), VALIDATION_STEP_COUNT
    )
    episode_length, has_masked_action = 0, False
    for state, action, reward, next_state, terminated, is_done, mask in steps:
        if (next_state, reward, terminated) not in [
            outcome[1:] for outcome in environment.outcomes[state][action]
        ]:
            raise UsageError(f"action {action} in state {state} had an outcome that is not in P")
        episode_length += 1
        if is_done and not terminated and episode_length != environment.max_episode_steps:
            raise UsageError(f"an episode was truncated at step {episode_length} with no TimeLimit")
        episode_length *= not is_done
        has_masked_action |= mask is not None and not mask.all()
    # Taxi's mask is advisory: its step() accepts every action, and P lists the penalties.
    return has_masked_action and not isinstance(env.unwrapped, TaxiEnv)


def _apply_masks(environment: GymTableEnvironment, env: Any) -> GymTableEnvironment:
    """Return `environment` without its masked actions.

    Reading a mask requires visiting its state.
    """
    masks: dict[int, list[bool]] = {}
    all_legal = [True] * len(environment.actions)
    for sample in sample_random_steps(
        env, Space.from_gymnasium(env.action_space, "actions"), MASK_DISCOVERY_STEP_COUNT
    ):
        mask = all_legal if sample.mask is None else sample.mask.tolist()
        if masks.setdefault(int(sample.observation), mask) != mask:
            raise UsageError(f"the action mask of state {sample.observation} is not constant")
    outcomes = tuple(
        tuple(
            action_outcomes if is_legal else ()
            for action_outcomes, is_legal in zip(row, masks.get(state, all_legal), strict=True)
        )
        for state, row in enumerate(environment.outcomes)
    )
    masked_environment = replace(environment, outcomes=outcomes)
    if (
        unvisited := set(np.flatnonzero(masked_environment.mdp.decision_state_mask).tolist())
        - masks.keys()
    ):
        raise UsageError(f"P does not give the action mask of state {min(unvisited)}")
    return masked_environment
