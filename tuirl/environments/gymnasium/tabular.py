"""A Gymnasium environment represented by its transition table.

The table is the complete definition, so a save loads without Gymnasium and is independent of its
version.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from tuirl.environments.finite.grid import ARROWS, WALL, Grid
from tuirl.environments.finite.mdp import Mdp, MdpEnvironment, Outcome, Transition
from tuirl.errors import UsageError

MAX_OUTCOME_COUNT = 500_000
MAX_STEP_LIMIT = 100_000
MAX_REWARD = 10**9

TAXI_LOCATIONS = "RGYB"
"""Taxi's pickup and drop-off locations."""
IN_TAXI = len(TAXI_LOCATIONS)
TAXI_SHAPE = (5, 5, len(TAXI_LOCATIONS) + 1, len(TAXI_LOCATIONS))

LayoutType = Literal["grid", "taxi", "none"]


class TaxiState(NamedTuple):
    """A decoded state of the Taxi environment."""

    row: int
    column: int
    passenger: int
    """An index into `TAXI_LOCATIONS`, or `IN_TAXI`."""
    destination: int

    @classmethod
    def from_index(cls, state: int) -> TaxiState:
        return cls(*map(int, np.unravel_index(state, TAXI_SHAPE)))

    @property
    def state(self) -> int:
        return int(np.ravel_multi_index(self, TAXI_SHAPE))


@dataclass(frozen=True)
class GymTableEnvironment(MdpEnvironment):
    """An MDP with the same state and action indices as the Gymnasium environment."""

    type_name = "gym"
    stored_keys: ClassVar = {"max_episode_steps": "limit", "layout_type": "scenery"}

    outcomes: tuple[tuple[tuple[Outcome, ...], ...], ...]
    """Outcomes by state and action; empty for a masked action."""
    start: tuple[float, ...]
    max_episode_steps: int | None
    actions: tuple[str, ...]
    layout_type: LayoutType = "none"
    rows: tuple[str, ...] = ()
    """For a grid, one letter per state: S, G, H (hole), C (cliff) or F. For Taxi, the map text."""

    def __post_init__(self) -> None:
        if (
            error_message := self._find_shape_error()
            or self._find_value_error()
            or self._find_layout_error()
        ):
            raise UsageError(error_message)

    def _find_shape_error(self) -> str | None:
        state_count, action_count = len(self.outcomes), len(self.actions)
        if not state_count or not action_count or len(self.start) != state_count:
            return "P needs actions, states, and a start probability for each state"
        if any(len(row) != action_count or not any(row) for row in self.outcomes):
            return "P must list outcomes for every action in every state"
        max_outcome_count = max(
            len(action_outcomes) for row in self.outcomes for action_outcomes in row
        )
        if state_count * action_count * max_outcome_count > MAX_OUTCOME_COUNT:
            return f"P has more than {MAX_OUTCOME_COUNT:,} outcomes"
        if self.max_episode_steps is not None and not 1 <= self.max_episode_steps <= MAX_STEP_LIMIT:
            return (
                f"the step limit must be from 1 to {MAX_STEP_LIMIT:,}, not {self.max_episode_steps}"
            )
        return None

    def _find_value_error(self) -> str | None:
        if not _is_distribution(self.start):
            return "the start probabilities do not add up to 1"
        for state, row in enumerate(self.outcomes):
            for action, action_outcomes in enumerate(row):
                if not action_outcomes:
                    continue
                probabilities, next_states, rewards, _ = zip(*action_outcomes, strict=True)
                if not _is_distribution(probabilities):
                    return f"the probabilities in P[{state}][{action}] do not add up to 1"
                if not 0 <= min(next_states) <= max(next_states) < len(self.outcomes):
                    return f"P[{state}][{action}] leads to a state that does not exist"
                if not all(abs(reward) <= MAX_REWARD for reward in rewards):
                    return f"P[{state}][{action}] has a reward beyond {MAX_REWARD:,}"
        return None

    def _find_layout_error(self) -> str | None:
        widths, state_count = [len(row) for row in self.rows], len(self.outcomes)
        has_valid_shape = {
            "grid": len(set(widths)) == 1
            and sum(widths) == state_count
            and {*self.actions} == {*ARROWS},
            "taxi": widths == [11] * 7 and state_count == math.prod(TAXI_SHAPE),
            "none": not widths,
        }[self.layout_type]
        is_printable = "".join((*self.rows, *self.actions)).isprintable()
        return None if has_valid_shape and is_printable else "the map does not match P"

    @cached_property
    def mdp(self) -> Mdp:
        return Mdp.from_outcomes(self.outcomes, dict(enumerate(self.start)))

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.actions

    @property
    def step_limit(self) -> int | None:
        return self.max_episode_steps

    def get_state_name(self, state: int) -> str:
        if self.layout_type != "taxi":
            return str(state)
        row, column, passenger, destination = TaxiState.from_index(state)
        return (
            f"{state} ({row},{column}) "
            f"{f'{TAXI_LOCATIONS}T'[passenger]}→{TAXI_LOCATIONS[destination]}"
        )

    @property
    def title(self) -> str:
        return self.name.removeprefix("gym:")

    @property
    def grids(self) -> list[Grid]:
        if self.layout_type == "taxi":
            return [
                self._create_taxi_grid(*trip)
                for trip in np.ndindex(TAXI_SHAPE[2:])
                if len({*trip}) > 1
            ]
        if self.layout_type == "none":
            return []
        states = np.arange(len(self.outcomes)).reshape(len(self.rows), -1)
        return [Grid(states, markers=tuple(row.replace("F", " ") for row in self.rows))]

    def describe_state(self, state: int) -> list[str]:
        if self.layout_type == "taxi":
            return [_format_taxi_task(*TaxiState.from_index(state)[2:]) + "."]
        return ["Get to the goal."] if self.layout_type == "grid" else super().describe_state(state)

    def describe_transition(self, transition: Transition) -> str:
        if self.layout_type == "none":
            return super().describe_transition(transition)
        suffix = ", and the episode is over" * bool(transition.terminated)
        return f"{self.actions[transition.action]}: reward {transition.reward:+.4g}{suffix}."

    def _create_taxi_grid(self, passenger: int, destination: int) -> Grid:
        """Return the grid for `passenger` and `destination`, with wall columns between the cell
        columns.
        """
        states = np.full((5, 9), -1)
        states[:, ::2] = np.arange(len(self.outcomes)).reshape(TAXI_SHAPE)[
            ..., passenger, destination
        ]
        # Lower case, because an upper-case G is rendered as the goal.
        marks = tuple(
            row[1:-1].lower().replace("|", WALL).replace(":", " ") for row in self.rows[1:-1]
        )
        return Grid(states, _format_taxi_task(passenger, destination), markers=marks)


def _format_taxi_task(passenger: int, destination: int) -> str:
    pickup_text = (
        "Take your passenger"
        if passenger == IN_TAXI
        else f"Fetch from {TAXI_LOCATIONS[passenger]}, take"
    )
    return f"{pickup_text} to {TAXI_LOCATIONS[destination]}"


def _is_distribution(probabilities: tuple[float, ...]) -> bool:
    return (
        all(probability >= 0 for probability in probabilities)
        and abs(sum(probabilities) - 1) < 1e-6
    )
