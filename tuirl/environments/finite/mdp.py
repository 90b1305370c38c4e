"""A finite Markov decision process stored as arrays, shared by all finite environments."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from tuirl.array_types import Array, Bools, Floats, Ints
from tuirl.environments.base import Environment
from tuirl.environments.finite.dynamics import (
    AnyDynamics,
    StartDistribution,
    Transition,
    build_dense_dynamics,
    build_general_dynamics,
)
from tuirl.environments.finite.graph import Graph
from tuirl.environments.finite.grid import ARROWS, Grid, format_grids
from tuirl.errors import UsageError
from tuirl.registry import Family

__all__ = ["Mdp", "MdpEnvironment", "Outcome", "StartDistribution", "Transition"]

MAX_LINEAR_SCAN_OUTCOMES = 32
"""The maximum outcome count at which a linear scan is faster than a binary search."""
MIN_COLLAPSED_RUN_LENGTH = 30
MAX_LISTED_STATES = 1000
"""The maximum number of states in a text listing."""


class Outcome(NamedTuple):
    """One possible result of taking an action in a state."""

    probability: float
    next_state: int
    reward: float
    terminated: bool = False


@dataclass(frozen=True, eq=False)
class Mdp:
    """A finite MDP.

    The first four arrays are indexed by [state, action, outcome]; `start` by state.

    If outcome counts are very uneven, the four arrays are flat and `offsets` delimits them. Code
    that supports both layouts uses `ravel` with `outcome_offsets`, or `get_outcomes`.
    """

    probability: Floats
    next_state: Ints
    reward: Floats
    """The reward of each outcome; the mean reward if `noise` is set."""
    terminated: Bools
    start: Floats
    action_mask: Bools | None = None
    """Legal actions by [state, action], or None if all are legal. Every state has a legal action.

    An illegal action has a placeholder outcome that must not be used.
    """
    noise: Floats | None = None
    """The standard deviation of Gaussian reward noise, by [state, action]."""
    offsets: Ints | None = None
    solutions: dict[float, Any] = field(default_factory=dict, init=False, repr=False)
    """The solvers' cache, keyed by gamma; stored here so that its lifetime is that of the MDP."""

    @classmethod
    def from_outcomes(
        cls,
        outcomes: Sequence[Sequence[Sequence[Outcome]]],
        start: Mapping[int, float],
        noise: Floats | None = None,
    ) -> Self:
        """Build an MDP from `outcomes[state][action]` and `start`, the start state probabilities.

        An action with no outcomes is illegal.
        """
        max_outcome_count = max(
            len(action_outcomes)
            for state_outcomes in outcomes
            for action_outcomes in state_outcomes
        )
        table = np.zeros((len(outcomes), len(outcomes[0]), max_outcome_count, 4))
        for state, state_outcomes in enumerate(outcomes):
            for action, action_outcomes in enumerate(state_outcomes):
                table[state, action, : len(action_outcomes) or 1] = action_outcomes or Outcome(
                    1, state, 0
                )
        probability, next_state, reward, terminated = np.moveaxis(table, -1, 0).copy()
        start_probabilities = np.zeros(len(outcomes))
        start_probabilities[list(start)] = list(start.values())
        legal = np.array(
            [
                [len(action_outcomes) > 0 for action_outcomes in state_outcomes]
                for state_outcomes in outcomes
            ]
        )
        action_mask = None if legal.all() else legal
        return cls(
            probability,
            next_state.astype(np.int64),
            reward,
            terminated.astype(bool),
            start_probabilities,
            action_mask,
            noise,
        )

    @property
    def state_count(self) -> int:
        return len(self.start)

    @property
    def action_count(self) -> int:
        if self.offsets is None:
            return int(self.probability.shape[1])
        return (len(self.offsets) - 1) // self.state_count

    @cached_property
    def legal(self) -> Bools:
        """The legal-action mask, by [state, action]."""
        return (
            np.ones((self.state_count, self.action_count), bool)
            if self.action_mask is None
            else self.action_mask
        )

    @cached_property
    def outcome_offsets(self) -> Ints:
        """CSR offsets into the flat outcome arrays, indexed by `state * action_count + action`."""
        if self.offsets is not None:
            return self.offsets
        return np.arange(0, self.probability.size + 1, self.probability.shape[2], dtype=np.int32)

    def get_outcomes(self, state: int, action: int) -> list[Outcome]:
        """Return the outcomes of `action` in `state` that have positive probability."""
        pair_index = state * self.action_count + action
        arrays = (self.probability, self.next_state, self.reward, self.terminated)
        columns = (
            array.flat[
                self.outcome_offsets[pair_index] : self.outcome_offsets[pair_index + 1]
            ].tolist()
            for array in arrays
        )
        return [Outcome(*fields) for fields in zip(*columns, strict=True) if fields[0] > 0]

    def compute_expectation(self, outcome_values: Floats | Bools) -> Floats:
        """Return the expectation of `outcome_values` over outcomes, by [state, action]."""
        if self.offsets is None:
            return np.asarray(np.einsum("sao,sao->sa", self.probability, outcome_values))
        sums: Floats = np.add.reduceat(self.probability * outcome_values, self.offsets[:-1])
        return sums.reshape(self.state_count, -1)

    def repeat_per_outcome(self, pair_values: Array) -> Array:
        """Repeat each entry of `pair_values[state, action]` once per outcome, as a flat array."""
        return np.repeat(pair_values.ravel(), np.diff(self.outcome_offsets))

    @cached_property
    def expected_reward(self) -> Floats:
        return self.compute_expectation(self.reward)

    @cached_property
    def termination_probabilities(self) -> Floats:
        """The probability that the episode terminates, by [state, action]."""
        return (
            self.compute_expectation(self.terminated)
            if self.terminated.any()
            else np.zeros(self.legal.shape)
        )

    @cached_property
    def continuation_probabilities(self) -> Floats:
        """A flat array of outcome probabilities, with 0 for terminal outcomes."""
        return (
            self.probability * ~self.terminated if self.terminated.any() else self.probability
        ).ravel()

    @cached_property
    def continuation_matrix(self) -> Any:
        """`continuation_probabilities` as a sparse matrix of state-action pairs by next states."""
        return Graph(
            self.outcome_offsets, self.next_state.ravel(), self.continuation_probabilities
        ).to_sparse_matrix(self.state_count)

    def build_transition_graph(self, pair_indices: Ints) -> Graph:
        """Return the graph of continuation probabilities with one node per entry of
        `pair_indices`.
        """
        if self.offsets is None:
            outcome_count = self.probability.shape[2]
            offsets = np.arange(
                0, len(pair_indices) * outcome_count + 1, outcome_count, dtype=np.int32
            )
            targets = self.next_state.reshape(-1, outcome_count).take(pair_indices, 0)
            return Graph(
                offsets,
                targets.ravel(),
                self.continuation_probabilities.reshape(-1, outcome_count)
                .take(pair_indices, 0)
                .ravel(),
            )
        rows = self.continuation_matrix[pair_indices]
        return Graph(rows.indptr, rows.indices, rows.data)

    @cached_property
    def graph(self) -> Graph:
        """The graph of non-terminal state transitions under legal actions."""
        weights = (
            self.continuation_probabilities
            if self.action_mask is None
            else self.continuation_probabilities * self.repeat_per_outcome(self.action_mask)
        )
        return Graph(self.outcome_offsets[:: self.action_count], self.next_state.ravel(), weights)

    @cached_property
    def has_high_fanout(self) -> bool:
        return self.graph.has_high_fanout()

    @cached_property
    def depths(self) -> Ints:
        """The shortest path length from a start state to each state; -1 outside
        `decision_state_mask`.
        """
        return self.graph.compute_distances_from(self.start > 0)

    @cached_property
    def decision_state_mask(self) -> Bools:
        """The mask of reachable, non-terminal states."""
        return self.depths >= 0

    @cached_property
    def start_distribution(self) -> StartDistribution:
        return StartDistribution.from_weights(self.start)

    @cached_property
    def exploring_start_distribution(self) -> StartDistribution:
        """The uniform distribution over decision states, for exploring starts."""
        return StartDistribution.from_weights(self.decision_state_mask)

    @cached_property
    def mixed_start_distribution(self) -> StartDistribution:
        """An equal mixture of `start_distribution` and `exploring_start_distribution`."""
        return StartDistribution.from_weights(
            self.start + self.decision_state_mask / self.decision_state_mask.sum()
        )

    @cached_property
    def dynamics(self) -> AnyDynamics:
        """The fastest sampling representation that supports this MDP."""
        arrays = (
            self.probability,
            # Unsigned, so that compiled code skips the negative-index check.
            np.ascontiguousarray(self.next_state, np.uint32),
            np.ascontiguousarray(self.reward, np.float64),
            np.ascontiguousarray(self.terminated, bool),
        )
        if (
            self.noise is None
            and self.offsets is None
            and self.outcome_offsets[1] <= MAX_LINEAR_SCAN_OUTCOMES
        ):
            return build_dense_dynamics(*arrays, self.decision_state_mask)
        noise = np.zeros(self.legal.shape) if self.noise is None else self.noise
        return build_general_dynamics(self.outcome_offsets, *arrays, noise)


@dataclass(frozen=True)
class MdpEnvironment(Environment):
    """An environment defined by a finite MDP, with names and descriptions for display."""

    has_compiled_dynamics = True
    has_goal: ClassVar[bool] = True
    """Whether the optimal policy is expected to terminate its episodes."""

    def has_same_layout(self, other: Environment) -> bool:
        return (
            isinstance(other, MdpEnvironment)
            and self.mdp.probability.shape == other.mdp.probability.shape
            and np.array_equal(self.mdp.legal, other.mdp.legal)
            and [grid.states.shape for grid in self.grids]
            == [grid.states.shape for grid in other.grids]
        )

    def estimate_training_length(self, unit: str) -> int:
        state_count = int(self.mdp.decision_state_mask.sum())
        length = state_count * (10 if unit == "episodes" else min(2000, 40 * state_count))
        return max(length, 1000 if state_count == 1 else 100)

    @property
    def family(self) -> Family:
        return "mdp"

    @cached_property
    def mdp(self) -> Mdp:
        raise NotImplementedError

    @property
    def action_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def gamma(self) -> float:
        """The default discount factor, at which the optimal policy reaches the goal."""
        return 0.99

    @property
    def step_limit(self) -> int | None:
        """The environment's maximum episode length in steps, or None."""
        return None

    def get_state_name(self, state: int) -> str:
        return str(state)

    def describe_state(self, state: int) -> list[str]:
        """Return short lines that describe `state` to a human player."""
        return [f"You are in state {self.get_state_name(state)}."]

    def describe_transition(self, transition: Transition) -> str:
        """Return a one-line description of `transition` for a human player."""
        destination = (
            "the end" if transition.terminated else self.get_state_name(transition.next_state)
        )
        return (
            f"{self.action_names[transition.action]}: reward "
            f"{transition.reward:+.4g}, then {destination}."
        )

    @property
    def grids(self) -> list[Grid]:
        """Grid layouts of the states for screens and plots; empty if there is no natural layout."""
        return []

    @property
    def action_symbols(self) -> tuple[str, ...]:
        """One character per action, for drawing a policy on `grids`."""
        return tuple(ARROWS.get(name, name[:1].upper()) for name in self.action_names)

    def format_policy(self, policy_mask: Bools) -> list[str]:
        """Return text lines for the policy whose actions are True in `policy_mask[state,
        action]`.
        """
        mdp = self.mdp
        has_preference = mdp.decision_state_mask & (policy_mask != mdp.legal).any(axis=1)
        if grids := self.text_grids:
            symbols = np.where(
                has_preference, np.array(self.action_symbols)[policy_mask.argmax(axis=1)], "·"
            )
            return format_grids(grids, np.where(mdp.decision_state_mask, symbols, "").tolist())
        names = np.array(self.action_names)
        return self._format_state_list(
            has_preference, lambda state: " or ".join(names[policy_mask[state]])
        )

    def format_values(self, values: Floats) -> list[str]:
        """Return text lines that show `values`, indexed by state."""
        decision_state_mask = self.mdp.decision_state_mask
        magnitude = (
            np.abs(values).max(where=decision_state_mask & np.isfinite(values), initial=0) or 1
        )
        format_spec = (
            f"z.{max(0, 3 - math.floor(math.log10(max(magnitude, 1))))}f"
            if magnitude > 0.01
            else ".2e"
        )

        def format_value(state: int) -> str:
            return format(values[state], format_spec).replace("inf", "∞")

        if grids := self.text_grids:
            return format_grids(
                grids,
                [
                    format_value(state) * is_decision_state
                    for state, is_decision_state in enumerate(decision_state_mask.tolist())
                ],
            )
        return self._format_state_list(decision_state_mask, format_value)

    @property
    def text_grids(self) -> list[Grid]:
        """Grid layouts for text output, which may wrap a row of states that a plot draws as a
        curve.
        """
        return self.grids

    def _format_state_list(
        self, state_mask: Bools, format_state: Callable[[int], str]
    ) -> list[str]:
        """List the states in `state_mask`, collapsing long runs with equal `format_state` text to a
        range.
        """
        states, lines = np.flatnonzero(state_mask), []
        for text, group in groupby(states[:MAX_LISTED_STATES].tolist(), format_state):
            names = [self.get_state_name(state) for state in group]
            names = (
                [f"{names[0]} to {names[-1]}"] if len(names) >= MIN_COLLAPSED_RUN_LENGTH else names
            )
            lines += [f"{name}: {text}" for name in names]
        return lines + [f"and {len(states) - MAX_LISTED_STATES:,} more"] * (
            len(states) > MAX_LISTED_STATES
        )


def require_mdp(environment: Environment, error_message: str) -> MdpEnvironment:
    """Return `environment` if it is a finite MDP, else raise UsageError with `error_message`."""
    if not isinstance(environment, MdpEnvironment):
        raise UsageError(error_message)
    return environment
