"""The maze environment: a grid with stochastic moves.

States are cell indices in row-major order.
"""

import heapq
import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tuirl.array_types import Array, Bools, Floats, Ints
from tuirl.environments.finite.grid import Grid
from tuirl.environments.finite.mdp import Mdp, MdpEnvironment
from tuirl.errors import UsageError
from tuirl.registry.mazes import TITLES

START, GOAL, FLOOR, OBSTACLE, WALL, PIT, CLIFF = CELLS = tuple("SG.MWXC")
DIRECTIONS = ("up", "right", "down", "left")
ARROWS = "↑→↓←"
OFFSETS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
OUTCOME_DIRECTIONS = (np.arange(4)[:, None] + (0, -1, 1)) % 4
"""The actual direction by action and outcome: the intended one, or a slip to either side."""

EXIT_ACTION = 0
"""The only legal action in an exit cell."""

MAX_SIDE = 300
REWARD_FIELDS = ("step", "obstacle", "goal", "pit", "cliff")
MAX_REWARD = 1_000_000
FIELD_RANGES = {"slip": (0, 0.9), "discount": (0, 1)} | dict.fromkeys(
    REWARD_FIELDS, (-MAX_REWARD, MAX_REWARD)
)


class MazeError(UsageError):
    """An invalid maze. `location` is the row index or the field name that caused the error."""

    def __init__(self, message: str, location: int | str) -> None:
        super().__init__(message)
        self.location = location


@dataclass(frozen=True)
class Maze(MdpEnvironment):
    type_name = "maze"

    rows: tuple[str, ...]
    slip: float = 0.2
    """The probability that a move goes sideways, split equally between the two sides."""
    step: float = -0.04
    """The reward for entering a floor or start cell, and for colliding with a wall or the edge."""
    obstacle: float = -0.75
    goal: float = 1.0
    pit: float = -1.0
    """The reward for entering a pit, which terminates the episode."""
    cliff: float = -100.0
    """The reward for entering a cliff cell, which returns the agent to the start."""
    wind: tuple[int, ...] = ()
    """By column, the upward displacement in cells of a move that starts in that column."""
    discount: float | None = None
    """The default gamma. If None, it is derived from `route_cost`."""
    prizes: tuple[tuple[int, float], ...] = ()
    """Pairs of a state and a reward that replaces its cell type's reward on every entry."""
    exits: bool = False
    """Whether goals and pits give their reward on an extra exit step, as in Berkeley's CS188."""

    def __post_init__(self) -> None:
        # Definitions in format 1 saves write mud as #.
        object.__setattr__(self, "rows", tuple(row.replace("#", OBSTACLE) for row in self.rows))
        object.__setattr__(self, "prizes", tuple(sorted(self.prizes)))
        self._validate_grid()
        self._validate_prizes()
        for name, (low, high) in FIELD_RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise MazeError(f"{name} must be from {low:,} to {high:,}, not {value:g}", name)
        if self.wind and (len(self.wind) != self.width or max(map(abs, self.wind)) > MAX_SIDE):
            raise MazeError(
                f"wind needs {self.width} numbers, one for each column, of at most {MAX_SIDE}",
                "wind",
            )
        if math.isinf(self.route_cost):
            goal_row = self.cells.index(GOAL) // self.width
            raise MazeError("the goal (G) cannot be reached from the start", goal_row)

    def _validate_grid(self) -> None:
        limit_message = f"a maze is at most {MAX_SIDE}x{MAX_SIDE}"
        if not self.cells:
            raise MazeError("there is no grid of cells", 0)
        if self.height > MAX_SIDE:
            raise MazeError(f"too many rows: {limit_message}", MAX_SIDE)
        for row_index, row in enumerate(self.rows):
            if len(row) > MAX_SIDE:
                raise MazeError(f"this row has {len(row):,} cells: {limit_message}", row_index)
            if invalid_cell := next((cell for cell in row if cell not in CELLS), None):
                message = (
                    f"cell {row.index(invalid_cell) + 1} is {invalid_cell!r}; use {' '.join(CELLS)}"
                )
                raise MazeError(f"unknown character: {message}", row_index)
            if len(row) != self.width:
                message = f"this row has {len(row)} cells, but the first has {self.width}"
                raise MazeError(message, row_index)
        for cell, cell_name in ((START, "start"), (GOAL, "goal")):
            if cell not in self.cells:
                raise MazeError(f"the maze has no {cell_name} ({cell})", 0)
        if self.cells.count(START) > 1:
            second_start = self.cells.index(START, self.start + 1)
            raise MazeError("a second start (S); a maze has one", second_start // self.width)

    def _validate_prizes(self) -> None:
        for state, reward in self.prizes:
            if not 0 <= state < len(self.cells) or self.cells[state] == WALL:
                raise MazeError(
                    f"a reward at {self.get_state_name(state)} is not on an open cell", "prizes"
                )
            if not abs(reward) <= MAX_REWARD:
                raise MazeError(
                    f"a reward must be within ±{MAX_REWARD:,}, not {reward:g}", "prizes"
                )

    @property
    def title(self) -> str:
        return TITLES.get(self.name) or re.sub(r"^maze:(\d+x\d+):(\d+)$", r"Maze \2, \1", self.name)

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def height(self) -> int:
        return len(self.rows)

    @cached_property
    def cells(self) -> str:
        """The cell character of each state."""
        return "".join(self.rows)

    @cached_property
    def grid(self) -> Array:
        """`cells` as a flat array."""
        return np.frombuffer(self.cells.encode("utf-32-le"), "<U1")

    def replace_cells(self, cells: str, **changes: Any) -> Maze:
        """Return a copy with the row-major `cells` and the field values in `changes`."""
        row_offsets = range(0, len(cells), self.width)
        return replace(
            self,
            rows=tuple(cells[offset : offset + self.width] for offset in row_offsets),
            **changes,
        )

    def direction_to_action(self, state: int, direction: str) -> int:
        """Return the action for `direction` in `state`.

        In an exit cell this is always `EXIT_ACTION`.
        """
        return DIRECTIONS.index(direction) if self.mdp.legal[state].all() else EXIT_ACTION

    def get_adjacent_state(self, state: int, action: int) -> int:
        """Return the cell next to `state` in direction `action`, even a wall, or `state` at the
        edge.
        """
        row, column = OFFSETS[action] + divmod(state, self.width)
        is_in_bounds = 0 <= row < self.height and 0 <= column < self.width
        return int(row * self.width + column) if is_in_bounds else state

    @property
    def start(self) -> int:
        return self.cells.index(START)

    @cached_property
    def destinations(self) -> Ints:
        """The destination cell by state and actual direction, after wind and wall collisions."""
        states = np.arange(len(self.cells))[:, None]
        row, column = np.divmod(states, self.width)
        wind_offset = np.array(self.wind)[column] if self.wind else 0
        row = np.clip(row + OFFSETS[:, 0] - wind_offset, 0, self.height - 1)
        column = np.clip(column + OFFSETS[:, 1], 0, self.width - 1)
        target = row * self.width + column
        return np.where(self.grid[target] == WALL, states, target)

    @cached_property
    def cell_rewards(self) -> Floats:
        """The reward of each cell."""
        rewards = np.select(
            [self.grid == cell for cell in (OBSTACLE, GOAL, PIT, CLIFF)],
            [self.obstacle, self.goal, self.pit, self.cliff],
            float(self.step),
        )
        for state, reward in self.prizes:
            rewards[state] = reward
        return rewards

    @cached_property
    def mdp(self) -> Mdp:
        states = np.arange(len(self.cells))[:, None]
        is_terminal = np.isin(self.grid, (GOAL, PIT))
        next_state = np.where(self.grid[self.destinations] == CLIFF, self.start, self.destinations)
        terminated = is_terminal[self.destinations] & (not self.exits)
        has_step_reward = (self.destinations == states) | (
            is_terminal[self.destinations] & self.exits
        )
        reward = np.where(has_step_reward, self.step, self.cell_rewards[self.destinations])
        is_absorbing = is_terminal | np.isin(self.grid, (WALL, CLIFF))
        next_state[is_absorbing] = states[is_absorbing]
        reward[is_absorbing], terminated[is_absorbing] = 0, True
        legal = None
        if self.exits:
            reward[is_terminal] = self.cell_rewards[is_terminal, None]
            legal = ~is_terminal[:, None] | (np.arange(4) == EXIT_ACTION)
        return Mdp(
            np.tile((1.0 - self.slip, self.slip / 2, self.slip / 2), (len(states), 4, 1)),
            next_state.take(OUTCOME_DIRECTIONS, axis=1),
            reward.take(OUTCOME_DIRECTIONS, axis=1),
            terminated.take(OUTCOME_DIRECTIONS, axis=1),
            (self.grid == START).astype(np.float64),
            legal,
        )

    @cached_property
    def route_cost(self) -> float:
        """The approximate cost of the cheapest path to a goal, in units of `step` (Dijkstra)."""
        mdp = self.mdp
        outcome_costs = np.where(
            mdp.terminated, 1, np.maximum(1, mdp.reward / self.step if self.step else 1)
        )
        # Dividing by 1 - slip accounts for the extra steps that correct a slip.
        costs = ((mdp.probability * outcome_costs).sum(axis=2) / (1 - self.slip)).ravel().tolist()
        intended_states = mdp.next_state[:, :, 0].ravel().tolist()
        queue, visited = [(0.0, self.start)], set()
        while queue:
            cost, state = heapq.heappop(queue)
            if self.cells[state] == GOAL:
                return cost
            if state not in visited:
                visited.add(state)
                for pair_index in range(4 * state, 4 * state + 4):
                    if intended_states[pair_index] not in visited:
                        heapq.heappush(
                            queue, (cost + costs[pair_index], intended_states[pair_index])
                        )
        return math.inf

    @property
    def gamma(self) -> float:
        """The default discount: the cost of never terminating, 1 / (1 − γ) steps, exceeds
        `route_cost`.
        """
        if self.discount is not None:
            return self.discount
        digits = max(2, math.ceil(math.log10(1.25 * self.route_cost)))
        return round(1 - 0.1**digits, digits)

    @property
    def action_names(self) -> tuple[str, ...]:
        return DIRECTIONS

    def get_state_name(self, state: int) -> str:
        return "({},{})".format(*divmod(state, self.width))

    @property
    def grids(self) -> list[Grid]:
        states = np.arange(len(self.cells)).reshape(self.height, self.width)
        return [Grid(states, markers=tuple(row.replace(FLOOR, " ") for row in self.rows))]

    def format_policy(self, policy_mask: Bools) -> list[str]:
        """Return a map of arrows, with a dot where all actions tie."""
        arrows = np.where(
            policy_mask.all(axis=1), "·", np.array([*ARROWS])[policy_mask.argmax(axis=1)]
        )
        arrows[~self.mdp.decision_state_mask | np.isin(self.grid, (GOAL, PIT))] = " "
        cell_texts = [
            "███" if cell == WALL else f"{cell.replace(FLOOR, ' ')}{arrow} "
            for cell, arrow in zip(self.cells, arrows.tolist(), strict=True)
        ]
        row_offsets = range(0, len(cell_texts), self.width)
        return [
            "".join(cell_texts[offset : offset + self.width]).rstrip() for offset in row_offsets
        ]
